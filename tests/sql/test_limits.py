import gc

import pytest

from dbt_reach.core.graph import Relation, Unanalysable
from dbt_reach.sql.nesting import MAX_NESTING
from dbt_reach.sql.parse import parse
from tests.sql.cases import bound

WIDTH = 2000
COLUMNS = [f"c{number}" for number in range(WIDTH)]
WIDE = {"t": Relation.opaque("t", dict.fromkeys(COLUMNS, "int"))}


def each(template, count, separator=" "):
    return separator.join(template.format(n=n, next=n + 1, c=COLUMNS[n % WIDTH]) for n in range(count))


def chained(step, count=1000):
    return (
        f"with s0 as (select c0 from t), {each('s{next} as (' + step + ')', count, ', ')} select c0 as x from s{count}"
    )


LARGE = {
    "columns": (f"select {each('{c} + 1 as a{n}', WIDTH, ', ')}, c1 as x from t group by all", 1),
    "chained filters": (chained("select * from s{n} where c0 = {n}"), 1),
    "chained joins": (chained("select s.c0 from s{n} s join (select distinct c1 from t) u on c1 = s.c0", 600), 1),
    "union": (each("select {c} as x from t", 500, " union all "), 500),
    "joins": (f"select t0.c0 as x from t t0 {each('left join t t{next} on t{next}.c0 = t{n}.c1', 300)}", 1),
    "inner joins": (f"select t0.c0 as x from t t0 {each('join t t{next} on t{next}.c0 = t{n}.c1', 300)}", 1),
    "sum": (f"select {each('{c} - 1', WIDTH, ' + ')} as x from t", WIDTH),
    "concatenation": (f"select {each('coalesce({c}::text, null)', WIDTH, ' || ')} as x from t", WIDTH),
    "disjunction": (f"select {each('not {c} = 1', WIDTH, ' or ')} as x from t", WIDTH),
    "case": (f"select case {each('when c0 = {n} then {c}', 5000)} end as x from t", WIDTH),
    "lateral aliases": (f"select c0 as a0, {each('a{n} + 1 as a{next}', WIDTH, ', ')}, a{WIDTH} as x from t", 1),
}
DEEP = 10_000
NESTED = {
    "brackets": "(" * DEEP + "1" + ")" * DEEP,
    "brackets with a column named end": "(t.end + " * DEEP + "1" + ")" * DEEP,
    "not": "not " * DEEP + "true",
    "not in a sum": "not 1 + " * DEEP + "1",
    "minus": "- " * DEEP + "1",
    "casts": "1" + "::int" * DEEP,
    "case": "case when true then " * DEEP + "1" + " end" * DEEP,
    "subqueries": "(select " * DEEP + "1" + ")" * DEEP,
    "types": "1::" + "struct<a int, b " * DEEP + "int" + ">" * DEEP,
    "time zones": "now()" + " at time zone 'UTC'" * DEEP,
    "assignments": "a := 1 and " * DEEP + "1",
    "ifs": "if a and b then " * DEEP + "1",
    "subscripts": "a" + "[1]" * DEEP,
    "joins without on": "1 from t" + " join t" * 40,
    "withs": "1" + " union with a as (select 1), b as (select 1) select 1" * 2000,
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_query_is_followed(name):
    sql, parents = LARGE[name]
    result = bound(sql, relations=WIDE)
    assert len(result.reads.values["x"]) == parents
    assert not result.faults
    assert isinstance(result.keys(), frozenset)


@pytest.mark.parametrize("name", NESTED)
def test_deep_nesting_degrades_the_one_query(name):
    with pytest.raises(Unanalysable, match=r"nested|joins without ON"):
        bound(f"select {NESTED[name]}")


@pytest.mark.parametrize("layer", ["abs({})", "case when id > 1 then {} end", "(1 + {})"])
def test_nesting_up_to_the_limit_is_followed(layer):
    sql = "id"
    for _ in range(MAX_NESTING):
        sql = layer.format(sql)
    assert bound(f"select {sql} as x from orders").reads.values["x"] == {("orders", "id")}


def doubling(first, step, count=40):
    return f"with s0 as ({first}), {each('s{next} as (' + step + ')', count, ', ')} select * from s{count}"


@pytest.mark.parametrize(
    "sql",
    [
        doubling("select id from orders", "select x.id from s{n} x join s{n} y on x.id = y.id"),
        doubling("select id as a from orders", "select struct_pack(x := a, y := a) as a from s{n}"),
    ],
)
def test_a_query_that_doubles_at_each_step_is_followed(sql):
    assert set(bound(sql).reads.values.popitem()[1]) == {("orders", "id")}


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("duckdb", "select " + "date(" * 30 + "created_at" + ")" * 30 + " from orders"),
        ("postgres", "select " + "array[" * 40 + "id" + "]" * 40 + " from orders"),
        ("postgres", doubling("select id from orders", "select *, * from s{n}")),
        ("clickhouse", f"with 1 as a0, {each('a{n} + a{n} as a{next}', 40, ', ')} select a40"),
        ("duckdb", f"pivot orders on {each('id + {n} in (1, 2, 3, 4)', 20, ', ')} using count(*)"),
        ("duckdb", r"select columns('(\w+_?)+x') from (select 1 as " + "a" * 60 + ")"),
    ],
)
def test_a_small_query_that_stands_for_endless_work_is_given_up(dialect, sql):
    with pytest.raises(Unanalysable, match=r"too long|more than"):
        bound(sql, dialect)


def test_one_collection_frees_a_query_s_syntax_tree():
    """A struct with `gc=False` that held a node would keep every tree for an older generation, at half the speed."""
    gc.collect()
    bound("with a as (select id, amount * 2 as twice from orders) select twice from a where id > 0", "duckdb")
    parse.cache_clear()
    gc.collect()
    assert gc.collect() == 0
