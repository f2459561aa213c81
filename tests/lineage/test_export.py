import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import msgspec
import pytest
import yaml

from dbt_reach.dbt.project import load_project
from tests.lineage.shop import build, declare, run
from tests.metabase import instances as mb
from tests.projects import metadata

TEMPLATE_TITLE = "Año {{ env_var('HOME') }} {% if %} {# #}: 'x'"
PROJECT = {
    "dbt_project.yml": "{name: shop, profile: shop}",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: warehouse.db, schema: analytics}}}",
    "seeds/regions.csv": "id\n1\n",
    "models/orders.sql": "{{ config(alias='all_orders') }} select 1 as id",
    "models/people_v1.sql": "select 1 as id",
    "models/people_v2.sql": "select 1 as id",
    "models/unread.sql": "select 1 as id",
    "models/salaries.sql": "{{ config(access='private', group='pay') }} select 1 as id",
    "models/schema.yml": """
        sources: [{name: raw, tables: [{name: events}]}]
        groups: [{name: pay, owner: {name: Payroll}}]
        models: [{name: people, latest_version: 2, versions: [{v: 1}, {v: 2}]}]
    """,
}


def dbt(folder, *arguments):
    command = [Path(sys.executable).with_name("dbt"), "--quiet", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.split()


@pytest.mark.slow
def test_dbt_accepts_the_file(tmp_path):
    pytest.importorskip("dbt.adapters.duckdb")
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(dedent(text))
    dbt(tmp_path, "parse")
    target = tmp_path / "target"
    (target / "catalog.json").write_text(json.dumps({"metadata": metadata("catalog/v1")}))
    tables = ["analytics.all_orders", "analytics.people_v1", "analytics.regions", "raw.events", "analytics.salaries"]
    dashboards = [mb.dashboard(1, 1, 2, name="Sales"), mb.dashboard(2, 3, name="Sales")]
    contents = mb.instance(
        *(mb.native(f"select id from {table}") for table in tables),
        dashboards=[*dashboards, mb.dashboard(3, 4, 5, name=TEMPLATE_TITLE)],
    )
    (target / "metabase.json").write_bytes(msgspec.json.encode(mb.snapshot_of(contents, load_project(target))))
    arguments = ["--metabase", target / "metabase.json", "--exposures", declare(target, pack={"models": ["people"]})]
    arguments += ["--tag", "bi", "-o", tmp_path / "models/exposures.yml"]

    assert "salaries is private" in run("export", target, *arguments).stderr

    assert set(dbt(tmp_path, "ls", "--select", "+exposure:*", "--exclude", "tag:bi")) == {
        "shop.orders",
        "shop.people.v1",
        "shop.people.v2",
        "shop.regions",
        "source:shop.raw.events",
    }
    exposures = json.loads((target / "manifest.json").read_text())["exposures"]
    assert sorted(e["label"] or e["name"] for e in exposures.values()) == [TEMPLATE_TITLE, "Sales", "Sales", "pack"]
    assert exposures["exposure.shop.pack"]["depends_on"]["nodes"] == ["model.shop.people.v2"]
    assert run("export", target, *arguments).exit_code == 0, "its own exposures are no clash"


def test_a_declaration_keeps_its_metrics(tmp_path):
    file = declare(tmp_path, pack={"metrics": ["revenue"], "columns": ["fct_orders.tax", "fct_orders.revenue"]})
    run("export", build(tmp_path), "--exposures", file, "-o", tmp_path / "out.yml")
    assert yaml.safe_load((tmp_path / "out.yml").read_text())["exposures"] == [
        {
            "name": "pack",
            "type": "notebook",
            "owner": {"email": "data@example.com"},
            "config": {"meta": {"declared_metrics": ["revenue"]}},
            "depends_on": ["metric('revenue')", "ref('fct_orders')"],
        }
    ]


def test_a_hand_written_file_is_kept(tmp_path):
    (output := tmp_path / "out.yml").write_text("version: 2\n")
    result = run("export", build(tmp_path), "--exposures", declare(tmp_path), "-o", output)
    assert (result.exit_code, output.read_text()) == (2, "version: 2\n")


def test_a_name_that_the_project_uses_is_refused(tmp_path):
    build(tmp_path, exposures={"exposure.shop.pack": {"name": "pack", "original_file_path": "models/mine.yml"}})
    file = declare(tmp_path, pack={"models": ["fct_orders"]})
    assert (
        "already defined in models/mine.yml"
        in run("export", tmp_path, "--exposures", file, "-o", tmp_path / "out.yml").stderr
    )
    assert not (tmp_path / "out.yml").exists()


def test_no_exposures_leave_no_file(tmp_path):
    output = tmp_path / "out.yml"
    run("export", build(tmp_path), "--exposures", declare(tmp_path, pack={"models": ["fct_orders"]}), "-o", output)
    assert output.exists()
    run("export", tmp_path, "--exposures", declare(tmp_path), "-o", output)
    assert not output.exists()
