import pytest
from msgspec.structs import replace

from dbt_reach.core.errors import ReachError
from dbt_reach.policy.load import load_policy
from dbt_reach.result.approvals import Approval, Approvals, stakes
from tests.policy.shop import (
    NEW_GROSS,
    NEW_ROWS,
    NO_BUYER,
    NO_GROSS,
    edit,
    exposure,
    reach,
    review,
    rule,
    snapshot,
    write_policy,
)

BY_FINANCE = rule(reach("exposure"), approvers=["@finance-lead", "@finance-deputy"])
BY_OWNERS = rule(reach("exposure"), approvers="owners")
PEOPLE = {"CFO@example.com": "@cfo", "Finance": ["@finance-lead"]}


def approvals(*reviewers, commit="abc", author="author", **more):
    given = [Approval(reviewer=reviewer, commit=commit, **more) for reviewer in reviewers]
    return Approvals(commit="abc", author=author, approvals=given)


def test_a_rule_waits_for_one_of_its_approvers(tmp_path):
    waiting = review(tmp_path, NEW_GROSS, BY_FINANCE)
    assert waiting.verdict == "block"
    assert waiting.signoffs[0].approvers == ["@finance-lead", "@finance-deputy"]
    assert [remedy.paste for remedy in waiting.remedies] == [[]]

    approved = review(tmp_path, NEW_GROSS, BY_FINANCE, approvals=approvals("Finance-Deputy", reason="agreed"))
    assert (approved.verdict, approved.failed) == ("warn", False)
    assert approved.policy_verdict.hits[0].override_reason == "approved by finance-deputy: agreed"


@pytest.mark.parametrize("scope", ["change", "aggregate"])
@pytest.mark.parametrize("verb", ["allow-change", "allow-break"])
def test_no_pragma_lowers_it(tmp_path, scope, verb):
    excused = edit("orders", "* 2", "* 3", header=f'-- lineage:{verb} reason="mine"\n')
    assert review(tmp_path, excused, BY_FINANCE | {"scope": scope}).verdict == "block"
    assert review(tmp_path, excused, rule(reach("exposure"), scope=scope)).verdict != "block"


@pytest.mark.parametrize(
    ("given", "note"),
    [
        (approvals("finance-lead", commit="older"), "it is of another commit"),
        (approvals("finance-lead", author="@Finance-Lead"), "it is the author's own"),
        (approvals("finance-lead", covers=[]), "more is affected now"),
        (approvals("someone-else"), ""),
    ],
)
def test_an_approval_that_does_not_count(tmp_path, given, note):
    report = review(tmp_path, NEW_GROSS, BY_FINANCE, approvals=given)
    assert report.verdict == "block"
    assert note in " ".join(report.signoffs[0].notes)


def test_it_lapses_when_more_is_affected_and_not_when_less_is(tmp_path):
    seen = approvals("finance-lead", covers=stakes(review(tmp_path, NEW_GROSS)))
    assert review(tmp_path, NEW_GROSS, BY_FINANCE, approvals=seen).signoffs[0].approved
    assert not review(tmp_path, NEW_ROWS, BY_FINANCE, approvals=seen).signoffs[0].approved
    assert not review(tmp_path, NO_GROSS, BY_FINANCE, approvals=seen).signoffs[0].approved
    seen = approvals("finance-lead", covers=stakes(review(tmp_path, NEW_ROWS)))
    assert review(tmp_path, NEW_GROSS, BY_FINANCE, approvals=seen).signoffs[0].approved


def test_each_dashboard_needs_its_own_owner(tmp_path):
    def signoff(*reviewers):
        options = {"exposures": exposure("orders"), "people": PEOPLE, "approvals": approvals(*reviewers)}
        return review(tmp_path, NEW_GROSS, BY_OWNERS, **options).signoffs[0]

    assert sorted(signoff().approvers) == ["@cfo", "@finance-lead"]
    assert (signoff("cfo").approved, signoff("cfo").approvers) == (False, ["@finance-lead"])
    assert signoff("cfo", "finance-lead").approved


def test_a_pull_request_cannot_make_its_own_owner(tmp_path):
    sides = {"exposures": exposure("orders"), "head_exposures": exposure("orders", owner={"name": "@friend"})}
    report = review(tmp_path, NEW_GROSS, BY_OWNERS, people=PEOPLE, approvals=approvals("cfo", "friend"), **sides)
    assert report.signoffs[0].approvers == ["@finance-lead"]


def test_a_dashboard_with_no_owner_is_named(tmp_path):
    report = review(tmp_path, NEW_ROWS, BY_OWNERS, people=PEOPLE, approvals=approvals("cfo"))
    assert report.verdict == "block"
    assert "owner of Payments" in report.remedies[0].instruction


def test_an_approval_accepts_a_broken_dashboard_but_not_a_failing_build(tmp_path):
    given = approvals("finance-lead")
    assert review(tmp_path, NO_GROSS, BY_FINANCE, approvals=given).verdict == "warn"
    assert review(tmp_path, NO_BUYER, BY_FINANCE, approvals=given).verdict == "block"


def test_an_owner_accepts_no_broken_card_that_is_not_on_their_dashboard(tmp_path):
    options = {"people": PEOPLE, "approvals": approvals("cfo")}
    without_metric = edit("orders", "  id,\n", "  id as key,\n") | edit("paid", "id,", "key as id,")
    cards = snapshot()
    cards.queries[0].sql = "select count(id) from analytics.orders"
    assert review(tmp_path, without_metric, BY_OWNERS, metabase=cards, **options).verdict == "warn"
    cards.dashboards = [replace(cards.dashboards[0], cards=[2])]
    assert review(tmp_path, without_metric, BY_OWNERS, metabase=cards, **options).verdict == "block"
    assert review(tmp_path, NO_GROSS, BY_OWNERS, **options).verdict == "block"  # a metric breaks too


@pytest.mark.parametrize(
    ("approvers", "people", "message"),
    [
        (["finance"], {}, "nobody can review as 'finance'"),
        (["@org/finance"], {}, "list a team's members"),
        (["finance"], {"finance": ["lead"]}, "'lead' is not one person's handle"),
    ],
)
def test_an_approver_who_could_never_review_is_refused(tmp_path, approvers, people, message):
    with pytest.raises(ReachError, match=message):
        load_policy(write_policy(tmp_path, rule(reach("exposure"), approvers=approvers), people=people))
