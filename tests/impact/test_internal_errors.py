"""A bug of ours is not the user's SQL."""

import pytest

from dbt_reach.impact.models import Model
from tests.impact.runs import ORDERS, assess, effects

BASE = {
    "orders": f"select id, amount from {ORDERS}",
    "totals": "select sum(amount) as total from {{ ref('orders') }}",
    "states": f"select id, status from {ORDERS}",
    "open": "select status from {{ ref('states') }}",
}
EDITS = {"orders": f"select id from {ORDERS}", "states": f"select id from {ORDERS}"}


@pytest.fixture
def bug_in_orders(monkeypatch):
    compare = Model.compare
    monkeypatch.setattr(Model, "compare", lambda m, pair: {}["x"] if m.old.name == "orders" else compare(m, pair))


def test_it_leaves_a_gap_that_shuts_the_gate_and_the_rest_is_reported(tmp_path, monkeypatch, bug_in_orders):
    monkeypatch.delenv("DBT_REACH_TRACEBACK")
    report = assess(tmp_path, BASE, EDITS)
    [gap] = report.gaps
    assert (gap.kind, gap.blocks, gap.subjects, gap.changes) == ("internal_error", True, ["model.shop.orders"], [])
    assert "KeyError" in gap.message
    assert effects(report) == {"orders": "changes", "totals": "changes", "states": "changes", "open": "breaks"}


def test_it_is_fatal_when_a_traceback_is_asked_for(tmp_path, bug_in_orders):
    with pytest.raises(KeyError):
        assess(tmp_path, BASE, EDITS)
