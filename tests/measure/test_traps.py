"""Edits that fool a simpler comparison, measured through dbt's adapters and held against real dbt builds.

All traps are one project and one pull request, so that dbt starts only a few times.
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from benchmarks.accuracy.builder.execute import compare, run
from benchmarks.accuracy.builder.warehouses import open_warehouse
from benchmarks.accuracy.builder.workspace import Workspace
from benchmarks.accuracy.postgres import NOT_INSTALLED, find_programs
from dbt_reach import api
from dbt_reach.measure import run as entry
from dbt_reach.measure.options import MeasureOptions
from tests.measure.cards import default_view, snapshot_of

pytestmark = pytest.mark.slow

TRAPS = yaml.safe_load((Path(__file__).parent / "traps.yml").read_text())
EDIT = re.compile(r"«(.*?)→(.*?)»")
RAW = """
create schema raw;
create table raw.orders as
select cast(n as integer) as id, cast(n * 1.1 as numeric(10, 2)) as amount, cast(n as double precision) / 10 as ratio,
       case when n % 2 = 0 then 'paid' else 'open' end as status,
       case when n % 10 = 0 then null when n % 10 = 1 then 'secret' else cast(n as text) end as code,
       date '2020-01-01' + cast(n as integer) as ordered_on, cast('{"a": 1}' as json) as doc
from generate_series(1, 100) as numbers (n);
create view raw.outside_view as select 1 as one;
"""
LOGINS = {
    "duckdb": {"path": "warehouse.duckdb", "keep_open": False},
    "postgres": {
        **{"host": "127.0.0.1", "port": "{{ env_var('WAREHOUSE_PORT') | as_number }}"},
        **{"user": "postgres", "password": "", "dbname": "warehouse"},
    },
}


def own_names(text, trap):
    number = list(TRAPS).index(trap)
    text = text.replace("@orders", "{{ source('raw', 'orders') }}")
    return re.sub(r"\$([abc])\b", rf"t{number}_\1", re.sub(r"@([abc])\b", r"{{ ref('$\1') }}", text))


def project_files(engine, traps, side):
    output = {"type": engine, "schema": "analytics", **LOGINS[engine]}
    files = {
        "profiles.yml": yaml.safe_dump({"traps": {"target": "prod", "outputs": {"prod": output}}}),
        "dbt_project.yml": "{name: traps, profile: traps, models: {+materialized: table}}",
        "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
    }
    for trap in traps:
        for file in (key for key in TRAPS[trap] if "." in key):
            text = own_names(EDIT.sub(lambda edit: edit[side], TRAPS[trap][file]), trap)
            name, kind = own_names(f"${file}", trap).split(".")
            if kind == "snapshot":
                files[f"snapshots/{name}.sql"] = f"{{% snapshot {name} %}}{text}{{% endsnapshot %}}"
            elif text:
                files[{"csv": f"seeds/{name}.csv", "sql": f"models/{name}.sql"}.get(kind, f"models/{trap}.yml")] = text
    return files


@dataclass
class Trial:
    report: api.Report
    truth: dict
    statuses: dict
    progress: list


def card_results(warehouse, cards):
    with warehouse.cursor() as cursor:
        cursor.execute("set search_path = 'analytics'")
        return {trap: run(cursor, default_view(sql)) for trap, sql in cards.items()}


def measured_report(scratch, cards, engine, progress):
    base = api.load_project(scratch / "base", scratch / "base", project_dir=scratch / "base")
    head = api.load_project(scratch / "project/target/prod", project_dir=scratch / "project")
    compiled = {trap: own_names(TRAPS[trap].get("compiles_to", sql), trap) for trap, sql in cards.items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(entry.CardCompiler, "sql_of", lambda _, card: default_view(compiled[card.id]))
        production = api.Production(base, metabase=snapshot_of(cards, engine))
        return production.measure(head, MeasureOptions(say=progress.append))


@pytest.fixture(scope="module", params=LOGINS)
def trial(request, tmp_path_factory):
    engine = request.param
    if engine == "postgres" and not find_programs():
        pytest.skip(NOT_INSTALLED)
    traps = [name for name, trap in TRAPS.items() if trap.get("only", engine) == engine]
    cards = {trap: own_names(TRAPS[trap]["card"], trap) for trap in traps}
    scratch, progress = tmp_path_factory.mktemp(engine), []
    (scratch / "project").mkdir()
    (scratch / "project/profiles.yml").write_text(project_files(engine, [], 1)["profiles.yml"])
    (scratch / "raw.sql").write_text(RAW)
    with open_warehouse(scratch, scratch) as warehouse:
        workspace = Workspace(scratch, warehouse)
        warehouse.save("sources")
        workspace.check_out(project_files(engine, traps, 1))
        warehouse.restore("sources")
        workspace.build()
        workspace.manifest(), workspace.catalog(), workspace.keep_parse_caches(), warehouse.save("production")
        shutil.copytree(workspace.project, scratch / "base")
        shutil.copytree(workspace.project / "target/prod", scratch / "base", dirs_exist_ok=True)
        before = card_results(warehouse, cards)

        workspace.check_out(project_files(engine, traps, 2))
        warehouse.restore("production")
        workspace.manifest()
        report = measured_report(scratch, cards, engine, progress)
        assert card_results(warehouse, cards) == before

        statuses = workspace.build("--full-refresh").statuses
        after = card_results(warehouse, cards)
    return Trial(report, {trap: compare(before[trap], after[trap])[0] for trap in cards}, statuses, progress)


@pytest.mark.parametrize("name", TRAPS)
def test_trap(name, trial):
    trap = TRAPS[name]
    if name not in trial.truth:
        pytest.skip(f"only on {trap['only']}")
    assert trial.truth[name] == trap.get("truth", trial.truth[name])
    (card,) = (card for card in trial.report.cards if card.id == name)
    says, measured = dict(trap["says"]), card.measured
    assert says.pop("reason", "") in (measured.reason or ""), measured
    if "move" in says:
        assert measured.columns[0].move == pytest.approx(says.pop("move"), rel=1e-3)
    assert {key: getattr(measured, key) for key in says} == says, measured
    assert (card.effect == "breaks") == (measured.outcome == "fails")

    nodes = {node.name: node for node in trial.report.nodes}
    for letter in "abc":
        model = own_names(f"${letter}", name)
        is_broken = model in nodes and nodes[model].effect == "breaks"
        assert (
            is_broken
            == (trap.get("breaks") == letter)
            == (trial.statuses.get(f"model.traps.{model}", "?")[0] == "error")
        )
    for kind, expected in trap.get("tests", {}).items():
        (found,) = (node.measured for node in nodes.values() if node.name.startswith(f"{kind}_{own_names('$a', name)}"))
        assert [found.outcome, found.rows_before, found.rows_after] == expected


def test_no_value_or_error_of_the_warehouse_is_told(trial):
    from dbt_reach.report import formats

    told = "\n".join([formats.render(trial.report, "json", True), *trial.progress])
    assert "secret" not in told
    assert "total_before" not in told


def test_the_largest_moves_come_first(trial):
    moves = [card.measured.largest_move for card in trial.report.cards if card.effect == "changes"]
    known = [move for move in moves if move]
    assert len(known) > 10
    assert known == sorted(known, reverse=True)
