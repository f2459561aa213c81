"""The ways in which real dbt compiles one project differently must not look like changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from dbt_reach import api
from tests.impact.runs import changes, effects

pytestmark = pytest.mark.slow

FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {floor: 0}\nflags: {send_anonymous_usage_stats: false}",
    "profiles.yml": """
shop:
  target: prod
  outputs:
    prod: {type: duckdb, path: warehouse.duckdb, schema: analytics}
    ci: {type: duckdb, path: warehouse.duckdb, schema: pr_7}
""",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
    "macros/helpers.sql": """
{% macro star(relation) %}{% if execute %}
  {{ adapter.get_columns_in_relation(relation) | map(attribute='name') | join(', ')
     or '* /* No columns were returned */' }}
{% endif %}{% endmacro %}
{% macro recent(column) %}{% if is_incremental() %}
  and {{ column }} > (select max({{ column }}) from {{ this }})
{% endif %}{% endmacro %}
""",
    "models/stg.sql": """
select id, amount, status, placed_at, '{{ run_started_at }}' as built_at, '{{ invocation_id }}' as build
from {{ source('raw', 'orders') }}
{% if target.name != 'prod' %} where placed_at > current_date - 3 {% endif %}
""",
    "models/paid.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('stg') }} where status = 'paid'",
    "models/listed.sql": "select {{ star(ref('stg')) }} from {{ ref('stg') }}",
    "models/windowed.sql": """
{{ config(materialized='incremental', unique_key='id') }}
select id, amount from {{ ref('paid') }}
where amount > {{ var('floor') }}
{% if is_incremental() %}
  and placed_at > current_date - {{ var('days', 3) }}
{% else %}
  and placed_at > '2020-01-01'
{% endif %}
""",
    "models/only_in_production.sql": "{{ config(enabled=target.name == 'prod') }} select 1 as one",
    "models/placed.sql": "{{ config(schema='a' if target.name == 'prod' else 'b', tags=['x']) }} select 1 as one",
    "models/by_macro.sql": """
{{ config(materialized='incremental') }}
select id, amount
from {{ ref('stg') }}
where amount > {{ var('floor') }}
{{ recent('id') }}
""",
}


def dbt(folder, *arguments):
    command = [Path(sys.executable).with_name("dbt"), "--quiet", *arguments, "--profiles-dir", "."]
    done = subprocess.run(command, cwd=folder, env=os.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    folder = tmp_path_factory.mktemp("production")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    with duckdb.connect(folder / "warehouse.duckdb") as connection:
        connection.execute(
            "create schema raw; create table raw.orders as "
            "select 1 as id, 2.5 as amount, 'paid' as status, current_date as placed_at"
        )
    dbt(folder, "run")
    dbt(folder, "docs", "generate", "--target-path", "state")
    return folder


def pull_request(production, folder, arguments, edits=()):
    shutil.copytree(production, folder, dirs_exist_ok=True)
    for name, old, new in edits:
        assert old in FILES[name]
        (folder / name).write_text(FILES[name].replace(old, new))
    dbt(folder, "compile", *arguments)
    return api.impact(api.load_project(folder / "state", folder / "state"), api.load_project(folder / "target"))


@pytest.mark.parametrize("arguments", ["--target ci", "--target ci --defer --state state --empty"])
def test_an_untouched_project_has_no_change(production, tmp_path, arguments):
    report = pull_request(production, tmp_path, arguments.split())
    assert (report.changes, report.gaps, report.verdict) == ([], [], "allow")


def test_edits_show_through_another_target(production, tmp_path):
    edits = [
        ("models/windowed.sql", "id, amount", "id, amount, status"),
        ("models/by_macro.sql", "id, amount", "id, amount * 2 as amount"),
    ]
    report = pull_request(production, tmp_path, ["--target", "ci", "--defer", "--state", "state"], edits)
    assert sorted(changes(report)) == [("by_macro", "amount", "logic_changed"), ("windowed", "status", "added")]


def test_a_var_shows_through_another_target(production, tmp_path):
    report = pull_request(production, tmp_path, ["--target", "ci"], [("dbt_project.yml", "floor: 0", "floor: 9")])
    assert effects(report) == {"windowed": "changes", "by_macro": "changes"}


def test_a_dropped_column_leaves_a_listing_macro_and_breaks_an_incremental_filter(production, tmp_path):
    edits = [("models/stg.sql", "status, placed_at,", "status,")]
    report = pull_request(production, tmp_path, ["--target", "ci", "--defer", "--state", "state"], edits)
    assert effects(report) == {"stg": "changes", "listed": "changes", "paid": "changes", "windowed": "breaks"}
