"""Predicates, reach and unknowns, through the real engine."""

import pytest

from tests.policy.shop import (
    MODELS,
    NEW_AMOUNT,
    NEW_BUYER,
    NEW_COLUMN,
    NEW_GROSS,
    NEW_ROWS,
    NEW_STATUS,
    NO_BUYER,
    NO_GROSS,
    NOW,
    UNREAD_EDIT,
    change,
    config,
    edit,
    exposure,
    fact,
    inferred,
    meta,
    reach,
    review,
    rule,
    snapshot,
    truth,
)

TRUE, FALSE = {"all": []}, {"any": []}
MISSING, ERROR = meta("nope", "eq", 1), meta("team", "gt", 1)
NEW_ID = edit("orders", "  id,", "  id + 1 as id,")
NEW_CUSTOMER = edit("staging", "  customer_id,", "  customer_id + 1 as customer_id,")
UNREADABLE = edit("orders", header="# now in Python\n", language="python")

CASES = [
    (NEW_GROSS, TRUE, "true"),
    (NEW_GROSS, FALSE, "false"),
    (NEW_GROSS, {"all_": [TRUE, {"not_": {"any_": [FALSE]}}]}, "true"),
    (NEW_GROSS, {"all": [MISSING, FALSE]}, "false"),
    (NEW_GROSS, {"all": [MISSING, TRUE]}, "missing"),
    (NEW_GROSS, {"any": [MISSING, TRUE]}, "true"),
    (NEW_GROSS, {"any": [FALSE, MISSING]}, "missing"),
    (NEW_GROSS, {"any": [ERROR, MISSING]}, "error"),
    (NEW_GROSS, {"all": [MISSING, ERROR]}, "error"),
    (NEW_GROSS, {"not": MISSING}, "missing"),
    (NEW_GROSS, {"not": ERROR}, "error"),
    # change
    (NEW_GROSS, change("kind", "eq", "logic_changed"), "true"),
    (NEW_GROSS, change("semantic", "eq", "meaning_changed"), "true"),
    (NEW_GROSS, change("breaking", "is_true"), "true"),
    (NEW_GROSS, change("model", "eq", "orders"), "true"),
    (NEW_GROSS, change("column", "in", ["id"]), "false"),
    (NO_GROSS, change("kind", "matches", "rem.*"), "true"),
    (NEW_ROWS, change("semantic", "eq", "indeterminate"), "true"),
    (NEW_ROWS, change("column", "eq", "gross"), "true"),
    (NEW_ROWS, {"all": [change("column", "eq", "id"), meta("audited")]}, "false"),
    # meta: the column's, else the model's, with config.meta on top
    (NEW_GROSS, meta("critical"), "true"),
    (NEW_BUYER, meta("critical"), "false"),
    (NEW_GROSS, meta("team.name", "eq", "sales"), "true"),
    (NEW_GROSS, meta("Critical", "exists"), "false"),
    (NEW_CUSTOMER, meta("pii"), "true"),
    (NEW_ROWS, meta("audited"), "true"),
    # config
    (NEW_GROSS, config("materialized", "eq", "table"), "true"),
    (NEW_GROSS, config("grants.select", "intersects", ["bi"]), "true"),
    (NEW_AMOUNT, config("grants.select", "subset_of", ["bi"]), "true"),
    (NEW_AMOUNT, config("grants.select", "eq", []), "missing"),
    # inferred_meta
    (NEW_BUYER, inferred("pii"), "true"),
    (NEW_GROSS, inferred("pii", "is_false"), "true"),
    (NEW_ID, inferred("pii", "absent"), "missing"),
    (NEW_GROSS, inferred("critical"), "missing"),
    (edit("orders", "* 2", "* id"), inferred("pii"), "missing"),
    (edit("orders", "* 2", "* id * customer_id"), inferred("pii"), "true"),
    (NO_BUYER, inferred("pii"), "true"),
    # facts
    (NO_BUYER, fact("provable_test_break"), "true"),
    (NO_GROSS, fact("provable_test_break"), "false"),
    (NO_GROSS, fact("breaks_anything"), "true"),
    (NEW_GROSS, fact("breaks_anything"), "false"),
    (NEW_GROSS, fact("touches_exposure"), "true"),
    (UNREAD_EDIT, fact("touches_exposure"), "false"),
    (NEW_AMOUNT, fact("reaches_anything"), "true"),
    (UNREAD_EDIT, fact("reaches_anything"), "false"),
    (NEW_GROSS, fact("has_gaps"), "false"),
    (UNREADABLE, fact("has_gaps"), "true"),
    (NEW_GROSS, fact("needs_backfill"), "false"),
    # reach
    (NEW_GROSS, reach("model"), "false"),
    (NEW_AMOUNT, reach("model", min_count=2), "true"),
    (NEW_AMOUNT, reach("model", min_count=3), "false"),
    (NEW_AMOUNT, reach("model", meta("team.name", "eq", "sales")), "true"),
    (NEW_AMOUNT, reach("model", meta("team.name", "eq", "sales"), min_count=2), "missing"),
    (NEW_AMOUNT, reach("model", meta("team.name", "eq", "other"), min_count=2), "false"),
    (NEW_AMOUNT, reach("model", config("tags", "intersects", ["core"])), "true"),
    (NEW_AMOUNT, reach("model", inferred("pii")), "missing"),
    (NEW_AMOUNT, reach("model", fact("touches_exposure")), "error"),
    (NEW_AMOUNT, reach("model", change("breaking", "is_true")), "error"),
    (NEW_AMOUNT, reach("column", meta("audited")), "true"),
    (NEW_AMOUNT, reach("column", meta("critical")), "false"),
    (NEW_AMOUNT, reach("column", config("materialized", "eq", "table")), "true"),
    (NEW_CUSTOMER, reach("column", inferred("pii")), "true"),
    (edit("staging", "}}", "}} where id > 0"), reach("column", meta("audited")), "true"),
    (NEW_AMOUNT, reach("column", mechanism=["direct_passthrough"]), "true"),
    (NEW_AMOUNT, reach("column", mechanism=["derived_recompute"]), "true"),
    (NEW_AMOUNT, reach("column", mechanism=["renamed_passthrough", "rowset_filter"]), "false"),
    (NEW_CUSTOMER, reach("model", mechanism=["renamed_passthrough"]), "true"),
    (NEW_ROWS, reach("model", mechanism="rowset_filter"), "true"),
    (edit("staging", "  amount,\n"), reach("model", mechanism=["derived_recompute"]), "true"),
    (NEW_GROSS, reach("exposure", meta("source", "eq", "metabase")), "true"),
    (NEW_GROSS, reach("exposure", meta("name", "eq", "Board")), "true"),
    (NEW_GROSS, reach("exposure", meta("source", "absent")), "false"),
    (NEW_GROSS, reach("exposure", config("enabled", "absent")), "true"),
    (NEW_GROSS, reach("exposure", inferred("pii")), "missing"),
    (NEW_STATUS, reach("exposure", min_count=2), "true"),
    (NO_BUYER, reach("test", effect="breaks"), "true"),
    (NEW_GROSS, reach("test"), "false"),
    (NO_GROSS, reach("metric", meta("certified"), effect="breaks"), "true"),
    (NEW_GROSS, reach("metric", effect="breaks"), "false"),
    (NEW_BUYER, reach("metric"), "false"),
    # What unreadable SQL reaches is known, but not whether that breaks.
    (UNREADABLE, reach("exposure"), "true"),
    (UNREADABLE, reach("exposure", effect="breaks"), "missing"),
    (UNREADABLE, reach("card", effect="breaks", min_count=9), "false"),
]


