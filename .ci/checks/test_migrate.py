"""`migrate` on a set whose native cards are run, and on replies recorded from real servers.

DBT_REACH_FULL=1 tries every column, where the default tries a sample.
"""

import copy
import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from dbt_reach.bi.snapshot import QUERY_PREFIX
from dbt_reach.metabase.extract_settings import Credentials, Settings
from dbt_reach.metabase.migrate.changes import TableChange
from dbt_reach.metabase.migrate.migration import Migration
from tests import projects
from tests.metabase import instances as mb

SHARED = Path(__file__).parents[3] / "shared"
RECORDINGS = SHARED / "metabase" / "recordings"
IS_FULL = bool(os.environ.get("DBT_REACH_FULL"))
NEW, NEW_ID = "renamed_here", 10**6


def test_renames_of_the_shop_are_exact():
    command = [
        sys.executable,
        SHARED / "truth/score_migrate.py",
        SHARED / "truth/shop",
        "--every",
        "1" if IS_FULL else "13",
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    totals = json.loads(output.splitlines()[-1])
    assert totals["silently_wrong"] == 0, output
    assert totals["exact"] >= 0.97 * totals["renames"] > 0, output


def read(path):
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def recording(name):
    """Its cards, dashboards and tables."""
    if name == "faros":
        cards, dashboards, tables = (
            read(RECORDINGS / name / f"{kind}.json") for kind in ("cards", "dashboards", "tables")
        )
        # Exported from an early release, and without the tiles' ids.
        for board in dashboards:
            board["dashcards"] = [{"id": id} | tile for id, tile in enumerate(board.pop("ordered_cards"))]
        return cards, dashboards, [table | {"schema": "public"} for table in tables]
    root = RECORDINGS / "dbt-metabase" / name / "api"
    cards, dashboards = ([read(path) for path in sorted(root.glob(f"{kind}/*.json"))] for kind in ("card", "dashboard"))
    return cards, dashboards, read(root / "database/2/metadata.json")["tables"]


def routes_of(cards, dashboards, tables):
    routes = {"session/properties": {"version": {"tag": "v0.55.0"}}, "card": cards, "dashboard": dashboards}
    routes |= {
        f"{kind}/{item['id']}": item for kind, items in (("card", cards), ("dashboard", dashboards)) for item in items
    }
    routes |= {
        f"field/{field['id']}": field | {"table_id": table["id"]} for table in tables for field in table["fields"]
    }
    return routes | {"database/2/metadata": {"id": 2, "engine": "postgres", "tables": tables}}


def reads_of(snapshot):
    """For each card and dashboard filter: whether it binds, and the columns behind its rows and each output."""
    queries = {query.id: query for query in snapshot.queries}

    def behind(inputs):
        found = set()
        for relation, column in inputs:
            source = queries.get(relation.removeprefix(QUERY_PREFIX))
            if source is None or source.reads is None:
                found.add((relation.rpartition(".")[2], column))
            else:
                found |= behind(
                    source.reads.values.get(column, {(relation + "?", column)}) if column else source.reads.rows
                )
        return found

    def is_sound(query):
        sources = (queries.get(name[0].removeprefix(QUERY_PREFIX)) for name in query.tables)
        return query.sound and all(is_sound(source) for source in sources if source)

    def described(id):
        query = queries[id]
        parts = [query.reads.rows, query.reads.required, *query.reads.values.values()] if query.reads else []
        return is_sound(query), list(map(behind, parts))

    found = {f"card {card.id}": list(map(described, card.queries)) for card in snapshot.cards}
    return found | {
        f"dashboard {b.id}": [described(control.query) for control in b.controls] for b in snapshot.dashboards
    }


def under_new_name(reads, column, only_unsound=False):
    """A recording can lack columns that SQL names. Those count as read from every table, under the name written."""

    def renamed(inputs):
        return {(column[0], NEW) if (table, name.lower()) == column else (table, name) for table, name in inputs}

    def form(sound, parts):
        return sound, parts if sound and only_unsound else list(map(renamed, parts))

    return {key: [form(*each) for each in forms] for key, forms in reads.items()}


def after_migrating(recorded, table, field, project):
    """The recording once the field is renamed, synced, and migrated; and what was left for a person."""
    cards, dashboards, tables = copy.deepcopy(recorded)
    old_routes = routes_of(*recorded)
    fields = {each["id"]: each for own in tables for each in own["fields"]}
    fields[field["id"]] |= {"id": NEW_ID, "name": NEW}
    routes = old_routes | routes_of(cards, dashboards, tables)
    network = mb.transport(mb.instance(tables=[]), routes=routes)
    migration = Migration(
        Settings(url="https://metabase.test", database_ids=[2]), Credentials("key"), transport=network
    )
    change = TableChange((table["schema"].lower(), table["name"].lower()), columns={field["name"].lower(): NEW})
    plan = migration.plan([change], project)
    for write in plan.writes:
        id = write.subject.id
        saved = (
            fields[field["id"] if id == NEW_ID else id]
            if write.subject.kind == "field"
            else routes[f"{write.subject.kind}/{id}"]
        )
        saved |= write.after
    return routes_of(cards, dashboards, tables), plan


@pytest.mark.parametrize("name", ["mbql4", "mbql5", "faros"])
def test_each_recorded_field_renamed_leaves_every_read(tmp_path, name):
    project = projects.project(tmp_path, {"other": "select 1 as id"}, adapter="postgres")
    recorded = recording(name)
    previous = mb.snapshot_of(mb.instance(tables=[]), project, routes=routes_of(*recorded))
    before = reads_of(previous)
    columns = [(table, field) for table in recorded[2] for field in table["fields"] if not field.get("nfc_path")]
    wrong, left, writes = [], [], 0
    for table, field in columns[:: 1 if IS_FULL or name != "faros" else 11]:
        routes, plan = after_migrating(recorded, table, field, project)
        column = table["name"].lower(), field["name"].lower()
        after = reads_of(mb.snapshot_of(mb.instance(tables=[]), project, routes=routes, previous=previous))
        expected, after = under_new_name(before, column), under_new_name(after, column, only_unsound=True)
        wrong += [(column, key) for key in before if after[key] != expected[key]]
        # The recordings give some foreign keys no target, which is rightly pointed out.
        left += [(column, subject.key, why) for subject, why in plan.manual.items() if "has no target" not in why]
        writes += len(plan.writes)
    unsound = sum(not query.sound for query in previous.queries)
    print(f"{name}: {len(columns)} fields, {len(previous.queries)} queries ({unsound} unsound), {writes} writes")
    assert (wrong, left) == ([], []), f"{wrong}\n{left}"
    assert writes
