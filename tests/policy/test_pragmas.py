import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbt_reach.policy.pragmas import find_pragmas
from tests.policy.shop import ANYTHING, NEW_AMOUNT, ORDERS, edit, review, rule

CHANGE = '-- lineage:allow-change reason="agreed"'
BREAK = "-- lineage:allow-break reason='agreed'"


@pytest.mark.parametrize(
    ("sql", "column"),
    [
        (f"{CHANGE}\nselect a from t", None),
        (f"-- select is a word\nwith x as (\n{CHANGE}\nselect a from t) select 1", None),
        ("--LINEAGE:Allow-Change REASON='agreed'\r\nSELECT a FROM t", None),
        (f"{CHANGE} column=Amount\nselect a from t", "amount"),
        (f'{CHANGE} column="Net Amount"\nselect a from t', "net amount"),
        (f"select\n{CHANGE}\n\n-- more\n  cast(a as int) as B,\n c from t", "b"),
        (f"select\n{CHANGE}\n  t.a, -- as c\n c from t", "a"),
        (f'select a\n{CHANGE}\n, 1 as "Größe" from t as u', "größe"),
        (f"select a, {CHANGE}\n b from t", "a"),
        (f"select extract(day from d) as a from t as u {CHANGE}", "a"),
        (f"select 'it''s', 'C:\\', 'it\\'s',\n{CHANGE}\nb from t", "b"),
        (f"with __dbt__cte__e as (\n{BREAK}\nselect (1)\n) {CHANGE}\nselect a from t", None),
    ],
)
def test_target(sql, column):
    (pragma,), problems = find_pragmas(sql)
    assert (pragma[:3], problems) == (("allow-change", column, "agreed"), [])


def test_the_example_in_the_manual():
    (sql,) = re.findall(r"```sql\n(.*?)```", (Path(__file__).parents[2] / "docs/policy.md").read_text(), re.DOTALL)
    assert [pragma[:2] for pragma in find_pragmas(sql)[0]] == [("allow-break", "legacy_id"), ("allow-change", "total")]


def test_a_reason_may_hold_anything():
    reason = "select column=x -- it's 'fine'"
    (pragma,), _ = find_pragmas(f'-- lineage:allow-break reason="{reason}"\nselect a')
    assert pragma[:3] == ("allow-break", None, reason)


@pytest.mark.parametrize(
    "sql", [f"select '\n{CHANGE}\n' as a", f"/* {CHANGE} */ select a", "-- see lineage:x\nselect a"]
)
def test_not_a_pragma(sql):
    assert find_pragmas(sql) == ([], [])


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        ("-- lineage:allow-change\nselect a", "needs reason"),
        ('-- lineage:allow-change reason="  "\nselect a', "needs reason"),
        ("-- lineage:allow-change reason=agreed\nselect a", "needs reason"),
        ('-- lineage:allow-change reason="agreed\nselect a', "needs reason"),
        ('-- lineage:allow-all reason="x"\nselect a', "the verb must be"),
        (f"{CHANGE} colum=a\nselect a", "`colum` is not"),
        (f"{CHANGE} column=\nselect a", "names no column"),
        (f"select a\n{CHANGE}", "names no column"),
    ],
)
def test_ignored_with_a_warning(sql, problem):
    pragmas, (warning,) = find_pragmas(sql)
    assert not pragmas
    assert problem in warning


PIECES = [CHANGE, BREAK, "-- lineage:", "column=", "reason=", "select", "from", "as", "__dbt__cte__x", "/*", "*/", "$$"]
SQL = st.lists(
    st.sampled_from([*PIECES, *"\n\r\"'`()\\, "]) | st.text("ab=-_1é\u2028\x00", max_size=3), max_size=30
).map("".join)


@settings(max_examples=200, deadline=None, database=None, derandomize=True)
@given(SQL)
def test_any_text_gives_only_sound_pragmas(sql):
    pragmas, warnings = find_pragmas(sql)
    assert len(pragmas) + len(warnings) <= sql.lower().count("lineage:")
    for pragma in pragmas:
        assert pragma.verb in ("allow-change", "allow-break")
        assert pragma.reason.strip() and pragma.reason in sql
        assert pragma.column != ""


NEW_GROSS, NO_GROSS, NO_BUYER = ("* 2", "* 3"), ("  amount * 2 as gross,\n", ""), ("  customer_id as buyer,\n", "")


