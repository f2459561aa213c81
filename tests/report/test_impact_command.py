import json

import pytest
from click.testing import CliRunner

from dbt_reach.cli import main
from tests.projects import artifacts, write

BASE = {
    "orders": "select id, amount from {{ source('raw', 'orders') }}",
    "revenue": "select sum(amount) as total from {{ ref('orders') }}",
}
PRODUCTION = ["--base-manifest", "base", "--base-catalog", "base"]
POLICY = """
version: 1
rules:
  - {id: additions, predicate: {change: {field: kind, op: eq, value: added}}, action: [{type: warn}]}
"""
EXPOSURES = """
exposures_version: 1
exposures:
  ledger_export: {kind: application, owner: finance@example.com, depends_on: {marts: [revenue]}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    write("base", *artifacts(BASE))
    write("target", artifacts(BASE | {"orders": "select id, amount as paid from {{ source('raw', 'orders') }}"})[0])
    return tmp_path


def impact(*arguments, production=PRODUCTION, **env):
    return CliRunner().invoke(main, ["impact", "--manifest", "target", *production, *arguments], env=env)


def test_a_break_exits_1_unless_only_reporting():
    assert impact().exit_code == 1
    result = impact("--fail-on", "none")
    assert result.exit_code == 0
    assert result.stdout.startswith("BLOCK: 1 model breaks")
    assert "\x1b" not in result.stdout


def test_saved_files_are_what_each_format_prints(folder):
    formats = ["text", "markdown", "json", "html", "selector"]
    impact(*(word for format in formats for word in ("--save", format, f"out/{format}")))
    for format in formats:
        assert (folder / "out" / format).read_text(encoding="utf-8") == impact("--format", format).stdout != ""


def test_a_missing_snapshot_falls_back_to_dbt_and_declared_exposures(folder):
    (folder / "exposures.yml").write_text(EXPOSURES)
    result = impact("--metabase", "nowhere.json", "--exposures", "exposures.yml")
    assert result.exit_code == 1
    assert "No dashboard was checked" in result.stdout
    assert "nowhere.json" in result.stdout
    assert "    application ledger_export (owner finance@example.com" in result.stdout


def test_the_default_policy_is_found(folder):
    (folder / "dbt-reach.policy.yml").write_text(POLICY)
    assert impact("--fail-on", "policy").exit_code == 0


def test_ci_keeps_standard_output_for_the_format(folder):
    result = impact(
        "--ci", "--emit-selector", "--format", "json", GITHUB_OUTPUT="outputs", GITHUB_STEP_SUMMARY="summary"
    )
    assert json.loads(result.stdout)["verdict"] == "block"
    assert "::error file=models/orders.sql" in result.stderr
    assert {"verdict=block", "has_rebuild=true"} <= set((folder / "outputs").read_text().splitlines())
    assert (folder / "summary").read_text(encoding="utf-8").startswith("## 🛑 Block")


@pytest.mark.parametrize(
    ("production", "arguments", "message"),
    [
        ([], [], "--base-snapshot"),
        (PRODUCTION, ["--base-snapshot", "x"], "--base-snapshot"),
        (PRODUCTION, ["--metabase", "base/manifest.json"], "base/manifest.json"),
        (PRODUCTION, ["--fail-on", "policy"], "needs a policy"),
        (PRODUCTION, ["--stale-after", "-1"], "--stale-after"),
        (PRODUCTION, ["--stale-after", "nan"], "--stale-after"),
        (PRODUCTION, ["--scope-git", "no/such/ref"], "Cannot compare with no/such/ref"),
    ],
)
def test_bad_input_exits_2_and_leaves_an_earlier_report(folder, production, arguments, message):
    (folder / "report.json").write_text("earlier")
    result = impact(*arguments, "--save", "json", "report.json", production=production)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert (folder / "report.json").read_text() == "earlier"
