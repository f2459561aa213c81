"""Twenty-two ways for a gate to pass or block by accident, numbered as in docs/from-parrant.md."""

import json

import msgspec
import pytest
from click.testing import CliRunner

from dbt_reach import api
from dbt_reach.cli import main
from dbt_reach.policy.load import load_policy
from tests.policy.shop import (
    ANYTHING,
    EXECUTIVE,
    MODELS,
    NEW_AMOUNT,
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
    write_policy,
    write_sides,
)
from tests.projects import artifacts, catalog_entry, write

CHANGE = '-- lineage:allow-change reason="agreed"'
BREAK = '-- lineage:allow-break reason="agreed"'


@pytest.fixture
def impact(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(variable, raising=False)

    def run(edits, *options):
        write_sides(tmp_path, edits)
        sides = ["--base-manifest", "base", "--base-catalog", "base", "--manifest", "head"]
        return CliRunner().invoke(main, ["impact", *sides, *map(str, options)], catch_exceptions=False)

    return run


def changes(report):
    return {(change.model, change.column, change.kind) for change in report.changes}


@pytest.mark.parametrize("options", [[], ["--ci"]])
def test_01_fail_on_gates_with_or_without_ci(impact, tmp_path, options):
    policy = write_policy(tmp_path, rule(ANYTHING))
    assert impact(UNREAD_EDIT, "--policy", policy, "--fail-on", "policy", *options).exit_code == 1


def test_02_fail_on_policy_needs_a_policy(impact):
    result = impact(NO_BUYER, "--fail-on", "policy")
    assert (result.exit_code, "needs a policy" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rules:", "rule:", "line 2, rule: unknown key. Did you mean `rules`?"),
        ("min_count", "min_cont", "line 7, rules[0].predicate.all[0].reach.min_cont (rule `r`): unknown key. Did you"),
        ("removed", "dropped", "line 8, rules[0].predicate.all[1].change (rule `r`): `kind` is never 'dropped'"),
    ],
)
def test_03_a_misspelt_key_or_impossible_value_is_refused(impact, tmp_path, old, new, message):
    text = """version: 1
rules:
  - id: r
    action: {type: block}
    predicate:
      all:
        - reach: {kind: model, min_count: 2, where: {all: []}}
        - change: {field: kind, op: eq, value: removed}
"""
    (tmp_path / "parrant.policy.yml").write_text(text.replace(old, new))
    result = impact(NO_BUYER)
    assert result.exit_code == 2
    assert f"parrant.policy.yml, {message}" in result.stderr


def test_03_any_other_extra_key_is_a_warning(tmp_path):
    ruling = review(tmp_path, NEW_GROSS, rule(ANYTHING, ticket="DATA-1")).policy_verdict
    assert ruling.decision == "block"
    assert "rules[0].ticket: this key means nothing here" in ruling.warnings[0]


@pytest.mark.parametrize("metabase", [snapshot(), None])
def test_04_an_exposure_has_the_mechanism_that_reached_it(tmp_path, metabase):
    options = {"metabase": metabase, "exposures": None if metabase else exposure("paid")}
    by_rows = reach("exposure", mechanism=["rowset_filter"])
    by_copy = reach("exposure", mechanism=["direct_passthrough"])
    assert truth(tmp_path, NEW_STATUS, by_rows, **options) == "true"
    assert truth(tmp_path, NEW_AMOUNT, by_copy, **options) == "true"
    assert truth(tmp_path, NEW_AMOUNT, by_rows, **options) == "false"


UNTAGGED = {"config": {}, "meta": {}, "columns": {}}
REFILED = {
    "orders": None,
    "paid": MODELS["paid"].replace("'orders'", "'sales'"),
    "not_null_orders_buyer": None,
    "sales": {"sql": NEW_GROSS["orders"]["sql"], "config": {"alias": "orders"}},
}


@pytest.mark.parametrize(
    ("edits", "predicate"),
    [
        (edit("orders", "* 2", "* 3", **UNTAGGED), meta("critical")),
        (edit("orders", "* 2", "* 3", **UNTAGGED), config("tags", "intersects", ["core"])),
        (edit("orders", "  amount * 2 as gross,\n", **UNTAGGED), meta("audited")),
        (NEW_AMOUNT | edit("orders", **UNTAGGED), reach("model", meta("critical"))),
        (NEW_AMOUNT | edit("orders", **UNTAGGED), reach("column", meta("audited"))),
        (edit("orders", "customer_id as", "-customer_id as") | edit("staging", columns={}), inferred("pii")),
        (edit("orders", "* 2", "* 3", meta={"new": True}), meta("new")),
        (dict.fromkeys(["orders", "paid", "paid_count", "not_null_orders_buyer"]), meta("audited")),
        (REFILED, meta("critical")),
    ],
)
def test_05_deleting_a_tag_evades_nothing(tmp_path, edits, predicate):
    assert truth(tmp_path, edits, predicate) == "true"


