"""Names that look like columns and are not, and tables that are read without standing in FROM."""

import pytest

from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import ROWS, FaultKind, Relation, Unanalysable
from dbt_reach.sql.binder import bind
from dbt_reach.sql.masking import mask
from dbt_reach.sql.parse import parse, table_names
from dbt_reach.sql.scripts import declared_names
from tests.sql.cases import RELATIONS, bound

INDIRECT = [
    ("clickhouse", "select dictGet('shop.customers', 'name', customer_id) as x from orders", "name"),
    ("clickhouse", "select dictGetOrDefault(customers, 'name', customer_id, 'none') as x from orders", "name"),
    ("postgres", "select * from crosstab('select id, country, name from customers') as t (a int, b text)", "name"),
    ("postgres", "select * from crosstab($$select id, 'a', name from customers$$) as t (a int, b text)", "name"),
    ("duckdb", "select name from query('select * from customers')", "name"),
    ("bigquery", "declare n string default (select max(name) from customers); select n from orders", "name"),
    ("bigquery", "declare a, n string; set n = (select max(name) from customers); select n, a from orders", "name"),
    ("tsql", "declare @n varchar(9) = (select max(name) from customers); select @n as x from orders", "name"),
]


@pytest.mark.parametrize(("dialect", "sql", "column"), INDIRECT)
def test_a_table_outside_from_is_read(dialect, sql, column):
    result = bound(sql, dialect)
    assert not result.faults
    assert {("customers", column), ("customers", ROWS)} <= result.reads.required
    types = {name: type for name, type in RELATIONS["customers"].types.items() if name != column}
    without = bound(sql, dialect, RELATIONS | {"customers": Relation.opaque("customers", types)})
    assert [(fault.kind, fault.subject) for fault in without.faults] == [(FaultKind.COLUMN, column)]


@pytest.mark.parametrize(("dialect", "sql", "column"), [case for case in INDIRECT if "OrDefault" not in case[1]])
def test_it_is_still_read_once_masked_or_unparsed(dialect, sql, column):
    masked = mask(sql, dialect_of(dialect))
    assert ("customers", column) in bound(masked, dialect).reads.required
    assert "customers" in [name[-1] for name in table_names(masked, dialect_of(dialect))]


def test_a_table_after_in_is_read_when_the_columns_beside_it_are_not_known():
    relations = RELATIONS | {"sales": Relation.opaque("sales", None)}
    assert ("staff", ROWS) in bound("select id from sales where id in shop.staff", "clickhouse", relations).reads.rows


def test_values_beside_those_names_are_masked():
    sql = "select dictGet('d', 'a', 'secret'), dictHas('d', 'secret')"
    assert "secret" not in mask(sql, dialect_of("clickhouse"))
    assert "secret" not in mask("select * from crosstab($$select 'secret' -- secret\n$$)", dialect_of("postgres"))


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "select * from crosstab('select * from ' || 'orders') as t (a int)"),
        ("postgres", "set search_path = other; select id from orders"),
        ("bigquery", "set @@dataset_id = 'other'; select id from orders"),
        ("bigquery", "create temp table orders as select 1 as id; select id from orders"),
        ("clickhouse", "select * from merge(shop, '^orders')"),
    ],
)
def test_what_could_read_anything_is_not_followed(dialect, sql):
    with pytest.raises(Unanalysable):
        bound(sql, dialect)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("duckdb", "select * from read_csv_auto('rates.csv', header = true)"),
        ("duckdb", "select * from read_csv('rates.csv', sep := ',', columns = {'a': 'int'})"),
        ("duckdb", "select * from read_parquet('rates/*.parquet', union_by_name = true)"),
        ("duckdb", "select round(x := amount) from orders"),
        ("postgres", "select make_interval(days => id), my_function(rate := amount) from orders"),
        ("snowflake", "select f.value from events, lateral flatten(input => tags, outer => true) f"),
        ("databricks", "select * from read_files('rates', format => 'csv')"),
        ("clickhouse", "select * from url('https://example.com/rates', CSVWithNames)"),
        ("clickhouse", "select * from s3(bucket, format = 'CSV')"),
    ],
)
def test_a_named_argument_is_no_column(dialect, sql):
    assert not bound(sql, dialect).faults


def test_a_column_of_an_unknown_table_is_not_ambiguous_for_the_tables_outside_its_subquery():
    sql = "select o.amount from orders o join customers c on c.id = customer_id where o.id > (select max(id) from this)"
    result = bound(sql, "postgres", RELATIONS | {"this": Relation.opaque("this", None)})
    assert not result.faults
    assert ("this", "id") in result.reads.rows


def test_a_dropped_column_under_an_aggregate_in_a_subquery_is_a_fault():
    (fault,) = bound("select (select sum(o.gone) from orders o) as x").faults
    assert fault.subject == "gone"


def test_a_header_declares_variables_and_functions():
    dialect = dialect_of("bigquery")
    header = """DECLARE Cutoff, since timestamp default timestamp '2020-01-01';
        create temp function cents(x numeric) returns int64 language js as "return x * 100;";"""
    variables, functions = declared_names(header, dialect)
    assert (variables, functions) == ({"cutoff", "since"}, {"cents"})
    parsed = parse("select id from orders where created_at > cutoff", dialect)
    assert bind(parsed, lambda name: RELATIONS["orders"]).faults
    assert not bind(parsed, lambda name: RELATIONS["orders"], variables=variables).faults


def test_a_wildcard_keeps_its_star():
    sql = "select 1 from `shop.sales_*` join shop.costs_* on true"
    assert table_names(sql, dialect_of("bigquery")) == [("shop", "sales_*"), ("shop", "costs_*")]


def test_postgres_cuts_names_to_63_bytes():
    long = "é" * 31 + "a"
    assert list(bound(f"select id as {long}bc from orders", "postgres").relation.columns) == [long]
    assert not bound(f'select "{long}" from (select id as {long}bc from orders) t', "postgres").faults
    (fault,) = bound(f"select id as {long}b, amount as {long}c from orders", "postgres").faults
    assert fault.kind is FaultKind.DUPLICATE
    assert not bound(f"select id as {long}b, amount as {long}c from orders", "duckdb").faults


@pytest.mark.parametrize(
    ("join", "repeats"),
    [
        ("left join payments p on p.order_id = o.id", {"p"}),
        ("join payments on order_id = o.id", {"payments"}),
        ("cross join refunds r", {"r"}),
        ("left join (select order_id, sum(paid) as paid from payments group by 1) p on p.order_id = o.id", set()),
        ("join (select distinct id from orders) p using (id)", set()),
        ("left join (select distinct order_id from payments) p on p.order_id is not distinct from o.id", {"p"}),
        ("cross join (select max(paid) as most from payments) p", set()),
        ("semi join payments p on p.order_id = o.id", set()),
    ],
)
def test_joins_that_may_repeat_rows_are_named(join, repeats):
    assert bound(f"select o.amount from orders o {join}").repeating_joins() == repeats