@pytest.mark.parametrize(("edits", "predicate", "expected"), CASES, ids=[str(case[1]) for case in CASES])
def test_predicate(tmp_path, edits, predicate, expected):
    assert truth(tmp_path, edits, predicate) == expected


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (meta("source", "absent"), "true"),
        (meta("name", "eq", "ledger"), "true"),
        (meta("type", "eq", "application"), "true"),
        (meta("owner.name", "eq", "Finance"), "true"),
        (meta("tier", "eq", 1), "true"),
        (meta("name", "eq", "shadowed"), "false"),
    ],
)
def test_a_dbt_exposure(tmp_path, where, expected):
    exposures = exposure("paid", meta={"tier": 1, "name": "shadowed"})
    assert truth(tmp_path, NEW_AMOUNT, reach("exposure", where), exposures=exposures, metabase=None) == expected


REMOVAL, LOGIC = change("kind", "eq", "removed"), change("kind", "eq", "logic_changed")


@pytest.mark.parametrize(
    ("edits", "scope", "predicate", "expected"),
    [
        (NO_GROSS | UNREAD_EDIT, "change", {"all": [REMOVAL, LOGIC]}, "false"),
        (NO_GROSS | UNREAD_EDIT, "aggregate", {"all": [REMOVAL, LOGIC]}, "true"),
        (NO_GROSS | UNREAD_EDIT, "aggregate", {"not": REMOVAL}, "false"),
        (NEW_ROWS, "aggregate", meta("audited"), "true"),
        (NEW_GROSS, "aggregate", MISSING, "missing"),
        ({}, "aggregate", MISSING, "false"),
        ({}, "aggregate", {"not": REMOVAL}, "true"),
        ({}, "change", TRUE, "false"),
    ],
)
def test_scope(tmp_path, edits, scope, predicate, expected):
    assert truth(tmp_path, edits, predicate, scope) == expected


