import pytest

from dbt_reach.policy.select_item import written_expression


@pytest.mark.parametrize(
    ("template", "expression"),
    [
        ("select id, amount as paid from t", "amount"),
        ("select distinct o.paid, id from o order by id, paid", "o.paid"),
        ("with a as (select x as paid from t) select id, paid from a", "paid"),
        ("with a as (select x + 1 as paid from t) select * from a", "x + 1"),
        (
            "select coalesce(a, 0) -- why, really\n  + {{ f('x, y') }} AS \"PAID\"\nfrom t",
            "coalesce(a, 0) + {{ f('x, y') }}",
        ),
        ("select a is distinct from b as paid from t", "a is distinct from b"),
        ("select (select max(paid) as paid from u) as paid from t", "(select max(paid) as paid from u)"),
        ("select extract(day from at) || ', from' as paid\r\nfrom t", "extract(day from at) || ', from'"),
        ("select {% if x %} a {% else %} b {% endif %} as paid from t", None),
        ("select distinct on (id) x as paid from t", None),
        ("select amount paid from t", None),
        ("select {{ columns() }} from t", None),
    ],
)
def test_the_expression_behind_a_column(template, expression):
    assert written_expression(template, "paid") == expression
