"""What a reviewer is told before any list, and what is said of each kind of finding."""

from datetime import UTC, datetime

import pytest

from dbt_reach.report import markdown, text, wording
from dbt_reach.result.report import Assumption, Backfill, BaseStatus, ChangeKind, Checked, Gap, Repaired, Use
from dbt_reach.result.verdict import Hit, PolicyVerdict, Reader, Remedy, Retirement, Signoff, Verdict
from tests.report.reports import CHANGES, blocked, card, change, dashboard, node, report, status, unchecked

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("fields", "headline"),
    [
        ({"cards": [card(1, "A")], "nodes": [node("t", kind="test"), node("m", kind="metric")]}, "1 card breaks."),
        ({"nodes": [node("t", kind="test"), node("orders", CHANGES)]}, "1 test breaks."),
        ({"nodes": [node("t", CHANGES, "test"), node("orders", CHANGES)]}, "1 model changes."),
        ({"nodes": [node("m", CHANGES, "metric")]}, "1 metric changes."),
        ({"backfills": [Backfill("model.shop.a", "a", True, "why")]}, "the next run of 1 model will fail."),
        ({"backfills": [Backfill("model.shop.a", "a", True, "why")], "nodes": [node("a")]}, "1 model breaks."),
        ({"gaps": [Gap("uncompiled", "It is not compiled.", blocks=True)]}, "could not check everything."),
        ({"not_checked": [unchecked(1, "A")]}, "Nothing that could be checked breaks or changes."),
        (
            {"repaired": [Repaired(name="A", kind="question", id=1, fault="it reads a column that is gone")]},
            "Nothing breaks or changes; 1 broken card is repaired.",
        ),
    ],
)
def test_the_headline(fields, headline):
    assert wording.headline(report(**fields)) == headline


def test_a_fan_out_is_told_from_a_filter_in_the_first_five_lines():
    def first_lines(**edit):
        found = report(
            verdict=Verdict.WARN,
            changes=[change(column=None, kind=ChangeKind.LOGIC_CHANGED, detail="selects other rows", line=7, **edit)],
            exposures=[dashboard(1, "Sales", CHANGES)],
        )
        return "\n".join(text.render(found).splitlines()[:5])

    filtered = first_lines(clause="gains the filter `total > 0`")
    assert "Edit: orders gains the filter `total > 0`  models/orders.sql:7\n" in filtered
    assert "At stake: dashboard Sales may show other data.\nTo do: Check that this is meant" in filtered
    assert "To do: Check that the join matches at most one row" in first_lines(multiplies_rows=True)


def test_a_fix_comes_with_the_fault_that_it_answers():
    slip = node("orders", message="Column amont does not exist.", fix="Did you mean amount?")
    shown = text.render(blocked(nodes=[slip], cards=[], exposures=[]))
    assert "To do: Mend model orders. Column amont does not exist. Did you mean amount?\n" in shown


def test_sql_in_a_clause_is_one_piece_of_code_in_a_comment():
    edited = blocked(changes=[change(clause="gains the filter `a_b > 0 and c <> '@x'`, in a CTE")])
    assert "gains the filter `a_b > 0 and c <> '@x'`, in a CTE" in markdown.render(edited)


def test_stale_items_are_said_once():
    cards = [card(id, f"Card {id}", CHANGES, stale_behind="revenue", message="May differ.") for id in range(30)]
    shown = text.render(blocked(cards=cards, exposures=[dashboard(7, "Sales", CHANGES, stale_behind="revenue")]))
    assert shown.startswith("BLOCK: 1 model breaks; 1 dashboard and 30 cards go stale.\n")
    assert shown.count("While revenue fails") == 1
    assert "May differ" not in shown


def test_a_card_on_two_dashboards_is_listed_once_with_its_use():
    used = card(1, "Takings", dashboards=["7", "8"], use=Use(last_used=NEW_YEAR, personal=True))
    dashboards = [dashboard(7, "Board", via_cards=[1]), dashboard(8, "Sales", via_cards=[1])]
    shown = text.render(blocked(cards=[used], exposures=dashboards))
    assert shown.count("Takings") == 1
    assert "      card Takings (personal; last used 2026-01-01)" in shown


