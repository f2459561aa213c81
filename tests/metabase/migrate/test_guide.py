"""The guide in docs/migrate.md, command by command, with real dbt. No card may be broken after any of them."""

import json
import re
import shlex
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner

from dbt_reach.cli import main
from tests import projects
from tests.fake_metabase import API_KEY
from tests.metabase.instances import built, card
from tests.metabase.migrate.live import Live
from tests.metabase.migrate.shop import everything

PAGE = (Path(__file__).parents[3] / "docs" / "migrate.md").read_text()
GUIDE = re.findall(r"```(sql|sh)\n(.*?)```", PAGE.partition("## Options")[0], re.DOTALL)
FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}",
    "profiles.yml": "shop: {target: prod, outputs: {prod: {type: duckdb, path: warehouse.db, schema: analytics}}}",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}, {name: customers}]}]",
    "models/orders.sql": "select id, customer_id, amount, status, ordered_at from {{ source('raw', 'orders') }}",
    "models/customers.sql": "select * from {{ source('raw', 'customers') }}",
}
SETTINGS = "base_snapshot: dbt.json\nmetabase: metabase.json\ntarget_name: prod\ndatabase_id: [2]\nmetabase_url: "
SET_UP = (
    "dbt build && dbt docs generate && dbt-reach dbt-extract --manifest target --catalog target && "
    "dbt-reach metabase-extract"
)


def run(line):
    """The exit status and the output of the line's last command. The others must succeed."""
    from dbt.cli.main import dbtRunner

    status, output = 0, ""
    for program, *arguments in (shlex.split(command, comments=True) for command in line.split("&&")):
        assert status == 0, output
        if program == "dbt":
            status = int(not dbtRunner().invoke([*arguments, "--quiet", "--no-send-anonymous-usage-stats"]).success)
        else:
            result = CliRunner().invoke(main, arguments, env={"METABASE_API_KEY": API_KEY}, catch_exceptions=False)
            status, output = result.exit_code, result.output
    return status, output


@pytest.fixture
def metabase(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    contents = everything()
    contents["cards"][1]["dataset_query"]["native"]["template-tags"]["n"]["default"] = 0
    contents["cards"].append(card(12, built()))
    with duckdb.connect(str(tmp_path / "warehouse.db")) as warehouse:
        warehouse.execute("create schema raw")
        for name, columns in projects.SOURCES.items():
            warehouse.execute(f"create table raw.{name} ({columns})")
        warehouse.execute("insert into raw.orders (id, amount) values (1, 3), (2, 9)")
        metabase = Live(contents, warehouse)
        with metabase.server() as server:
            Path("dbt-reach.yml").write_text(SETTINGS + server.url)
            status, output = run(SET_UP)
            assert status == 0, output
            yield metabase


@pytest.mark.slow
def test_from_a_blocked_rename_to_a_dropped_column(metabase):
    rows = [metabase.rows_of(id) for id in (1, 2, 3)]
    for language, text in GUIDE:
        if language == "sql":
            Path("models/orders.sql").write_text(text)
        for line in text.splitlines() if language == "sh" else ():
            status, output = run(line)
            print(f"$ {line}\n{output}")
            assert status == int("# BLOCK" in line), output
            assert (metabase.broken(), [metabase.rows_of(id) for id in (1, 2, 3)]) == ({}, rows), line
            if "# BLOCK" in line:
                assert "dbt-reach migrate --rename orders.amount=total" in output
                run("dbt-reach check --save json blocked.json")
                planned = json.loads(run("dbt-reach migrate --report blocked.json --format json")[1])
                assert (planned["changes"], planned["manual"]) == (["analytics.orders.amount -> total"], [])
    assert "amount" not in [row[0] for row in metabase.warehouse.execute("describe analytics.orders").fetchall()]
    [journal] = Path().glob("migrate-orders-*.jsonl")
    assert "Restored 2 dashboards, 8 cards" in run(f"dbt-reach migrate --undo {journal}")[1]
