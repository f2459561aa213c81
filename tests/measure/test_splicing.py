# ruff: noqa: E501
import pytest

from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql.splicing import read_select, rows_as_select, with_steady_rows
from dbt_reach.sql.updates import read_update

POSTGRES = dialect_of("postgres")
SPLICED = [
    ("postgres", "select 1 from marts.orders", "select 1 from X"),
    ("postgres", 'select 1 from "db"."marts"."orders" o -- orders\n;', "select 1 from X o"),
    ("postgres", "select orders.id, 'é orders' from orders", "select orders.id, 'é orders' from X orders"),
    ("postgres", 'select "marts"."orders"."id" from orders', 'select "orders"."id" from X orders'),
    ("postgres", "select marts.orders.* from marts . orders", "select orders.* from X orders"),
    ("postgres", "select row_to_json(orders) from orders", "select row_to_json(orders) from X orders"),
    ("postgres", "with orders as (select 1 from orders) select 1 from orders", "with orders as (select 1 from X) select 1 from orders"),
    ("postgres", "with a as (select 1 from orders), orders as (select 1) select 1 from a", "with a as (select 1 from X), orders as (select 1) select 1 from a"),
    ("postgres", "with recursive orders as (select 1 from orders) select 1", "with recursive orders as (select 1 from orders) select 1"),
    ("postgres", 'with "Orders" as (select 1) select 1 from orders', 'with "Orders" as (select 1) select 1 from X'),
    ("postgres", "select (with orders as (select 1) select 1 from orders) from orders", "select (with orders as (select 1) select 1 from orders) from X"),
    ("duckdb", "select c.orders.total from orders, customers c", "select c.orders.total from X orders, customers c"),
    ("duckdb", "pivot marts.orders on status using sum(amount)", "pivot X on status using sum(amount)"),
    ("bigquery", "select orders.id from `my-project.marts.orders`", "select orders.id from X `orders`"),
    ("bigquery", "select 1 from `my-project`.`marts`.`orders` as o", "select 1 from X as o"),
    ("bigquery", "select 1 from my-project.marts.orders o", "select 1 from X o"),
    ("sqlserver", "select [orders].[id] from [db].[marts].[orders]", "select [orders].[id] from X [orders]"),
    ("clickhouse", "select 1 from `marts`.`orders` where 1", "select 1 from X where 1"),
]  # fmt: skip


@pytest.mark.parametrize(("adapter", "sql", "expected"), SPLICED)
def test_only_the_table_is_replaced(adapter, sql, expected):
    select = read_select(sql, dialect_of(adapter))
    assert select.spliced({name: "X" for name in select.tables if name[-1] == "orders"}) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "select 1; select 2",
        "delete from orders",
        "select * into copy from orders",
        "select * from orders for update",
        "with gone as (delete from orders returning id) select * from gone",
        "with made as (insert into orders values (1) returning id) select * from made",
        "select 1) x; drop table orders; select (1",
    ],
)
def test_only_a_single_select_is_accepted(sql):
    with pytest.raises(Unanalysable):
        read_select(sql, POSTGRES)


def test_a_table_in_a_string_is_noticed():
    assert "orders" in read_select("select * from query_table('marts.orders')", dialect_of("duckdb")).hidden_names
    assert not read_select("select 1 from t where kind = 'orders'", POSTGRES).hidden_names


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select a, b from t order by a desc limit 5", "select a, b from t order by a desc , 1, 2 limit 5"),
        ("select a, b from t order by a -- why\noffset 2", "select a, b from t order by a -- why\n, 1, 2 offset 2"),
        ("select a, b from t limit 1048575", "select a, b from t "),
        ("select a, b from t order by a", "select a, b from t order by a"),
        ("select a, b from (select * from t limit 5) x", "select a, b from (select * from t limit 5) x"),
    ],
)
def test_a_limit_is_left_no_choice(sql, expected):
    assert with_steady_rows(sql, POSTGRES, [1, 2]) == expected


def test_a_seeds_text_stays_text():
    assert "'it''s'" in rows_as_select({"a": "text"}, [["it's"]], POSTGRES)
    assert "'a\\\\'" in rows_as_select({"a": "String"}, [["a\\"]], dialect_of("clickhouse"))


def test_an_update_keeps_its_text():
    update = read_update("\"A\" = 'x,  y', B = coalesce(a, b) = 1 or c where d in (1, 2)", POSTGRES)
    assert update == ([("A", " 'x,  y'", True), ("b", " coalesce(a, b) = 1 or c ", False)], " d in (1, 2)")


@pytest.mark.parametrize(
    "clauses",
    ["a = b from t", "a = 1 where b in (select 1)", "(a, b) = (1, 2)", "a[1] = 2", "a = default", "a = t.b", "a = 1, a = 2", "a = 1 returning a", "a = max(b)", "a", "a >= 1"],
)  # fmt: skip
def test_only_a_simple_update_is_read(clauses):
    with pytest.raises(Unanalysable):
        read_update(clauses, POSTGRES)