def test_cards_of_two_snapshots_keep_to_their_own_dashboards():
    shown = text.render(
        blocked(
            snapshots=[status(label="metabase"), status(label="metabase-2", age_hours=72)],
            cards=[card(1, "East", dashboards=["7"]), card(1, "West", dashboards=["7"], snapshot=1)],
            exposures=[dashboard(7, "B", via_cards=[1], snapshot=1), dashboard(7, "A", via_cards=[1], snapshot=0)],
        )
    )
    assert "dashboard B (in metabase-2)  https://bi.test/dashboard/7\n      card West" in shown
    assert "dashboard A (in metabase)  https://bi.test/dashboard/7\n      card East" in shown
    assert "The Metabase-2 snapshot is 3 days old" in shown


def test_what_was_not_checked_is_named_and_never_cleared():
    shown = text.render(
        report(
            snapshot=status(),
            dbt_snapshot=BaseStatus(generated_at=NEW_YEAR, age_hours=100, stale=True),
            checked=Checked(
                models=20, cards=40, dashboards=5, cards_not_checked=2, dashboards_not_checked=1, cards_reading_dbt=31
            ),
            not_checked=[unchecked(1, "Near"), unchecked(2, "Far", within_reach=False, tables=["crm.leads"])],
            gaps=[Gap("uncompared", "It has no SQL.", ["model.shop.forecast"])],
        )
    )
    assert "Cleared: 4 of 5 dashboards, 38 of 40 cards and 19 of 20 models. " in shown
    assert "Not checked: 1 dashboard, 2 cards and 1 model.\n" in shown
    assert "card Near reads reporting.sales, a view that dbt does not build\n" in shown
    assert "(tables: crm.leads)" in shown
    assert "Production's dbt artifacts are 4 days old (STALE)." in shown
    assert "31 cards read dbt." in shown


def test_a_block_ends_with_the_text_to_paste():
    pragma = "-- dbt-reach: allow-break column=amount  reason='```why```'"
    found = blocked(remedies=[Remedy(instruction="Or add this.", file="models/orders.sql", paste=[pragma])])
    assert text.render(found, width=40).endswith(f"How to go on\n  Or add this.  models/orders.sql\n      {pragma}\n")
    assert markdown.render(found).endswith(f"  ````\n  {pragma}\n  ````\n")


def test_only_approvers_are_mentioned():
    waiting = Signoff(rule_id="board", approved=False, approvers=["@ana", "@org/finance"], notes=["@bo is the author."])
    comment = markdown.render(blocked(signoffs=[waiting], exposures=[dashboard(7, "A", meta={"owner": "@cy"})]))
    assert "Get an approval from @ana or @org/finance\n" in comment
    assert (comment.count("@bo"), comment.count("@cy")) == (comment.count("`@bo`"), comment.count("`@cy`")) == (1, 2)


def test_an_approval_is_shown_with_its_reason():
    hit = Hit(rule_id="board", decision=Verdict.ALLOW, override_reason="approved by finance: the cards move with it")
    given = Signoff(rule_id="board", approved=True, approvers=[], approved_by=["finance"])
    shown = text.render(report(signoffs=[given], policy_verdict=PolicyVerdict(decision=Verdict.ALLOW, hits=[hit])))
    assert "Approvals\n  board was approved by finance: the cards move with it.\n" in shown


def test_a_retirement_lists_its_readers_and_a_lookup_join_its_test():
    retiring = Retirement(unique_id="m", name="old", date="2027-01-01", readers=[Reader(kind="card", name="Takings")])
    assumed = Assumption(test="unique_regions_id", unique_id="t", model="regions", columns=("id",))
    shown = text.render(report(retirements=[retiring], relies_on=[assumed]))
    assert "old is deprecated from 2027-01-01, and these still read it:\n    card Takings\n" in shown
    assert "the test unique_regions_id holds it unique on id" in shown
