"""What a measurement does to the verdict."""

import pytest

from dbt_reach import api
from dbt_reach.policy.gate import judge
from dbt_reach.policy.load import load_policy
from dbt_reach.policy.starter import STARTER
from dbt_reach.result.measured import ColumnMove, Measured, Outcome
from dbt_reach.result.reading import affected
from dbt_reach.result.report import Gap
from tests.policy.shop import NEW_GROSS, NO_GROSS, key_test, reach, review, rule, write_policy, write_sides

SAME = Measured(outcome=Outcome.SAME)
BIG_MOVE = rule(reach("card", key_test("measured")("move", "gt", 1)))


def moved(share):
    return Measured(outcome=Outcome.DIFFERS, rows_before=5, rows_after=5, columns=[ColumnMove(name="x", move=share)])


def verdict(folder, first_card, policy=None, edits=NEW_GROSS, gaps=()):
    """Everything else is measured the same."""
    report = review(folder, edits)
    for item in affected(report):
        item.measured = SAME
    report.cards[0].measured = first_card
    report.gaps += gaps
    base, head = (api.load_project(side, side) for side in write_sides(folder, edits))
    return judge(report, base, head, policy and load_policy(policy)).verdict


def test_a_warning_falls_only_when_everything_is_the_same(tmp_path):
    assert verdict(tmp_path, SAME) == "allow"
    for doubt in (None, moved(0.001), Measured(outcome=Outcome.EMPTY), Measured(outcome=Outcome.NOT_MEASURED)):
        assert verdict(tmp_path, doubt) == "warn"


def test_what_is_measured_to_fail_blocks(tmp_path):
    assert verdict(tmp_path, Measured(outcome=Outcome.FAILS)) == "block"


def test_a_break_or_a_gap_is_never_lowered(tmp_path):
    assert verdict(tmp_path, SAME, edits=NO_GROSS) == "block"
    assert verdict(tmp_path, SAME, gaps=[Gap("blind_spot", "Some cards are hidden.")]) == "warn"


def test_the_starter_policy_accepts_what_was_measured_the_same(tmp_path):
    (tmp_path / "starter.yml").write_text(STARTER)
    assert verdict(tmp_path, SAME, tmp_path / "starter.yml") == "allow"


@pytest.mark.parametrize(
    ("measured", "expected"), [(moved(-0.081), "block"), (moved(0.005), "warn"), (SAME, "allow"), (None, "block")]
)
def test_a_rule_on_the_size_of_a_move(tmp_path, measured, expected):
    assert verdict(tmp_path, measured, write_policy(tmp_path, BIG_MOVE)) == expected
