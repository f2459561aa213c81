"""SQL edited in place for `orders.paid`, renamed to `amount`. Where DuckDB can run a case, it judges too."""

import re

import duckdb
import pytest

from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import Relation
from dbt_reach.sql.renaming import find_edits
from dbt_reach.sql.renaming_proof import Parent, Prover
from dbt_reach.sql.renaming_text import Uncertain, edited

TABLES = {
    "orders": ["id", "paid", "status"],
    "refunds": ["id", "paid"],
    "fees": ["id", "amount"],
    "tags": ["id", "tag"],
}


def repair(sql, dialect="duckdb", new="amount", moved_to=None, saved=()):
    def parent_of(name):
        table = "orders" if moved_to and name[-2:] == moved_to else name[-1]
        relation = Relation.opaque(table, dict.fromkeys(TABLES[table], "int") if table in TABLES else None)
        if table != "orders":
            return Parent(relation)
        return Parent(relation, {"paid": new} if new else {}, None if name[-2:] == moved_to else moved_to)

    prover = Prover(sql, dialect_of(dialect), parent_of)
    text = edited(sql, find_edits(prover, saved))
    return text, prover.prove(text)


def run(sql, paid):
    with duckdb.connect() as db:
        db.execute(f"create table orders as from (values (1, 10, 1), (2, 30, 1), (3, 20, 2)) t(id, {paid}, status)")
        db.execute("create table refunds as from (values (1, 10), (2, 5)) t(id, paid)")
        db.execute("create table fees as from (values (1, 7)) t(id, amount); create table tags as select 1 id, 2 tag")
        return [column[0] for column in db.execute(sql).description], sorted(db.fetchall(), key=repr)


REPAIRS = [
    "select <paid|amount as paid>, id from orders where <paid|amount> > 1 -- paid\n and 'paid' <> 'x'",
    "SELECT o.<PAID|AMOUNT AS paid> FROM orders o",
    'select <"paid"|"amount" as "paid"> from orders',
    "select (<paid)|amount) as paid> from orders",
    "select o.<paid|amount as paid>, r.paid as back from orders o join refunds r using (id)",
    "select sum(<paid|amount>) as paid from orders group by status having sum(<paid|amount>) > 0 order by paid",
    "select <paid|amount as paid>, count(*) from orders group by <paid|amount> order by paid",
    "select distinct <paid|amount as paid> from orders order by paid",
    "select id from orders order by <paid|amount> desc",
    "select -id as paid from orders order by paid",
    "with o as (select * from orders) select <paid|amount as paid> from o where <paid|amount> > 1",
    "with o as (select <paid|amount as paid> from orders) select paid from o where paid > 1",
    "with o as (select <paid|amount as paid> from orders), unused as (select paid from o) select 1 from o",
    "with orders as (select * from refunds) select paid from orders",
    "select paid from refunds where paid in (select <paid|amount> from orders)",
    "select id from orders where exists (select 1 from refunds where paid = orders.<paid|amount>)",
    "select id from orders where exists (select 1 from tags where tag < <paid|amount>)",
    "select <paid|amount as paid> from orders union all select paid from refunds order by paid",
    "select id, rank() over (order by <paid|amount>) as r from orders qualify <paid|amount> > 1",
    "select * exclude (<paid|amount>) from orders",
    "select o.id from orders o join refunds r <using (paid)|on o.amount = r.paid>",
    "SELECT paid FROM refunds r LEFT JOIN orders <USING (id, paid)|ON r.id = orders.id AND r.paid = orders.amount>",
    "select a.id from orders a join orders b using (<paid|amount>)",
    "select a.<paid|amount> + b.<paid|amount> as both from orders a join orders b on a.id = b.status",
    "select <paid|amount> as amount from orders",
]


def sides(case):
    """`<old|new>` marks each edit."""
    return [re.sub(r"<([^<>|]+)\|([^<>|]+)>", rf"\{n}", case) for n in (1, 2)]


@pytest.mark.parametrize("case", REPAIRS)
def test_a_repair_keeps_the_result_and_is_made_once(case):
    before, after = sides(case)
    text, returned = repair(before, saved=run(before, "paid")[0])
    assert (text, returned.renamed) == (after, {})
    assert run(after, "amount") == run(before, "paid")
    assert repair(after)[0] == after


@pytest.mark.parametrize("sql", ["select * from orders", "select * from orders where amount > 1"])
def test_a_star_gives_the_new_name(sql):
    assert repair(sql) == (sql, (["id", "paid", "status"], {"paid": "amount"}))


def test_an_output_that_is_named_after_its_text_keeps_that_name():
    before, after = sides(
        'select id, sum(<paid|amount>) + max(<paid)|amount) as "(sum(paid) + max(paid))"> from orders group by 1'
    )
    assert repair(before, saved=run(before, "paid")[0])[0] == after
    assert run(after, "amount") == run(before, "paid")


@pytest.mark.parametrize(
    ("dialect", "new", "case"),
    [
        ("postgres", "amount", "select paid from (select <paid::text|amount::text as paid> from orders) t"),
        ("postgres", "Amount", 'select 1 from orders where <paid|"Amount"> > 0'),
        ("postgres", "order", 'select 1 from orders where <paid|"order"> > 0'),
        ("snowflake", "AMOUNT", 'select <paid|amount as paid>, <"PAID"|"AMOUNT"> as b from orders'),
        ("bigquery", "net amount", "select 1 from `p.d.orders` where <paid|`net amount`> > 0"),
        ("bigquery", "amount", "select <paid|amount>.net - <paid|amount>.tax as rest from orders"),
        ("tsql", "amount", "select top 3 <[paid]|[amount] as [paid]> from orders"),
    ],
)
def test_names_are_written_as_the_warehouse_needs(dialect, new, case):
    before, after = sides(case)
    assert repair(before, dialect, new)[0] == after
    assert repair(after, dialect, new)[0] == after


@pytest.mark.parametrize(
    "sql",
    [
        "select amount from orders join fees using (id)",
        "select paid from orders join fees using (id)",
        "select * from orders join refunds using (paid)",
        "select status from orders natural join refunds",
        "select columns('^p') from orders",
        "select to_json(o) from orders o",
        "select 1 from orders where exists (select 1 from unknown where paid > 0)",
    ],
)
def test_what_is_not_certain_is_refused(sql):
    with pytest.raises(Uncertain):
        repair(sql)


@pytest.mark.parametrize(
    ("dialect", "case"),
    [
        ("duckdb", "select <orders|buys>.id, <orders|buys>.* from db.<marts.orders|sales.buys>"),
        ("duckdb", "select orders.id from <orders|sales.buys> as orders"),
        ("duckdb", "with orders as (select * from <marts.orders|sales.buys>) select orders.id from orders"),
        (
            "duckdb",
            "select 1 from <orders|sales.buys> where exists (select 1 from tags t where t.id = <orders|buys>.id)",
        ),
        ("postgres", 'select <"marts"."orders"|"sales"."buys">.id from <"marts"."orders"|"sales"."buys">'),
        ("bigquery", "select id from <`p.marts.orders`|`p.sales.buys`>"),
        ("bigquery", "select id from my-project.<marts.orders|sales.buys>"),
    ],
)
def test_a_moved_table(dialect, case):
    before, after = sides(case)
    assert repair(before, dialect, None, ("sales", "buys"))[0] == after
    assert repair(after, dialect, None, ("sales", "buys"))[0] == after
