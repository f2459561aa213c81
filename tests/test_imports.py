"""The import rules: what may know of what, and what the gate may load."""

import ast
import gc
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.impact.runs import ORDERS
from tests.projects import artifacts, write

PACKAGE = Path(__file__).parents[1] / "dbt_reach"
LAYERS = (
    "core files sql dbt jinja edits bi result impact policy explore report metabase measure ci deployment api "
    "demo cli dagster __main__"
).split()
IMPORTED_ONLY_BY = {
    "sqlglot": ("sql/",),
    "httpx": ("metabase/", "ci/", "demo/", "dagster/"),
    "dagster": ("dagster/",),
    "dagster_dbt": ("dagster/",),
    "click": ("cli/", "core/progress.py", "report/", "dagster/example.py"),
    "dbt_reach.cli": ("cli/", "__main__.py"),
}


@cache
def trees():
    gc.collect()  # on Python 3.11, an earlier test's finalizer can break `ast.parse`
    return {path: ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def imports(path):
    for node in ast.walk(trees()[path]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def importers(module):
    paths = (
        path for path in PACKAGE.rglob("*.py") if any(f"{name}.".startswith(f"{module}.") for name in imports(path))
    )
    return [path.relative_to(PACKAGE).as_posix() for path in paths]


@pytest.mark.parametrize("module", IMPORTED_ONLY_BY)
def test_who_imports_what(module):
    found = importers(module)
    assert found
    assert [path for path in found if not path.startswith(IMPORTED_ONLY_BY[module])] == []


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_each_package_imports_only_from_those_before_it():
    backwards = []
    for path in PACKAGE.rglob("*.py"):
        if layer_of(path) == "__init__":
            continue
        later = LAYERS[LAYERS.index(layer_of(path)) + 1 :]
        ours = [name for name in imports(path) if name.startswith("dbt_reach.")]
        backwards += [f"{path.relative_to(PACKAGE)} imports {name}" for name in ours if name.split(".")[1] in later]
    assert backwards == []


def loaded_by_impact(tmp_path, head_sql, *options):
    base = write(tmp_path / "base", *artifacts({"orders": f"select id, amount from {ORDERS}"}))
    head = write(tmp_path / "head", *artifacts({"orders": head_sql}, schema="pr_1"))
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import dbt_reach.__main__"
    arguments = ["impact", "--manifest", head, "--base-manifest", base, "--fail-on", "none", *options]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_the_gate_loads_no_client_and_no_dagster(tmp_path):
    (tmp_path / "policy.yml").write_text("version: 1")
    (tmp_path / "bi.json").write_text("""{
        "format": "dbt-reach/bi-snapshot", "version": 1, "source": "metabase", "base_url": "https://bi.example.com",
        "generated_at": "2026-01-01T00:00:00Z", "connections": [{"id": "2", "dialect": "duckdb"}], "dashboards": [],
        "queries": [{"id": "1", "connection": "2", "sql": "select amount from analytics.orders",
            "tables": [["analytics", "orders"]]}],
        "cards": [{"id": 1, "name": "Amounts", "queries": ["1"], "precision": "column"}]}""")
    options = ["--policy", tmp_path / "policy.yml", "--metabase", tmp_path / "bi.json", "--format", "markdown"]
    loaded = loaded_by_impact(tmp_path, f"select id from {ORDERS}", *options)
    assert {"sqlglot", "dbt_reach.impact.cards", "dbt_reach.policy.load"} <= loaded
    assert loaded.isdisjoint(
        {"httpx", "dagster", "dbt_reach.metabase", "dbt_reach.metabase.client", "dbt_reach.ci.http"}
    )


def test_a_new_target_alone_parses_nothing(tmp_path):
    loaded = loaded_by_impact(tmp_path, f"select id, amount from {ORDERS}")
    assert "dbt_reach.impact.assess" in loaded
    assert loaded.isdisjoint({"sqlglot", "pydantic", "yaml"})
