"""The template scanner, the masking of SQL, and fuzzing of everything that reads a card."""

from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import Precision, Unanalysable
from dbt_reach.metabase.tags import Block, Tag, scan
from dbt_reach.sql.masking import mask
from tests.metabase import instances as mb

X = Tag("x", False)


@pytest.mark.parametrize(
    ("sql", "parts"),
    [
        ("a {{ x }}", ["a ", X]),
        ("{{{x}}", ["{", X]),
        ("a[b[1]] }}", ["a[b[1]] }}"]),
        ("'[[:alpha:]] {{1,2}}'", ["'[[:alpha:]] {{1,2}}'"]),
        ("'--{{x}}'", ["'--", Tag("x", True), "'"]),
        ("-- it's {{x}}\n{{x}}/*[[*/", ["-- it's {{x}}\n", X, "/*[[*/"]),
        ("{{snippet: it's}}{{x}}", [Tag("snippet: it's", False), X]),
        ("{{snippet: {a}}", [Tag("snippet: {a", False)]),
        ("[[{{x}} -- it's]]{{x}}", [Block(["", X, " -- it's"]), X]),
    ],
)
def test_scan(sql, parts):
    assert scan(sql) == parts


@pytest.mark.parametrize("sql", ["{{x", "{{}}", "[[{{x}}", "[[a]]", "[[{{x}}" * 5000])
def test_scan_refuses(sql):
    with pytest.raises(Unanalysable):
        scan(sql)


@pytest.mark.parametrize(
    ("dialect", "sql", "masked"),
    [
        ("postgres", "select 'a', \"b\", 'c', 'a' -- d", "select 'x0', \"b\", 'x1', 'x0'"),
        ("mysql", "select \"a\" as 'Total' # b\nfrom t", "select 'x0' as 'Total'\nfrom t"),
        ("bigquery", "select r'''a''', b'b' from `p.d.t`", "select 'x0', 'x1' from `p.d.t`"),
        ("tsql", "select N'a' /* b */, [c]", "select 'x0' , [c]"),
        ("spark", "select /*+ a */ 1d, 'b'", "select 1d, 'x0'"),
        (
            "snowflake",
            "select * from t pivot (sum(a) for b in ('c')) where d in ('web')",
            "select * from t pivot (sum(a) for b in ('c')) where d in ('x0')",
        ),
        (
            "duckdb",
            "select a from (pivot t on b in ('a')) where c in ('d')",
            "select a from (pivot t on b in ('a')) where c in ('x0')",
        ),
        ("duckdb", "select (pivot = 1 and b in ('a'))", "select (pivot = 1 and b in ('x0'))"),
        ("duckdb", "select columns('a.*'), date_trunc('month', b) - interval '1 day'", None),
    ],
)
def test_mask(dialect, sql, masked):
    assert mask(sql, dialect_of(dialect)) == (masked or sql)


FUZZ = settings(
    max_examples=60, deadline=None, database=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
MARKS = [
    "{{",
    "}}",
    "[[",
    "]]",
    "{{x}}",
    "{{#1}}",
    "{{snippet: s}}",
    "'",
    "--",
    "/*",
    "*/",
    "\n",
    "{",
    " id ",
    "$$",
    "é",
]
TEMPLATES = st.lists(st.sampled_from(MARKS), max_size=12).map("".join)
OPERATORS = ["field", "expression", "aggregation", "aggregation-options", "segment", "metric", "case", "=", "+", "sum"]
OPERATORS += ["count-where", "asc", "value", "dimension", "card__1", "all", "x"]
KEYS = ["source-table", "source-card", "source-query", "source-field", "join-alias", "alias", "condition", "stages"]
KEYS += ["native", "template-tags", "default", "name", "type", "field-id", "card-id", "temporal-unit", "stage-number"]
STEPS = ["filter", "filters", "aggregation", "breakout", "fields", "expressions", "joins", "order-by"]
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2, mb.CUSTOMER_KEY, mb.NAME, -1, 1.5, "", mb.field(mb.AMOUNT), *OPERATORS]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.builds(lambda name, args: [name, *args], st.sampled_from(OPERATORS), st.lists(inner, max_size=3))
        | st.dictionaries(st.sampled_from(KEYS + STEPS), inner, max_size=3)
    ),
    max_leaves=10,
)
OPTIONS = st.dictionaries(st.sampled_from(KEYS), st.sampled_from(["x", mb.CUSTOMER_KEY]) | VALUES, max_size=2)
CLAUSES = st.recursive(
    st.builds(lambda key, options: ["field", key, options], st.sampled_from([mb.AMOUNT, mb.NAME, "id", 'a"']), OPTIONS),
    lambda inner: st.builds(
        lambda name, args: [name, *args], st.sampled_from(OPERATORS), st.lists(inner | VALUES, max_size=3)
    ),
    max_leaves=4,
)
JOINS = st.fixed_dictionaries(
    {"source-table": st.sampled_from([mb.CUSTOMERS, "card__2", "card__3"]), "alias": st.just("x")},
    optional={"condition": CLAUSES, "fields": st.just("all") | st.lists(CLAUSES, max_size=1)},
)
STAGES = st.fixed_dictionaries(
    {},
    optional={
        "filter": CLAUSES,
        "expressions": st.dictionaries(st.just("x"), CLAUSES | VALUES),
        "joins": st.lists(JOINS, max_size=2),
        **{step: st.lists(CLAUSES, max_size=1) for step in ("aggregation", "breakout", "fields")},
    },
) | st.dictionaries(st.sampled_from(STEPS), VALUES, max_size=2)


def text_of(parts):
    return "".join(
        part
        if isinstance(part, str)
        else f"{{{{{part.name}}}}}"
        if isinstance(part, Tag)
        else f"[[{text_of(part.parts)}]]"
        for part in parts
    )


@settings(FUZZ, max_examples=500)
@given(TEMPLATES)
def test_scanning_loses_no_text(sql):
    with suppress(Unanalysable):
        assert text_of(scan(sql)).replace(" ", "") == sql.replace(" ", "")


@FUZZ
@given(template=TEMPLATES, tag=VALUES, steps=STAGES, anything=VALUES, target=CLAUSES | VALUES)
def test_no_card_stops_an_extract(shop, template, tag, steps, anything, target):
    contents = mb.instance(
        mb.card(1, {"type": "query", "query": mb.stage() | steps}),
        mb.native(f"select id from orders where {template}", x=tag),
        mb.card(3, anything),
        snippets=[{"id": 1, "name": "s", "content": template}],
        dashboards=[mb.filtered(1, 1, target), mb.filtered(2, 1, ["dimension", target])],
    )
    snapshot = mb.snapshot_of(contents, shop)
    assert len(snapshot.cards) == 3
    assert all(query.reads or query.reason for query in snapshot.queries)
    assert snapshot.cards[0].precision is Precision.UNRESOLVED or ["analytics", "orders"] in snapshot.queries[0].tables
