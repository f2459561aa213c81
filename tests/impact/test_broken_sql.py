"""SQL that cannot run breaks, and says where."""

import pytest

from tests.impact.pull_request import card_effects, named, review
from tests.impact.runs import ORDERS, effects

GOOD = f"select\n  id,\n  amount\nfrom {ORDERS}\nwhere id > 0"
BAD = GOOD + "\nwhere amount > 0"
BASE = {"orders": GOOD, "totals": "select sum(amount) as total from {{ ref('orders') }}"}
CARDS = {"total": "select total from analytics.totals"}


def test_sql_that_stops_parsing_breaks_at_its_line(tmp_path):
    report = review(tmp_path, BASE, {"orders": "{# a\nnote #}\n" + BAD}, CARDS, tweak=drop_jinja_comment)
    cause = named(report.nodes, "orders").cause
    assert (report.verdict, report.gaps, cause.line) == ("block", [], 8)
    assert "models/orders.sql:8" in cause.message
    assert (effects(report), card_effects(report)) == ({"orders": "breaks", "totals": "changes"}, {"total": "changes"})


def drop_jinja_comment(base, catalog, head):
    node = head["nodes"]["model.shop.orders"]
    node["compiled_code"] = node["compiled_code"].replace("{# a\nnote #}", "")


@pytest.mark.parametrize("kind", ["model", "test"])
def test_new_sql_that_does_not_parse_breaks(tmp_path, kind):
    assert effects(review(tmp_path, BASE, {"fresh": {"sql": BAD, "resource_type": kind}})) == {"fresh": "breaks"}


def test_a_pragma_can_excuse_our_parser(tmp_path):
    assert review(tmp_path, BASE, {"orders": '-- lineage:allow-break reason="it runs"\n' + BAD}).verdict == "warn"


@pytest.mark.parametrize(("head", "words"), [(BAD + " + 1", "(its SQL does not parse"), (GOOD, "(in production its")])
def test_sql_that_did_not_parse_before_is_only_not_checked(tmp_path, head, words):
    report = review(tmp_path, {"orders": BAD}, {"orders": head})
    assert report.verdict == "warn" and words in report.gaps[0].message


@pytest.mark.parametrize("name", ["orders", "fresh"])
def test_an_edit_that_was_not_compiled_shuts_the_gate(tmp_path, name):
    report = review(tmp_path, BASE, {name: {"sql": "{{ run_query('select 1') }}", "compiled_code": None}})
    assert (report.verdict, report.gaps[0].blocks, report.gaps[0].subjects) == ("block", True, [f"model.shop.{name}"])


def with_call(call):
    return {"orders": f"select id, amount, {call} as extra from {ORDERS} where id > 0"}


def test_a_misspelt_function_breaks(tmp_path):
    node = named(review(tmp_path, BASE, with_call("coalese(amount, 0)")).nodes, "orders")
    assert (node.effect, node.cause.fix) == ("breaks", "Did you mean coalesce?")


def test_an_unknown_function_is_not_checked(tmp_path):
    report = review(tmp_path, BASE, with_call("risk_score(amount)"))
    assert (report.verdict, [gap.kind for gap in report.gaps], report.nodes) == ("warn", ["unknown_function"], [])


@pytest.mark.parametrize("function", ["risk_score", "coalese"])
def test_a_function_that_production_calls_is_known(tmp_path, function):
    base = BASE | {"other": f"select {function.upper()} (id) as x from {ORDERS}"}
    assert review(tmp_path, base, with_call(f"{function}(amount)")).verdict == "allow"


@pytest.mark.parametrize("source", [ORDERS, f"(select * from {ORDERS}) as o"])
def test_a_column_that_a_source_lacks_names_the_catalog_and_both_ways_out(tmp_path, source):
    cause = named(review(tmp_path, BASE, {"orders": f"select id, amount,\ncoupon from {source}"}).nodes, "orders").cause
    assert cause.message == "Column coupon is not in the source raw.orders, by a catalog that is 6 hours old."
    assert "declare it" in cause.fix and "--catalog" in cause.fix and cause.line == 2


def test_a_warehouses_refusal_is_a_break_like_any_other(tmp_path):
    edits = {"orders": GOOD.replace("amount", "amount * 2 as amount")}
    report = review(tmp_path, BASE, edits, CARDS, refused={"model.shop.totals": "is refused by the warehouse"})
    assert (effects(report)["totals"], report.cards[0].stale_behind) == ("breaks", "totals")


def incremental(condition):
    branch = f"{{% if is_incremental() %}} where {condition} {{% endif %}}"
    config = {"materialized": "incremental"}
    return {"sql": f"select id, amount from {ORDERS} o {branch}", "compiled_code": None, "config": config}


@pytest.mark.parametrize("name", ["orders", "fresh"])
@pytest.mark.parametrize(
    ("condition", "breaks"),
    [
        ("id > (select max(idd) from {{ this }})", True),
        ("id > (select max(t.idd) from {{ this }} t)", True),
        ("amount > (select max(amount) from {{ this }})", False),
        ("not exists (select 1 from {{ this }} t where t.id = customer_id)", False),
    ],
)
def test_a_column_that_its_own_table_lacks_breaks_an_incremental_model(tmp_path, name, condition, breaks):
    base = {"orders": {"sql": f"select id, amount from {ORDERS} o", "config": {"materialized": "incremental"}}}
    report = review(tmp_path, base, {name: incremental(condition)})
    assert (effects(report).get(name) == "breaks", report.gaps) == (breaks, [])
