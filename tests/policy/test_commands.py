import json
import re
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner

from dbt_reach import api
from dbt_reach.cli import main
from dbt_reach.policy.load import load_policy
from tests.policy.shop import (
    EXECUTIVE,
    NEW_BUYER,
    NEW_COLUMN,
    NEW_GROSS,
    NO_BUYER,
    NO_GROSS,
    UNREAD_EDIT,
    config,
    edit,
    inferred,
    meta,
    review,
    rule,
    snapshot,
    write_policy,
    write_sides,
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bi.json").write_bytes(msgspec.json.encode(snapshot()))


def policy(*arguments):
    return CliRunner().invoke(main, ["policy", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("edits", "verdict"), [(NO_BUYER, "block"), (NO_GROSS, "block"), (NEW_GROSS, "warn"), (NEW_COLUMN, "allow")]
)
def test_the_starter_is_safe_as_the_only_judge(tmp_path, edits, verdict):
    base, head = (api.load_project(side, side) for side in write_sides(tmp_path, edits))
    assert policy("init", "--manifest", "base", "--catalog", "base").exit_code == 0
    report = api.impact(base, head, metabase="bi.json", policy="dbt-reach.policy.yml", fail_on="policy")
    assert (report.verdict, report.policy_verdict.warnings) == (verdict, [])


def test_the_starters_suggestions_load_once_uncommented(tmp_path):
    odd = {"odd:\n- key\u2028%s": "a\nb\x85 é😀", "token": "hunter2"}
    write_sides(tmp_path, edit("paid", meta=odd))
    text = policy("init", "--manifest", "head", "--metabase", "bi.json", "--stdout").stdout
    assert '"critical" is set on 1 of 6 models and sources' in text
    assert "hunter2" not in text
    Path("p.yml").write_text(text)
    assert len(load_policy("p.yml").rules) == 3
    Path("p.yml").write_text(re.sub(r"(?m)^( +)# ", r"\1", text))
    rules = {rule.id: rule for rule in load_policy("p.yml").rules}
    assert {"fail-closed", "protect-model-critical", "protect-column-pii", "protect-exposure-tier"} < set(rules)
    test = rules["protect-model-odd-key-s"].predicate.all_[1].meta
    assert odd[test.key] == test.value


@pytest.mark.parametrize("name", ["dbt-reach.policy.yml", "parrant.policy.yml"])
def test_init_neither_replaces_nor_hides_a_policy(tmp_path, name):
    write_sides(tmp_path, {})
    Path(name).write_text("mine")
    assert (policy("init", "--manifest", "base").exit_code, Path(name).read_text()) == (2, "mine")
    assert policy("init", "--manifest", "base", "--force").exit_code == 0
    assert "block  keep-the-build-green" in policy("check").stdout


def test_init_does_not_replace_a_policy_at_a_url(tmp_path):
    write_sides(tmp_path, {})
    path = tmp_path / "remote.yml"
    init = ("init", "--manifest", "base", "-o", path.as_uri())
    assert policy(*init).exit_code == 0
    path.write_text("mine")
    assert (policy(*init).exit_code, path.read_text()) == (2, "mine")
    assert policy(*init, "--force").exit_code == 0
    assert "keep-the-build-green" in path.read_text()


RULES = [
    EXECUTIVE | {"id": "executive"},
    rule(meta("audited"), "warn", id="audited"),
    rule(meta("team.name", "eq", "other"), id="team"),
    rule(config("materialized", "eq", "incremental"), id="incremental"),
]
EXCUSED_AND_UNTAGGED = edit("orders", "* 2", "* 3", header="-- lineage:allow-change reason='x'\n", columns={})
HISTORY = {"a": EXCUSED_AND_UNTAGGED, "b": UNREAD_EDIT, "c": NEW_COLUMN}


def save_reports(folder, history):
    (folder / "reports").mkdir()
    for name, edits in history.items():
        (folder / "reports" / f"{name}.json").write_bytes(msgspec.json.encode(review(folder / name, edits)))


@pytest.mark.parametrize("source", ["reports", "pairs"])
def test_replay_counts_each_rule(tmp_path, source):
    save_reports(tmp_path, HISTORY)
    pairs = [part for name in HISTORY for part in ("--pair", f"{name}/base", f"{name}/head")]
    inputs = ["reports"] if source == "reports" else [*pairs, "--metabase", "bi.json"]
    result = policy("test", *inputs, "--policy", write_policy(tmp_path, *RULES), "--format", "json")
    found = json.loads(result.stdout)
    assert [list(record.values()) for record in found["rules"]] == [
        ["executive", 1, 0, 1, 0, False],
        ["audited", 0, 1, 1, 0, False],
        ["team", 1, 0, 1, 1, False],
        ["incremental", 0, 0, 0, 0, True],
    ]
    assert ([one["decision"] for one in found["pull_requests"]], result.exit_code) == (["block", "block", "allow"], 0)


def test_replay_gates(tmp_path):
    save_reports(tmp_path, HISTORY)
    test = ["test", "reports", "--policy", write_policy(tmp_path, RULES[0])]
    Path("baseline.json").write_text(policy(*test, "--format", "json").stdout)
    regression = [*test, "--fail-on", "regression", "--baseline", "baseline.json"]
    assert (policy(*regression).exit_code, policy(*test, "--fail-on", "any-block").exit_code) == (0, 1)
    write_policy(tmp_path, *RULES)
    result = policy(*regression)
    assert (result.exit_code, result.stderr) == (1, "Warning: Rule team blocks 1, up from 0.\n")
    assert re.search(r"incremental +0 +0 +0 +0 +never fired", result.stdout)


def test_replay_says_that_a_stored_report_has_no_lineage(tmp_path):
    save_reports(tmp_path, {"a": NEW_BUYER})
    assert "Use --pair" in policy("test", "reports", "--policy", write_policy(tmp_path, rule(inferred("pii")))).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give stored reports"),
        (["empty"], "holds no report"),
        (["bi.json"], "not a dbt-reach report file"),
        (["damaged.json"], "not in `changes`"),
        (["reports", "--fail-on", "regression"], "go together"),
        (["reports", "--fail-on", "regression", "--baseline", "bi.json"], "policy test --format json"),
        (["reports", "--metabase", "bi.json"], "apply to --pair"),
    ],
)
def test_replay_refuses(tmp_path, arguments, message):
    save_reports(tmp_path, {"a": NEW_GROSS})
    Path("empty").mkdir()
    Path("damaged.json").write_text(json.dumps(json.loads(Path("reports/a.json").read_text()) | {"changes": []}))
    result = policy("test", *arguments, "--policy", write_policy(tmp_path, EXECUTIVE))
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
