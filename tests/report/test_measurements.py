import pytest

from dbt_reach.report import markdown, measurements, text
from dbt_reach.result.measured import ColumnMove, Measured, Outcome
from tests.report.reports import CHANGES, card, measured_report


def test_the_largest_moves_come_first():
    shown = text.render(measured_report())
    assert shown.splitlines()[0] == (
        "WARN: 1 test breaks; 1 dashboard and 3 cards change; 15 cards are the same on today's data."
    )
    assert "Revenue by month moves most (12 of 24 rows differ; revenue -8.1%)" in shown.splitlines()[2]
    assert shown.partition("\n\n")[2] == (
        """\
Measured on today's data
  test unique_orders_order_id  will fail: 0 rows -> 210
  Revenue by month             12 of 24 rows differ; revenue -8.1%  https://bi.test/question/2
  Orders per channel           rows -0.5%  https://bi.test/question/1
  15 cards are the same on today's data
  dashboard Sales              1 card differs  https://bi.test/dashboard/7

What changes
  May return other rows.
    card Pick a region (on no dashboard; not measured: it needs a value)  https://bi.test/question/3
"""
    )


def test_the_comment_shows_them_outside_folds():
    assert "— 12 of 24 rows differ; revenue -8.1%" in markdown.render(measured_report()).partition("<details>")[0]


@pytest.mark.parametrize(
    ("fields", "figure"),
    [
        ({"rows_before": 0, "rows_after": 5}, "0 rows -> 5"),
        ({"rows_before": 100_000, "rows_after": 99_999}, "rows down under 0.1%"),
        (
            {"rows_before": 4, "rows_after": 4, "rows_differing": 1, "columns": [ColumnMove(name="tier")]},
            "1 of 4 rows differs; in tier",
        ),
        ({"columns": [ColumnMove(name="tax", from_zero=True)]}, "tax from zero"),
        (
            {"columns": [ColumnMove(name="tax", move=1.5, total_before=1000, total_after=2500)]},
            "tax +150.0% (1,000 -> 2,500)",
        ),
        ({"reason": "it loses `tax`", "full_refresh": True}, "it loses `tax` (after a full refresh)"),
        ({"outcome": Outcome.EMPTY}, "returns no rows on either side, which shows nothing"),
    ],
)
def test_a_figure(fields, figure):
    measured = Measured(**{"outcome": Outcome.DIFFERS} | fields)
    assert measurements.figure(card(1, "A", CHANGES, measured=measured)) == figure
