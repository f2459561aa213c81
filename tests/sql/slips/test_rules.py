"""Each line of refused.sql is a query and, after `=>`, words of its fault. No line of accepted.sql has any."""

import pytest

from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import InternalError, Unanalysable, UnknownCall, Unparsable
from dbt_reach.sql.binder import bind
from dbt_reach.sql.parse import parse
from tests.impact.pull_request import review
from tests.impact.runs import ORDERS
from tests.sql.cases import RELATIONS, read_cases


def proofread(sql, dialect="postgres"):
    return bind(parse(sql, dialect_of(dialect)), lambda name: RELATIONS.get(name[-1]), proofread=True)


def lines(file):
    for case in read_cases(f"slips/{file}"):
        dialect, text = case.values
        yield from ((dialect, line) for line in text.splitlines())


@pytest.mark.parametrize(("dialect", "line"), list(lines("refused.sql")))
def test_a_slip_is_a_fault(dialect, line):
    sql, words = line.split(" => ")
    assert words in "; ".join(fault.message for fault in proofread(sql, dialect).faults)


@pytest.mark.parametrize(("dialect", "sql"), list(lines("accepted.sql")))
def test_valid_sql_has_no_fault(dialect, sql):
    result = proofread(sql, dialect)
    assert (result.faults, result.unknown_calls) == (set(), set())


@pytest.mark.parametrize(
    ("dialect", "call", "name", "meant"),
    [
        ("postgres", "colesce(id, 0)", "colesce", "coalesce"),
        ("postgres", "nvl(id, 0)", "nvl", "coalesce"),
        ("postgres", "jsonb_build_objct('a', id)", "jsonb_build_objct", "jsonb_build_object"),
        ("postgres", "risk_score(id)", "risk_score", None),
        ("postgres", "util.colesce(id)", "util.colesce", None),
        ("postgres", "date_trunc2('day', created_at)", "date_trunc2", None),
        ("duckdb", "uper(status)", "uper", "upper"),
        ("snowflake", "date_trnc('day', created_at)", "date_trnc", "date_trunc"),
        ("snowflake", "to_cents(amount)", "to_cents", None),
        ("bigquery", "nvl(id, 0)", "nvl", "coalesce"),
        ("bigquery", "`shop.util.cents`(amount)", "shop.util.cents", None),
        ("clickhouse", "toStartOfMont(created_at)", "tostartofmont", "tostartofmonth"),
    ],
)
def test_an_unknown_function_is_listed_with_what_was_meant(dialect, call, name, meant):
    found = proofread(f"select {call} as x from orders", dialect).unknown_calls
    assert found == {UnknownCall(tuple(name.split(".")), meant)}


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "with t (a) as (select st_area(id) from orders) select pg_catalog.md5(b::text) from t as u (b)"),
        ("duckdb", "select status.upper(), amount.round(2), quantile_cont(id, 0.5) over () from orders"),
        ("clickhouse", "select sumIf(amount, id > 1), uniqArrayState([id]) from orders"),
        ("bigquery", "select safe.parse_date('%F', status), net.host(status), hll_count.extract(id) from orders"),
        ("mysql", "select now(), nvl(id, 0) from orders"),
    ],
)
def test_a_builtin_is_known(dialect, sql):
    result = proofread(sql, dialect)
    assert (result.faults, result.unknown_calls) == (set(), set())


@pytest.mark.parametrize(
    ("sql", "line", "suggestion"),
    [
        ("select id,\n  amuont,\n  amuont + 1 as x\nfrom orders", 2, "amount"),
        ("select id,\n  zebra\nfrom orders", 2, None),
        ("select\n  ordres.amount\nfrom orders", 2, "orders"),
        ("with paid_orders as (select id from orders)\n\nselect id from paid_order", 3, "paid_orders"),
        ("select id,\n  amount,\nfrom orders", 2, None),
    ],
)
def test_a_fault_has_its_line_and_a_suggestion(sql, line, suggestion):
    assert [(fault.line, fault.suggestion) for fault in proofread(sql).faults] == [(line, suggestion)]


@pytest.mark.parametrize(
    ("sql", "place", "problem"),
    [
        ("select id\nfrom orders\nwhere id > 1\n  where id < 5", (4, 3), "`where` is not expected here"),
        ("select id,\n  'secret\nfrom orders", (2, 3), "a quote or a comment is never closed"),
        ("select id from orders where id > 1\n'secret'", (2, 1), "a string is not expected here"),
        ("select\nlower(status, 1) from orders", (2, 16), "a function has too many arguments"),
    ],
)
def test_sql_that_does_not_parse_says_where(sql, place, problem):
    with pytest.raises(Unparsable) as caught:
        proofread(sql)
    assert ((caught.value.line, caught.value.column), caught.value.problem) == (place, problem)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "select id into copy from orders"),
        ("postgres", "call refresh()"),
        ("postgres", "select 1; select 2"),
        ("postgres", "select id from orders order by id using <"),
        ("postgres", "select j.order_id from payments join refunds using (order_id) as j"),
        ("duckdb", "select 5! as x"),
        ("duckdb", "select (id + 1)! from orders"),
        ("duckdb", "pivot orders on status using sum(amount) group by id order by 1"),
        ("clickhouse", "select id from orders order by id limit 1 by status limit 10"),
    ],
)
def test_valid_sql_that_is_not_followed_is_not_called_invalid(dialect, sql):
    with pytest.raises(Unanalysable) as caught:
        proofread(sql, dialect)
    assert not isinstance(caught.value, Unparsable)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "select 1 from payments join refunds using (order_id) join (select 1) as t on true where where"),
        ("duckdb", "select id from orders where status like '!' and status !~ 'a' and id != 1 where id > 1"),
    ],
)
def test_what_only_resembles_such_sql_is_still_invalid(dialect, sql):
    with pytest.raises(Unparsable):
        proofread(sql, dialect)


def test_a_bug_of_ours_is_not_blamed_on_the_sql():
    with pytest.raises(InternalError) as caught:
        bind(parse("select id from orders", dialect_of("duckdb")), {}.__getitem__)
    assert isinstance(caught.value.__cause__, KeyError)


@pytest.mark.parametrize(
    "source", [f"(select id from {ORDERS})", f"{ORDERS}, (values (1))", f"{ORDERS}, lateral (select 1)"]
)
@pytest.mark.parametrize(("adapter", "gaps"), [("postgres", ["dbt_run"]), ("redshift", ["dbt_run"]), ("duckdb", [])])
def test_a_new_subquery_without_an_alias_warns_where_it_may_be_refused(tmp_path, source, adapter, gaps):
    report = review(tmp_path, {"m": f"select id from {ORDERS}"}, {"m": f"select id from {source}"}, adapter=adapter)
    assert [gap.kind for gap in report.gaps if "has no alias" in gap.message] == gaps
    assert report.verdict == "warn" or not gaps


def test_a_subquery_without_an_alias_that_production_has_is_fine(tmp_path):
    sql = f"select id from (select id from {ORDERS})"
    report = review(tmp_path, {"m": sql}, {"m": sql.replace("id", "id, 1 as one", 1)}, adapter="postgres")
    assert (report.verdict, report.gaps) == ("allow", [])
