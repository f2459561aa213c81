"""An approval in Dagster: a recorded name and reason, for one commit and what it reached then."""

import pytest

from dbt_reach import demo
from dbt_reach.bi.snapshot import dump_snapshot, load_snapshot
from tests.orchestration.deployment import HARMFUL, explanation, failed_checks, materialized, metadata


@pytest.fixture
def blocked(site, tmp_path):
    policy = demo.POLICY.read_text().replace(
        "    on_missing_meta", '    approvers: ["@finance", "@ops"]\n    on_missing_meta'
    )
    (tmp_path / "policy.yml").write_text(policy)
    site.load(settings={"policy": str(tmp_path / "policy.yml")})
    site.store.inbox.submit("7", "c1", HARMFUL, author="ops")
    return site


def assess_waiting(site):
    (request,) = site.requests()
    return site.launch(request)


def approve(site, **changed):
    config = {"pull_request": "7", "commit": "c1", "name": "finance", "reason": "the cards move with it"} | changed
    return site.run("approve_pull_request", run_config={"ops": {"record_approval": {"config": config}}})


def test_an_approval_opens_the_gate_for_its_commit_alone(blocked):
    assert not assess_waiting(blocked).success
    assert approve(blocked).success
    approved = assess_waiting(blocked)
    assert "deploy_gate" in materialized(approved)
    (hit, *_) = blocked.store.reports.report(blocked.store.inbox.find("7")).policy_verdict.hits
    assert hit.override_reason == "approved by finance: the cards move with it"
    assert blocked.requests() == []
    assert blocked.assess("7", HARMFUL, "c1").success  # CI runs again
    assert failed_checks(blocked.assess("7", HARMFUL, "c2"))["policy"] == "ERROR"


def test_it_lapses_when_more_is_affected(blocked):
    snapshots = blocked.store.metabase
    whole = snapshots.latest()
    smaller = load_snapshot(snapshots.location(whole))
    smaller.dashboards = [dashboard for dashboard in smaller.dashboards if dashboard.id == "1"]
    snapshots.publish(dump_snapshot(smaller), whole.generated_at, whole.counts)
    assess_waiting(blocked)
    approve(blocked)
    assert assess_waiting(blocked).success

    assert blocked.run("refresh_snapshots").success
    lapsed = blocked.assess("7", HARMFUL, "c1")
    assert not lapsed.success
    assert "more is affected" in metadata(lapsed, "impact_report")["report"]


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        ({"name": "somebody"}, "asks for @finance"),
        ({"name": "@ops"}, "would not count"),
        ({"reason": " "}, "Give a reason"),
        ({"commit": "c0"}, "is c1, not c0"),
        ({"pull_request": "../7"}, "cannot name a pull request"),
    ],
    ids=["not an approver", "the author", "no reason", "another commit", "a path"],
)
def test_an_approval_that_would_not_count_is_refused(blocked, changed, why):
    assess_waiting(blocked)
    assert why in explanation(approve(blocked, **changed))
    assert blocked.requests() == []


def test_nothing_is_approved_before_its_report(blocked):
    assert "no report to approve" in explanation(approve(blocked))