def test_05_nor_does_demoting_an_exposure(tmp_path):
    before, after = (exposure("orders", meta={"tier": tier}) for tier in ("executive", "minor"))
    assert review(tmp_path, NEW_GROSS, EXECUTIVE, exposures=before, head_exposures=after, metabase=None).failed


def test_06_a_merged_pragma_excuses_nothing(tmp_path):
    base = edit("orders", header=f"{CHANGE}\n")
    report = review(tmp_path, edit("orders", "* 2", "* 3", models=base), EXECUTIVE, base=base)
    assert (report.verdict, report.overrides) == ("block", [])
    assert "already in the base" in report.stale_overrides[0].note


def test_06_allow_change_does_not_excuse_a_broken_dashboard(tmp_path):
    report = review(tmp_path, edit("orders", "as gross", "as total", header=f"{CHANGE}\n"), EXECUTIVE, fail_on="policy")
    assert report.failed
    assert "allow-break" in report.ineffective_overrides[0].note


def test_07_a_filter_edit_survives_an_added_column(tmp_path):
    report = review(tmp_path, edit("orders", "}}", "}} where id > 0", models=NEW_COLUMN), EXECUTIVE)
    assert changes(report) == {("orders", None, "logic_changed"), ("orders", "ordered_at", "added")}
    assert report.policy_verdict.decision == "block"


@pytest.mark.parametrize("edits", [NEW_STATUS, NEW_ROWS])
def test_08_rows_reach_past_one_hop(tmp_path, edits):
    policy = rule({"all": [reach("model"), reach("card")]})
    (hit,) = review(tmp_path, edits, policy).policy_verdict.hits
    assert {"paid", "paid_count", "metabase.card.3"} <= set(hit.matched_reach)


@pytest.mark.parametrize(("old", "new"), [("'a  b'", "'a b'"), ("'a--b'", "'a--c'")])
def test_09_text_inside_a_literal_counts(tmp_path, old, new):
    assert truth(tmp_path, edit("paid", "'paid'", new), ANYTHING, base=edit("paid", "'paid'", old)) == "true"


def test_09_seed_data_counts(tmp_path):
    old, new = ({"rates": {"resource_type": "seed", "checksum": {"name": "sha256", "checksum": c}}} for c in "ab")
    base = old | {"priced": "select rate from {{ ref('rates') }}"}
    assert truth(tmp_path, new, reach("model"), base=base) == "true"


@pytest.mark.parametrize("settings", [{"alias": "sales"}, {"materialized": "ephemeral"}])
def test_10_a_vanished_table_reaches_its_cards(tmp_path, settings):
    base = {"paid_count": "select 1 as n"}
    assert truth(tmp_path, edit("paid", config=settings), reach("card", effect="breaks"), base=base) == "true"


def test_11_a_model_that_fails_is_a_provable_break(tmp_path):
    report = review(tmp_path, edit("staging", "  status,\n"), rule(fact("provable_test_break")), fail_on="tests")
    assert (report.failed, report.policy_verdict.decision) == (True, "block")


def test_11_even_with_productions_catalog_as_the_heads(tmp_path):
    manifest, catalog = artifacts(MODELS)
    columns = "id integer, amount decimal, gross decimal, buyer integer, status varchar"
    catalog["nodes"]["model.shop.orders"] = catalog_entry(columns)
    sides = write(tmp_path / "a", manifest, catalog), write(tmp_path / "b", artifacts(MODELS | NO_BUYER)[0], catalog)
    report = api.impact(*(api.load_project(side, side) for side in sides), fail_on="tests")
    assert (changes(report), report.failed) == ({("orders", "buyer", "removed")}, True)


def test_12_a_harmless_addition_is_not_breaking(tmp_path):
    report = review(tmp_path, NEW_COLUMN, EXECUTIVE, rule(change("breaking", "is_true")))
    assert (changes(report), report.verdict) == ({("orders", "ordered_at", "added")}, "allow")


def test_12_a_harmful_one_is(tmp_path):
    base = {"both": "select * from {{ ref('orders') }} union all select 1, 2, 3, 4, 'x'"}
    predicate = {"all": [change("kind", "eq", "added"), change("breaking", "is_true")]}
    assert truth(tmp_path, NEW_COLUMN, predicate, base=base) == "true"


def test_13_only_what_changed_is_a_change(tmp_path):
    assert changes(review(tmp_path, NO_GROSS)) == {("orders", "gross", "removed")}
    old, new = ({"copy": f"select {alias}.id from {{{{ ref('orders') }}}} as {alias}"} for alias in "ab")
    assert changes(review(tmp_path, new, base=old)) == set()


