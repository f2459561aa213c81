"""One production, built by real dbt, and a fresh working tree of it for each test."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner

from dbt_reach.cli import main

FILES = {
    "dbt_project.yml": """
name: shop
profile: shop
vars: {floor: 0, lookback: 3, region: us, times: "{{ factor() }}", unread: declared-but-unread}
models: {shop: {marts: {+schema: marts, +materialized: table}}}
""",
    "profiles.yml": """
shop:
  target: ci
  outputs:
    prod: {type: duckdb, path: warehouse.duckdb, schema: analytics}
    ci: {type: duckdb, path: no/such/folder/warehouse.duckdb, schema: pr_7}
""",
    ".gitignore": "target/\nlogs/\n.user.yml\n*.duckdb\n",
    "seeds/rates.csv": "currency,rate\neur,1.1\ngbp,1.3\n",
    "macros/helpers.sql": """
{% macro limit_in_dev() %}{% if target.name != 'prod' %} where id > 100 {% endif %}{% endmacro %}

{# {% macro commented_out() %}{% endmacro %} #}
{% macro cents(column) -%} {{ column }} * 100 {%- endmacro %}

{% macro star(relation) %}
  {{ adapter.get_columns_in_relation(relation) | map(attribute='name') | join(', ') }}
{% endmacro %}
""",
    "macros/by_name.sql": "{% macro slack() %}0{% endmacro %}",
    "macros/call.sql": "{% macro call_it(function) %}{{ function() }}{% endmacro %}",
    "macros/in_a_var.sql": "{% macro factor() %}2{% endmacro %}",
    "models/schema.yml": """
sources: [{name: raw, tables: [{name: orders}]}]
models:
  - name: stg
    description: Orders as loaded.
    columns:
      - {name: id, data_tests: [unique]}
""",
    "models/stg.sql": "select id, amount, status, note from {{ source('raw', 'orders') }}\n{{ limit_in_dev() }}",
    "models/paid.sql": """
{{ config(materialized='ephemeral') }} select id, amount from {{ ref('stg') }} where status = 'paid'
""",
    "models/marts/listed.sql": "select {{ star(ref('stg')) }} from {{ ref('stg') }}",
    "models/marts/notes.sql": "select note from {{ ref('listed') }}",
    "models/marts/revenue.sql": """
select id, {{ cents('amount') }} as cents from {{ ref('paid') }} where amount > {{ var('floor') }}
""",
    "models/marts/regional.sql": """
select id, '{{ var('region') }}' as region, '{{ run_started_at }}' as built from {{ ref('stg') }}
""",
    "models/marts/converted.sql": "select currency, rate * {{ var('times') }} as doubled from {{ ref('rates') }}",
    "models/marts/queried.sql": "select {{ run_query('select 7').rows[0][0] if execute else 0 }} as n",
    "models/marts/facts.sql": """
{{ config(materialized='incremental', unique_key='id') }}
select id, amount from {{ ref('stg') }}
{% if is_incremental() %}
where id > (select max(id) - {{ var('lookback') }} - {{ call_it(slack) }} from {{ this }})
{% else %}
where amount >= 0
{% endif %}
""",
    "tests/no_negative_revenue.sql": "select * from {{ ref('revenue') }} where cents < 0",
}
PASSED = "{region: eu, token: passed-but-unread}"
BIN = Path(sys.executable).parent


class Tree:
    def __init__(self, folder, snapshot):
        self.folder, self.snapshot = folder, snapshot

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def edit(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def dbt(self, *arguments):
        done = subprocess.run([BIN / "dbt", *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout

    def git(self, *arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=self.folder, check=True, capture_output=True)

    def run(self, *arguments):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)

    def check(self, *options, command="check"):
        located = ["--project-dir", self.folder, "--base-snapshot", self.snapshot]
        return self.run(command, *located, "--format", "json", *options)

    def report(self, *options, command="check"):
        result = self.check(*options, command=command)
        assert result.exit_code in (0, 1), result.output
        return json.loads(result.stdout)

    def effects(self, *options, command="check"):
        report = self.report(*options, command=command)
        found = {node["name"]: node["effect"] for node in report["nodes"] if node["kind"] != "test"}
        return found | {gap["kind"]: gap["message"] for gap in report["gaps"]}


@pytest.fixture(scope="session")
def production(tmp_path_factory):
    folder = tmp_path_factory.mktemp("production")
    tree = Tree(folder / "shop", folder / "snapshot.json")
    for path, text in FILES.items():
        tree.write(path, text)
    with duckdb.connect(str(tree.folder / "warehouse.duckdb")) as connection:
        connection.execute("create schema raw")
        connection.execute("create table raw.orders as select 1 id, 5 amount, 'paid' status, 'n' note, 2 tax")
    for arguments in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Production"], ["switch", "-c", "edit"]):
        tree.git(*arguments)
    tree.dbt("build", "--target", "prod", "--vars", PASSED)
    tree.dbt("docs", "generate", "--target", "prod", "--vars", PASSED)
    artifacts = tree.folder / "target"
    options = ["--manifest", artifacts, "--catalog", artifacts, "--target-name", "prod", "-o", tree.snapshot]
    tree.extracted = tree.run("dbt-extract", *options, "--project-dir", tree.folder)
    assert tree.extracted.exit_code == 0, tree.extracted.output
    return tree


@pytest.fixture
def tree_with_dbt(production, tmp_path, monkeypatch):
    """It is on a branch, and holds production's stale artifacts, as a laptop's would."""
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    return Tree(shutil.copytree(production.folder, tmp_path / "shop"), production.snapshot)


@pytest.fixture
def tree(tree_with_dbt, monkeypatch):
    """With no dbt on the PATH."""
    folders = os.environ["PATH"].split(os.pathsep)
    monkeypatch.setenv("PATH", os.pathsep.join(folder for folder in folders if not Path(folder, "dbt").exists()))
    return tree_with_dbt
