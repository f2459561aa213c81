import subprocess
import sys

import msgspec
import pytest

from dbt_reach import api
from dbt_reach.policy.stored_context import WITHHELD
from tests.policy.shop import (
    ANYTHING,
    MODELS,
    NEW_AMOUNT,
    NEW_COLUMN,
    NEW_GROSS,
    NO_BUYER,
    NO_GROSS,
    UNREAD_EDIT,
    edit,
    fact,
    review,
    rule,
    snapshot,
    write_sides,
)

NEVER = rule({"any": []})


@pytest.mark.parametrize(
    ("edits", "verdict", "tripped"),
    [
        ({}, "allow", set()),
        (NEW_COLUMN, "allow", set()),
        (UNREAD_EDIT, "allow", set()),
        (edit("paid", "amount", "amount + 1 as amount"), "allow", set()),
        (NEW_GROSS, "warn", {"warn", "exposures", "any"}),
        (NEW_AMOUNT, "warn", {"warn", "exposures", "critical", "any"}),
        (NO_GROSS, "block", {"block", "warn", "exposures", "any"}),
        (NO_BUYER, "block", {"block", "warn", "tests", "exposures", "any"}),
        (edit("paid_count", "count(*)", "sum(nope)"), "block", {"block", "warn", "tests", "any"}),
    ],
)
def test_each_level(tmp_path, edits, verdict, tripped):
    for level in ("block", "warn", "none", "tests", "exposures", "critical", "any"):
        report = review(tmp_path, edits, fail_on=level)
        assert (report.verdict, report.failed, set(report.tripped)) == (verdict, level in tripped, tripped), level
        assert bool(report.reasons) == (verdict != "allow")


@pytest.mark.parametrize(
    ("edits", "policy", "fail_on", "has_gap", "verdict", "failed"),
    [
        (UNREAD_EDIT, rule(ANYTHING), "block", False, "block", True),
        (UNREAD_EDIT, rule(ANYTHING, "warn"), "block", False, "warn", False),
        (NO_GROSS, NEVER, "block", False, "block", True),
        (NO_GROSS, NEVER, "policy", False, "allow", False),
        (NO_GROSS, rule(ANYTHING, "warn"), "policy", False, "warn", False),
        (NO_GROSS, rule(ANYTHING), "policy", True, "block", True),
        (NO_GROSS, NEVER, "policy", True, "warn", False),
        (UNREAD_EDIT, NEVER, "block", True, "warn", False),
    ],
)
def test_a_policy_raises_the_verdict_or_decides_alone(tmp_path, edits, policy, fail_on, has_gap, verdict, failed):
    metabase = snapshot(blind_spots=["A collection is hidden."] * has_gap)
    report = review(tmp_path, edits, policy, fail_on=fail_on, metabase=metabase)
    assert (report.verdict, report.failed) == (verdict, failed)


def test_a_break_that_the_policy_lets_pass_is_said(tmp_path):
    assert "something breaks" in review(tmp_path, NO_GROSS, NEVER, fail_on="policy").reasons[0]


def test_an_incremental_run_that_will_fail_blocks(tmp_path):
    settings = {"materialized": "incremental", "on_schema_change": "fail"}
    base = {"log": {"sql": "select id from {{ ref('staging') }}", "config": settings}}
    report = review(tmp_path, edit("log", "id", "id, status", models=base), base=base)
    assert ([backfill.fails for backfill in report.backfills], report.verdict) == ([True], "block")
    needs_backfill = rule(fact("needs_backfill"))
    assert review(
        tmp_path, edit("log", "id", "id, status", models=base), needs_backfill, base=base, fail_on="policy"
    ).failed


def test_an_unknown_level_is_refused(tmp_path):
    with pytest.raises(api.ReachError, match="Use one of: block, warn"):
        review(tmp_path, {}, fail_on="blok")


def test_no_policy_needs_no_pydantic_or_yaml():
    script = "import sys, dbt_reach.policy.gate, dbt_reach.cli.policy; print({'pydantic', 'yaml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_context_withholds_hooks_and_credentials(tmp_path):
    settings = {
        "post-hook": [{"sql": "grant hunter2"}],
        "options": {"aws_secret_key": "hunter2"},
        "location": "s3://me:hunter2@bucket/orders?sig=hunter2",
        "unique_key": "id",
        "meta": {"api_token": "hunter2", "alerts": "https://hooks.example/hunter2"},
    }
    base = {"orders": MODELS["orders"] | {"config": settings, "columns": {"id": {"meta": {"password": "hunter2"}}}}}
    stored = msgspec.json.encode(
        review(tmp_path, edit("orders", "* 2", "* 3", models=base), base=base).context
    ).decode()
    assert "hunter2" not in stored
    assert all(part in stored for part in (WITHHELD, '"unique_key":"id"', "s3://bucket/orders"))


def test_the_context_is_the_same_from_a_dbt_snapshot(tmp_path):
    sides = write_sides(tmp_path, edit("orders", "* 2", "* 3", config={}, columns={}))
    base, head = (api.load_project(side, side) for side in sides)
    (tmp_path / "dbt.json").write_bytes(api.dump_dbt_snapshot(base))
    context = api.impact(base, head).context
    assert b"critical" in bytes(context["base"])
    assert api.impact(api.load_dbt_snapshot(tmp_path / "dbt.json"), head).context == context