def test_14_an_aggregate_rule_is_lowered_when_all_its_changes_are_excused(tmp_path):
    policy = rule(fact("provable_test_break"), scope="aggregate")
    excused = edit("orders", models=NO_BUYER, header=f"{BREAK}\n")
    assert review(tmp_path, excused | UNREAD_EDIT, policy).policy_verdict.decision == "warn"
    assert review(tmp_path, excused | edit("paid_count", "*", "nope"), policy).policy_verdict.decision == "block"


def test_15_min_count_counts_distinct_objects(tmp_path):
    base = {"paid": "select id from {{ ref('orders') }}"}
    both = ["direct_passthrough", "derived_recompute"]
    assert truth(tmp_path, NEW_AMOUNT, reach("column", mechanism=both, min_count=2), base=base) == "true"
    assert truth(tmp_path, NEW_AMOUNT, reach("model", mechanism=both, min_count=2), base=base) == "false"


@pytest.mark.parametrize("predicate", [inferred("pii"), meta("tier", "eq", "gold")])
@pytest.mark.parametrize(
    ("action", "decision", "said"), [("block", "block", "fired"), ("warn", "allow", "did not fire")]
)
def test_16_a_rule_settled_by_a_missing_key_says_so(tmp_path, predicate, action, decision, said):
    ruling = review(tmp_path, UNREAD_EDIT, rule(predicate, action)).policy_verdict
    assert ruling.decision == decision
    assert f"Rule r {said} once because a key is missing" in ruling.warnings[0]


def test_17_the_text_false_is_true_with_a_warning(tmp_path):
    ruling = review(tmp_path, edit("orders", "* 2", "* 3", meta={"x": "false"}), rule(meta("x"))).policy_verdict
    assert (ruling.decision, "counts as true" in ruling.warnings[0]) == ("block", True)


def test_17_indeterminate_matches_a_removal_with_a_warning(tmp_path):
    ruling = review(tmp_path, NO_GROSS, rule(change("semantic", "eq", "indeterminate"))).policy_verdict
    assert (ruling.decision, "also matches removals" in ruling.warnings[0]) == ("block", True)


def test_18_a_bad_regex_is_refused_at_load(tmp_path):
    with pytest.raises(api.ReachError, match=r"line \d+, .*\(rule `r`\): not a regular expression"):
        load_policy(write_policy(tmp_path, rule(meta("a", "matches", "("))))


def test_19_there_is_one_verdict(impact, tmp_path):
    policy = write_policy(tmp_path, rule(ANYTHING))
    markdown = impact(UNREAD_EDIT, "--policy", policy, "--format", "markdown").stdout.lower()
    assert "block" in next(line for line in markdown.splitlines() if line.startswith("#"))
    assert "allow" not in markdown.replace("lineage:allow-", "")
    assert json.loads(impact(UNREAD_EDIT, "--policy", policy, "--format", "json").stdout)["verdict"] == "block"


@pytest.mark.parametrize(
    ("edits", "predicate", "expected"),
    [
        (NO_GROSS, reach("exposure", effect="breaks"), "true"),
        (NEW_GROSS, reach("exposure", effect="breaks"), "false"),
        (NEW_GROSS, reach("exposure", effect=["changes"], precision="column"), "true"),
        (NEW_GROSS, reach("exposure", precision=["table"]), "false"),
        (NEW_GROSS, reach("card", meta("name", "eq", "Card 1")), "true"),
        (NEW_GROSS, reach("card", min_count=3), "false"),
        (
            NEW_GROSS,
            reach("exposure", {"all": [meta("type", "eq", "dashboard"), meta("precision", "eq", "column")]}),
            "true",
        ),
        (NEW_GROSS, fact("stale_snapshot"), "true"),
    ],
)
def test_20_rules_see_effect_precision_cards_and_age(tmp_path, edits, predicate, expected):
    assert truth(tmp_path, edits, predicate, metabase=snapshot(NOW.replace(year=2025))) == expected


def test_21_a_pragma_after_code_applies_to_that_line(tmp_path):
    report = review(tmp_path, edit("orders", "* 2 as gross,", f"* 3 as gross, {CHANGE}"))
    assert (report.verdict, [override.column for override in report.overrides]) == ("allow", ["gross"])


def test_22_a_missing_snapshot_is_said(impact, tmp_path):
    assert "No dashboard was checked" in impact(NEW_GROSS, "--metabase", "nowhere.json").stdout
    assert impact(NEW_GROSS, "--metabase", "nowhere.json", "--fail-on", "warn").exit_code == 1
    (tmp_path / "bi.json").write_bytes(msgspec.json.encode(snapshot()))
    assert "No dashboard was checked" not in impact(NEW_GROSS, "--metabase", "bi.json").stdout
