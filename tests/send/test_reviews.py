import json

import pytest
from click.testing import CliRunner

from dbt_reach.cli import reviews
from dbt_reach.core.errors import ReachError
from dbt_reach.result.approvals import load_approvals, stakes
from dbt_reach.result.verdict import Signoff
from tests.report.reports import blocked, card, wide

WAITING = [Signoff(rule_id="board", approved=False, approvers=["@finance-lead"])]


@pytest.fixture
def fetch(tmp_path):
    def run(*arguments, **env):
        output = tmp_path / "approvals.json"
        CliRunner().invoke(reviews.command, ["-o", str(output), *arguments], env=env, catch_exceptions=False)
        return load_approvals(output)

    return run


def given(approvals):
    return [(approval.reviewer, approval.commit) for approval in approvals.approvals]


def test_an_approval_is_of_the_commit_that_was_newest_then(host, fetch):
    host.review("early")
    host.push("c2")
    host.review("late")
    found = fetch()
    assert (found.author, found.commit, given(found)) == ("author", "c2", [("early", "c1"), ("late", "c2")])


def test_only_a_persons_last_decision_stands(host, fetch):
    for state in ("APPROVED", "CHANGES_REQUESTED"):
        host.review("withdrew", state)
    for state in ("APPROVED", "COMMENTED"):
        host.review("remarked", state)
    host.review("dismissed", "DISMISSED")
    assert given(fetch()) == [("remarked", "c1")]


@pytest.mark.parametrize("host", ["gitlab"], indirect=True)
def test_typing_gitlabs_words_does_not_renew_an_approval(host, fetch):
    host.review("early")
    host.push("c2")
    host.add("approved this merge request", {"username": "early"})["created_at"] = "2100-01-01T00:00:00Z"
    assert given(fetch()) == [("early", "c1")]


def test_a_slow_job_assesses_its_own_commit_and_not_the_newest(host, fetch, tmp_path):
    host.push("c2")
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"number": 12, "head": {"sha": "c1"}}}))
    assert fetch(CI_COMMIT_SHA="merge", CI_MERGE_REQUEST_SOURCE_BRANCH_SHA="c1").commit == "c1"


@pytest.mark.parametrize("host", ["github"], indirect=True)
def test_a_merge_queues_job_finds_its_pull_request(host, fetch, tmp_path):
    queued = {"merge_group": {"head_ref": "refs/heads/gh-readonly-queue/main/pr-12-0123abc"}}
    (tmp_path / "event.json").write_text(json.dumps(queued))
    host.review("owner")
    assert (fetch().commit, given(fetch())) == ("c1", [("owner", "c1")])


def test_an_approval_covers_what_the_comment_showed_and_nothing_once_that_has_grown(host, fetch, send):
    small = blocked(signoffs=WAITING)
    host.review("before any report")
    assert fetch().approvals[0].covers is None
    send(small)
    host.review("owner")
    send(small)
    assert [approval.covers for approval in fetch().approvals] == [[], stakes(small)]
    send(blocked(signoffs=WAITING, cards=[*small.cards, card(99, "Another")]))
    assert [approval.covers for approval in fetch().approvals] == [[], []]


def test_somebody_elses_copy_of_the_stakes_counts_for_nothing(host, fetch, send):
    host.review("owner")
    send(blocked(signoffs=WAITING))
    host.add("<!-- dbt-reach:other -->\n<!-- dbt-reach-stakes:0:0123abcd -->", {"id": 2, "type": "User"})
    assert fetch().approvals[0].covers == []


def test_a_wide_report_still_fits_with_its_stakes(host, send):
    report = wide(400)
    report.signoffs = WAITING
    assert send(report, "--to", host.kind).exit_code == 0
    assert "dbt-reach-stakes" in host.comments[0]["body"]


def test_a_refusal_names_the_cause_and_not_the_token(host, fetch):
    with pytest.raises(ReachError, match="401") as refused:
        fetch(**{f"{host.kind.upper()}_TOKEN": "wrong-secret"})
    assert "secret" not in str(refused.value)