@pytest.mark.parametrize(
    ("replacement", "header", "verdict", "outcome"),
    [
        (NEW_GROSS, CHANGE, "allow", "overrides"),
        (NEW_GROSS, f"{CHANGE} column=gross", "allow", "overrides"),
        (NEW_GROSS, f"{CHANGE} column=id", "warn", "stale_overrides"),
        (NEW_GROSS, BREAK, "warn", "ineffective_overrides"),
        (("", ""), CHANGE, "allow", "stale_overrides"),
        (NO_GROSS, CHANGE, "block", "ineffective_overrides"),
        (NO_GROSS, f"{BREAK} column=gross", "warn", "overrides"),
        (("as gross", "as total"), f"{BREAK} column=gross", "warn", "overrides"),
        (("* 2 as gross,\n  customer_id as buyer", "* 3 as gross"), f"{CHANGE} column=gross", "block", "overrides"),
        (("}}", "}} where id > 0"), f"{CHANGE} column=gross", "warn", "stale_overrides"),
    ],
)
def test_without_a_policy(tmp_path, replacement, header, verdict, outcome):
    report = review(tmp_path, edit("orders", *replacement, header=f"{header}\n"))
    listed = [key for key in ("overrides", "ineffective_overrides", "stale_overrides") if getattr(report, key)]
    assert (report.verdict, listed) == (verdict, [outcome])


@pytest.mark.parametrize(
    ("replacement", "header", "action", "decision"),
    [
        (NEW_GROSS, CHANGE, "block", "allow"),
        (NEW_GROSS, CHANGE, "warn", "allow"),
        (NEW_GROSS, BREAK, "block", "warn"),
        (NEW_GROSS, BREAK, "warn", "warn"),
        (NEW_GROSS, f"{BREAK}\n{CHANGE}", "block", "warn"),
        (NEW_GROSS, f"{CHANGE}\n{BREAK}", "block", "warn"),
        (NO_BUYER, CHANGE, "block", "block"),
        (NO_BUYER, BREAK, "block", "warn"),
    ],
)
@pytest.mark.parametrize("scope", ["change", "aggregate"])
def test_on_a_hit(tmp_path, replacement, header, action, decision, scope):
    predicate = {"change": {"field": "breaking", "op": "is_true"}}
    policy = rule(predicate, [{"type": action}, {"type": "notify"}], scope=scope)
    ruling = review(tmp_path, edit("orders", *replacement, header=f"{header}\n"), policy).policy_verdict
    (hit,) = ruling.hits
    lowered = (True, action, "agreed") if decision != action else (False, None, None)
    assert (hit.decision, hit.overridden, hit.original_decision, hit.override_reason) == (decision, *lowered)
    assert len(ruling.notifications) == 1


def test_on_a_default_hit(tmp_path):
    report = review(
        tmp_path, edit("orders", *NEW_GROSS, header=f"{CHANGE}\n"), defaults={"on_meaning_changed": "block"}
    )
    assert [(hit.decision, hit.original_decision) for hit in report.policy_verdict.hits] == [("allow", "block")]


def test_allow_break_passes_the_tests_level_unless_pragmas_are_off(tmp_path):
    edits = edit("orders", *NO_BUYER, header=f"{BREAK}\n")
    assert not review(tmp_path, edits, fail_on="tests").failed
    report = review(tmp_path, edits, fail_on="tests", overrides=False)
    assert (report.failed, report.overrides) == (True, [])


def test_a_pragma_does_not_cover_another_edit_that_arrives_with_it(tmp_path):
    assert review(tmp_path, edit("orders", *NEW_GROSS, header=f"{CHANGE}\n") | NEW_AMOUNT).verdict == "warn"


def test_a_pragma_covers_what_follows_from_its_change(tmp_path):
    base = {"copy": "select * from {{ ref('orders') }}", "copy_again": "select * from {{ ref('copy') }}"}
    report = review(tmp_path, edit("orders", *NO_GROSS, header=f"{BREAK}\n"), rule(ANYTHING), base=base)
    assert {hit.change_model: hit.decision for hit in report.policy_verdict.hits} == dict.fromkeys(
        ["orders", *base], "warn"
    )
    assert report.verdict == "warn"


def test_an_old_pragma_that_an_edit_moves_is_still_old(tmp_path):
    base = edit("orders", "  amount,\n", f"  {CHANGE}\n  amount,\n")
    edits = edit("orders", f"  {CHANGE}\n  amount,\n  amount * 2", f"  amount,\n  {CHANGE}\n  amount * 3", models=base)
    report = review(tmp_path, edits, base=base)
    assert (report.verdict, len(report.stale_overrides)) == ("warn", 1)


def test_an_old_pragma_is_still_old_in_a_renamed_file(tmp_path):
    base = {"copy": f"{CHANGE}\n{ORDERS}"}
    edits = {"copy": None, "copy2": {"sql": base["copy"].replace(*NEW_GROSS), "config": {"alias": "copy"}}}
    assert review(tmp_path, edits, rule(ANYTHING), base=base).verdict == "block"


def test_a_faulty_pragma_is_reported_with_its_model(tmp_path):
    (warning,) = review(tmp_path, edit("orders", *NEW_GROSS, header="-- lineage:allow-change\n")).override_warnings
    assert warning.startswith("orders: `-- lineage:allow-change` is ignored")