@pytest.mark.parametrize(("predicate", "key"), [(MISSING, "on_missing_meta"), (ERROR, "on_error")])
@pytest.mark.parametrize("in_defaults", [True, False])
@pytest.mark.parametrize(
    ("setting", "action", "decision", "skipped"),
    [
        ("fail_closed", "block", "block", 0),
        ("fail_closed", "warn", "allow", 0),
        ("fail_open", "block", "allow", 0),
        ("skip", "block", "allow", 1),
    ],
)
def test_an_unknown_is_settled_by_its_cause(tmp_path, predicate, key, in_defaults, setting, action, decision, skipped):
    defaults, own = ({key: setting}, {}) if in_defaults else ({key: "skip"}, {key: setting})
    ruling = review(tmp_path, NEW_GROSS, rule(predicate, action, **own), defaults=defaults).policy_verdict
    assert (ruling.decision, len(ruling.hits), ruling.skipped_missing_meta) == (decision, decision == "block", skipped)


@pytest.mark.parametrize("edits", [{}, NEW_GROSS | UNREAD_EDIT])
@pytest.mark.parametrize(
    ("name", "metabase"),
    [
        ("stale_snapshot", snapshot(NOW.replace(year=2025))),
        ("missing_snapshot", None),
        ("missing_snapshot", "nowhere.json"),
        ("has_gaps", "nowhere.json"),
    ],
)
def test_a_fact_about_the_report_fires_once_even_with_no_change(tmp_path, edits, name, metabase):
    assert len(review(tmp_path, edits, rule(fact(name)), metabase=metabase).policy_verdict.hits) == 1
    assert not review(tmp_path, edits, rule(fact(name))).policy_verdict.hits


def test_an_added_column_is_not_blamed_for_the_meta_it_lacked_before(tmp_path):
    tagged = {"orders": NEW_COLUMN["orders"] | {"columns": {"ordered_at": {"meta": {"pii": False}}}}}
    assert truth(tmp_path, NEW_COLUMN, meta("pii", "absent")) == "true"
    assert truth(tmp_path, tagged, meta("pii", "absent")) == "false"


def test_adding_a_missing_key_settles_an_unknown(tmp_path):
    assert truth(tmp_path, edit("orders", "* 2", "* 3", meta={"nope": 2}), MISSING) == "false"


def test_a_versioned_model_goes_by_its_bare_name(tmp_path):
    base = {"orders": MODELS["orders"] | {"version": 2}}
    assert (
        truth(tmp_path, edit("orders", "* 2", "* 3", version=2), change("model", "eq", "orders"), base=base) == "true"
    )


def test_meta_is_inherited_down_a_long_chain(tmp_path):
    chain = {f"m{n}": f"select buyer from {{{{ ref('{f'm{n - 1}' if n else 'orders'}') }}}}" for n in range(1100)}
    edits = edit("m1099", "buyer", "-buyer as buyer", models=chain)
    assert truth(tmp_path, edits, inferred("pii"), base=chain) == "true"
