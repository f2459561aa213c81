import click
import pytest

from dbt_reach.report import text
from dbt_reach.result.report import Gap
from dbt_reach.result.verdict import Hit, Override, PolicyVerdict, Verdict
from tests.report.reports import TROUBLESOME_NAMES, blocked, card, change, dashboard, report, status, wide


def test_the_whole_report():
    assert (
        text.render(blocked(reasons=["something will fail"]))
        == """\
BLOCK: 1 dashboard, 1 card and 1 model break; 1 card changes.
Edit: orders.amount was removed  models/orders.sql
At stake: dashboard Board pack will fail; card All orders may show other data.
To do: Stop reading it. Tell finance.
Why: something will fail.
Cleared: 4 of 5 dashboards, 38 of 40 cards and 19 of 20 models.
The Metabase snapshot is 3 hours old, and covers 99% of cards (1 unresolved).

What breaks
  Reads orders.amount, which was removed.
    dashboard Board pack (owner finance)  https://bi.test/dashboard/7
      card Revenue by day  https://bi.test/question/1
    model revenue  models/revenue.sql

What changes
  Loses a column.
    card All orders (on no dashboard; table grain)  https://bi.test/question/2
"""
    )


def test_a_report_without_a_snapshot_says_that_no_dashboard_was_checked():
    assert "No dashboard was checked" in text.render(report())


def test_a_gap_qualifies_an_empty_answer():
    shown = text.render(
        report(verdict=Verdict.WARN, gaps=[Gap("sql", "Has no SQL to compare.", ["model.shop.forecast"])])
    )
    assert shown.startswith("WARN: Nothing that could be checked breaks or changes.")
    assert "    forecast\n" in shown


@pytest.mark.parametrize(
    ("snapshot", "ending"),
    [
        (status(age_hours=0.1, coverage=1, unresolved_cards=0), "is under an hour old."),
        (status(coverage=0.29), "is 3 hours old, and covers 29% of cards (1 unresolved)."),
        (status(age_hours=80, stale=True, coverage=1), "is 3 days old (STALE)."),
        (status(age_hours=-30, coverage=1), "is dated in the future, 2026-01-01 00:00 (check the clock)."),
    ],
)
def test_one_line_states_the_snapshot(snapshot, ending):
    assert f"The Metabase snapshot {ending}" in text.render(blocked(snapshot=snapshot)).splitlines()


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"failed": False, "fail_on": "none"}, "The gate passes, as --fail-on is none."),
        ({"verdict": Verdict.WARN, "fail_on": "warn"}, "The gate fails, as --fail-on is warn."),
    ],
)
def test_an_exit_status_that_the_verdict_does_not_imply_is_explained(fields, sentence):
    assert sentence in text.render(blocked(**fields))


def test_a_rename_is_one_edit():
    changes = [change(detail="was renamed to paid", renamed_to="paid"), change(column="paid", detail="was added")]
    shown = text.render(blocked(changes=changes))
    assert "orders.amount was renamed to paid" in shown
    assert "was added" not in shown


def test_a_dashboard_that_breaks_through_a_filter_gives_its_own_cause():
    broken = dashboard(7, "Board pack", message="Its Region filter reads orders.amount.", fix="Remap the filter.")
    breaks = text.render(blocked(exposures=[broken])).partition("What changes")[0]
    assert "To do: Stop reading it.\n" in breaks
    assert "Its Region filter reads orders.amount.\n    Fix: Remap the filter.\n    dashboard Board pack" in breaks


def test_a_fix_stands_only_over_the_cards_that_it_mends():
    cards = [card(1, "A", fix="Stop reading it."), card(2, "B", fix="Save the model again.")]
    shown = text.render(blocked(cards=cards, exposures=[]))
    assert shown.index("card A") < shown.index("Fix: Save the model again.\n    card B")


def test_policy_hits_and_overrides_are_shown():
    hit = Hit(rule_id="board", decision=Verdict.BLOCK, change_model="orders", matched_reach=["metabase.dashboard.7"])
    stale = Override(verb="allow-change", model="orders", column="tax", reason="agreed")
    shown = text.render(
        blocked(policy_verdict=PolicyVerdict(decision=hit.decision, hits=[hit]), stale_overrides=[stale])
    )
    assert "blocks board\n    on orders reaching Board pack\n" in shown
    assert "allow-change on orders.tax is stale and was ignored: agreed" in shown


def test_a_wide_change_stays_short_unless_all_is_asked_for():
    assert len(text.render(wide(3000)).splitlines()) < 300
    assert "name 299 " in text.render(wide(300), full=True)


def test_sentences_wrap_on_a_narrow_terminal_and_links_stay_whole():
    body = text.render(blocked(notes=["word " * 40]), width=44).partition("\n\n")[2]
    assert max(map(len, body.splitlines())) <= 44
    assert body.split() == text.render(blocked(notes=["word " * 40])).partition("\n\n")[2].split()


def test_columns_with_one_fate_share_a_line():
    assert "    3 columns were removed: a, b, c\n" in text.render(blocked(changes=[change(column=c) for c in "abc"]))


@pytest.mark.parametrize(
    ("fields", "owner"),
    [
        ({"owner": {"name": "Finance", "email": "f@example.com"}}, "Finance (f@example.com)"),
        ({"meta": {"owner": {"email": "f@example.com"}}}, "f@example.com"),
        ({"meta": {"owner": ["finance", "growth"]}}, "finance and growth"),
    ],
)
def test_owners(fields, owner):
    assert f"Tell {owner}.\n" in text.render(blocked(exposures=[dashboard(7, "A", **fields)]))


def test_colour_adds_nothing_but_colour():
    coloured = text.render(blocked(), color=True)
    assert coloured != click.unstyle(coloured) == text.render(blocked())


@pytest.mark.parametrize("name", TROUBLESOME_NAMES)
def test_names_cannot_steer_a_terminal_or_a_ci_runner(name):
    assert text.render(wide(1, name)).count("\n") == text.render(wide(1)).count("\n")
    lines = text.render(wide(1, name), width=1).split("\n")
    assert all(line.isprintable() and not line.lstrip().startswith("::") and "##[" not in line for line in lines)


def test_only_web_addresses_are_shown():
    assert "javascript" not in text.render(blocked(cards=[card(1, "A", url="javascript:alert(1)")]))
