import sys
from pathlib import Path

import pytest

from dbt_reach.policy.gate import FAIL_ON
from tests.actions import ACTION, Runner
from tests.projects import artifacts, write
from tests.send.hosts import Host

pytestmark = pytest.mark.slow

BASE = {
    "orders": "select id, amount from {{ source('raw', 'orders') }}",
    "revenue": "select sum(amount) as total from {{ ref('orders') }}",
}
BROKEN = BASE | {"orders": "select id from {{ source('raw', 'orders') }}"}
POLICY = """
version: 1
rules:
  - id: tell
    predicate: {change: {field: kind, op: eq, value: removed}}
    action: [{type: warn}, {type: notify, channel: slack, target: "#data", message: "{change.column} goes"}]
"""


@pytest.fixture
def host():
    with Host() as host:
        yield host


@pytest.fixture
def push(tmp_path, host):
    folder = tmp_path / "repository/my dbt $(project)"
    write(folder / "production state", *artifacts(BASE))
    (folder / "rules.yml").write_text(POLICY)
    runner = Runner(folder.parent, tmp_path / "runner", host)

    def run(models, inputs=None):
        write(folder / "target", artifacts(models)[0])
        base = {"base-manifest": "production state", "base-catalog": "production state"}
        return runner.run({"working-directory": folder.name} | base | (inputs or {}))

    return run


def test_a_blocked_push_fails_after_it_has_commented(push, host):
    result = push(BROKEN)
    assert result.exit_code == 1
    assert host.comments[0]["body"].endswith(result.summary)
    assert "::error file=my dbt $(project)/models/orders.sql," in result.log
    expected = {"verdict": "block", "provable_breaks": "1", "tripped_level": "tests", "rebuild_selector": "orders+"}
    assert expected.items() <= result.outputs.items()


def test_with_a_policy_every_output_is_set_and_slack_is_told(push, host):
    slack = {"comment": "false", "slack-webhook-url": f"{host.url}/webhook/secret"}
    result = push(BROKEN, {"policy": "rules.yml", "fail-on": "policy"} | slack)
    assert (result.exit_code, host.comments) == (0, [])
    assert all(result.outputs.values())
    assert "amount goes" in str(host.slack)


@pytest.mark.parametrize(("models", "exit_code"), [(BASE, 0), (BROKEN, 1)])
def test_a_failed_delivery_leaves_the_exit_code_alone(push, models, exit_code):
    result = push(models, {"github-token": "read-only"})
    assert result.exit_code == exit_code
    assert "::warning title=dbt-reach::" in result.log


def test_bad_input_fails_without_a_comment(push, host):
    result = push(BASE, {"policy": "nowhere.yml", "fail-on": "none"})
    assert (result.exit_code, host.comments) == (2, [])
    assert "nowhere.yml: no such file" in result.log


def test_a_python_that_needs_its_library_path_works_as_on_a_self_hosted_runner(tmp_path, host):
    tools = tmp_path / "tool cache/Python/3.12/x64"
    (tools / "bin").mkdir(parents=True)
    # It stands for python, and for the pip and dbt-reach of the environment that it makes.
    (tools / "bin/python").write_text(f"""#!/usr/bin/env bash
        [[ $LD_LIBRARY_PATH == "{tools}/lib"* ]] || exit 127
        case $(basename "$0") in
          python) mkdir -p "$3/bin" && cp "$0" "$3/bin/pip" && cp "$0" "$3/bin/dbt-reach" ;;
          dbt-reach) exec "{Path(sys.executable).with_name("dbt-reach")}" "$@" ;;
        esac""")
    (tools / "bin/python").chmod(0o755)
    write(tmp_path / "production", *artifacts(BASE))
    write(tmp_path / "target", artifacts(BROKEN)[0])
    runner = Runner(tmp_path, tmp_path / "runner", host, install=True)
    runner.context["steps.python.outputs.python-path"] = str(tools / "bin/python")
    result = runner.run({"base-manifest": "production", "base-catalog": "production"})
    assert (result.exit_code, len(host.comments)) == (1, 1), result.log


def test_no_expression_is_pasted_into_a_script():
    assert not [step["id"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_every_gate_level_is_documented():
    assert all(level in ACTION["inputs"]["fail-on"]["description"] for level in FAIL_ON)
