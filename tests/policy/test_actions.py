import pytest

from dbt_reach.result.verdict import Notification
from tests.policy.shop import (
    ANYTHING,
    EXECUTIVE,
    NEW_AMOUNT,
    NEW_GROSS,
    NEW_ROWS,
    NEW_STATUS,
    NO_GROSS,
    UNREAD_EDIT,
    change,
    exposure,
    meta,
    reach,
    review,
    rule,
)


@pytest.mark.parametrize(
    ("actions", "decision"),
    [
        ([[]], "allow"),
        (["notify"], "allow"),
        (["warn"], "warn"),
        (["block", "warn"], "block"),
        (["warn", "block"], "block"),
    ],
)
def test_the_worst_hit_decides(tmp_path, actions, decision):
    ruling = review(tmp_path, NEW_GROSS, *(rule(ANYTHING, action) for action in actions)).policy_verdict
    assert (ruling.decision, ruling.evaluated_rules, ruling.fired_rules) == (decision, len(actions), len(actions))


def test_a_hit_names_its_rule_its_change_and_what_matched(tmp_path):
    (hit,) = review(tmp_path, NEW_STATUS, EXECUTIVE | {"description": "Why."}).policy_verdict.hits
    assert (hit.rule_id, hit.description, hit.actions) == ("r", "Why.", ["block"])
    assert (hit.change_model, hit.change_column, hit.matched_reach) == ("staging", "status", ["metabase.dashboard.55"])


def test_an_aggregate_hit_names_the_changes_that_matched(tmp_path):
    report = review(tmp_path, NO_GROSS | UNREAD_EDIT, rule(change("kind", "eq", "removed"), scope="aggregate"))
    (hit,) = report.policy_verdict.hits
    assert [report.changes[index].column for index in hit.changes] == ["gross"]


@pytest.mark.parametrize(
    ("predicate", "columns"),
    [(meta("audited"), ["gross"]), (meta("critical"), ["gross", "id", "amount", "status"]), (meta("owner"), [])],
)
def test_a_change_of_rows_is_one_hit_that_lists_its_columns(tmp_path, predicate, columns):
    (hit,) = review(tmp_path, NEW_ROWS, rule(predicate)).policy_verdict.hits
    assert (hit.change_column, hit.matched_columns) == (None, columns)


def test_a_hit_lists_a_hundred_names_and_counts_them_all(tmp_path):
    readers = {f"m{n}": "select gross from {{ ref('orders') }}" for n in range(120)}
    notify = {"type": "notify", "message": "{reach.count}"}
    ruling = review(tmp_path, NEW_GROSS, rule(reach("model"), notify), base=readers).policy_verdict
    assert (len(ruling.hits[0].matched_reach), ruling.notifications[0].message) == (100, "120")


@pytest.mark.parametrize(("type", "field"), [("add-to-build-set", "build_set"), ("add-to-test-set", "test_set")])
@pytest.mark.parametrize(
    ("edits", "keys", "scope", "expected"),
    [
        (NEW_STATUS, {}, "change", ["orders", "paid", "paid_count"]),
        (NEW_STATUS, {"include": "subject"}, "change", ["staging"]),
        (NEW_STATUS, {"include": "both", "mechanism": ["direct_passthrough"]}, "change", ["orders", "staging"]),
        (NEW_STATUS, {"include": "both"}, "aggregate", []),
        ({"paid_count": None}, {"include": "both"}, "change", []),
    ],
)
def test_model_sets(tmp_path, type, field, edits, keys, scope, expected):
    predicate = {"any": [reach("model", meta("critical")), ANYTHING]}
    ruling = review(tmp_path, edits, rule(predicate, {"type": type, **keys}, scope=scope)).policy_verdict
    assert getattr(ruling, field) == expected


@pytest.mark.parametrize(
    ("edits", "scope", "message", "expected"),
    [
        (NEW_AMOUNT, "change", "{rule.id}: {change.model}.{change.column}", "r: staging.amount"),
        (NEW_AMOUNT, "change", "{change.kind}, {change.detail}", "logic_changed, is computed differently"),
        (NEW_AMOUNT, "change", "{reach.count}: {reach.names}", "3: Board, ledger and orders"),
        (NEW_AMOUNT, "change", "{reach.owners}", "cfo@example.com, Finance and ana"),
        (NEW_AMOUNT, "change", "{other} {reach.x} {", "{other} {reach.x} {"),
        (NEW_AMOUNT, "aggregate", "{change.model}|{change.column}|{reach.count}", "||3"),
        (NEW_ROWS, "change", "{change.model}.{change.column}", "orders.*"),
    ],
)
def test_placeholders(tmp_path, edits, scope, message, expected):
    predicate = {"any": [reach("exposure"), reach("exposure"), reach("model", meta("critical"))]}
    notify = {"type": "notify", "channel": "slack", "target": "#data", "message": message}
    report = review(tmp_path, edits, rule(predicate, [notify, notify], scope=scope), exposures=exposure("paid"))
    assert report.policy_verdict.notifications == [Notification("slack", "#data", expected)]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (NEW_GROSS, [("builtin:on_meaning_changed", "block")]),
        (NEW_ROWS, [("builtin:on_indeterminate", "warn")]),
        (NO_GROSS, []),
    ],
)
def test_defaults_judge_changes_of_logic(tmp_path, edits, expected):
    ruling = review(
        tmp_path, edits, defaults={"on_meaning_changed": "block", "on_indeterminate": "warn"}
    ).policy_verdict
    assert [(hit.rule_id, hit.decision) for hit in ruling.hits] == expected
