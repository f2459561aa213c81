"""A pull request with cards, from a few lines of SQL."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from dbt_reach import api
from dbt_reach.bi.outside_file import load_outside_tables
from dbt_reach.bi.queries import Queries
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.impact.assess import assess_change
from dbt_reach.policy.gate import judge
from tests.impact.runs import ORDERS
from tests.projects import SOURCES, artifacts, write

NOW = datetime(2026, 1, 1, 6, tzinfo=UTC)
ANCHOR = {"anchor": f"select id from {ORDERS}"}
"""A model that one more card reads, so that the snapshot is plainly this project's."""


def bi_snapshot(cards, adapter="duckdb", **keys):
    """`cards` maps a name to its SQL, or to the keys of its query with those of the card under `card`."""
    specs = {name: {"sql": spec} if isinstance(spec, str) else dict(spec) for name, spec in cards.items()}
    listed = [
        {"id": name, "name": name, "queries": [name], "precision": "column", **spec.pop("card", {})}
        for name, spec in specs.items()
    ]
    return {
        "format": "dbt-reach/bi-snapshot",
        "version": 1,
        "source": "metabase",
        "generated_at": "2026-01-01T00:00:00Z",
        "base_url": "https://bi.example.com",
        "connections": [{"id": "1", "dialect": adapter}],
        "queries": [{"id": name, "connection": "1", **spec} for name, spec in specs.items()],
        "cards": listed,
        "dashboards": [{"id": "1", "name": "Sales", "cards": list(cards)}],
        **keys,
    }


def review(
    folder, base, edits, cards=None, *, bi=None, outside=None, tweak=None, anchor=True, from_snapshot=False, **options
):
    """An edit of None deletes the model. `bi` has more keys of the snapshot, and `outside` is that file's text."""
    adapter, sources = options.pop("adapter", "duckdb"), options.pop("sources", SOURCES)
    if cards and anchor:
        base, cards = base | ANCHOR, cards | {"anchor": "select id from analytics.anchor"}
    head = {name: model for name, model in (base | edits).items() if model}
    documents = [*artifacts(base, sources, adapter=adapter), artifacts(head, sources, adapter=adapter)[0]]
    if tweak:
        tweak(*documents)
    base_folder = write(folder / "base", *documents[:2])
    sides = api.load_project(base_folder, base_folder), api.load_project(write(folder / "head", documents[2]))
    if from_snapshot:
        (folder / "dbt.json").write_bytes(api.dump_dbt_snapshot(sides[0]))
        sides = replace(api.load_dbt_snapshot(folder / "dbt.json"), extracted_at=NOW), sides[1]
    schemas = Schemas(sides[0])
    if cards:
        (folder / "bi.json").write_text(json.dumps(bi_snapshot(cards, adapter, **(bi or {}))))
        options["bi"] = [Queries(api.load_snapshot(folder / "bi.json"), schemas)]
    if outside:
        (folder / "outside.yml").write_text(outside)
        options["outside_tables"] = load_outside_tables(folder / "outside.yml", sides)
    return judge(assess_change(schemas, sides[1], **({"now": NOW} | options)), *sides, None)


def card_effects(report):
    return {card.name: card.effect for card in report.cards}


def named(items, name):
    return next(item for item in items if item.name == name)
