"""Which names inside one query are made from another."""

from collections import defaultdict

from sqlglot import exp

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql.parse import parse


def names_fed_by(name: str, sql: str, dialect: Dialect) -> set[str]:
    """The name, and every alias that is computed from it through any number of CTEs. All are in lower case.

    with a as (select id, price * 2 as net from t) select id, net + 1 as total from a      net -> {net, total}
    """
    try:
        tree = parse(sql, dialect).tree
    except Unanalysable:
        return {name}
    aliases_of = defaultdict(set)
    for alias in tree.find_all(exp.Alias):
        for column in alias.this.find_all(exp.Column):
            aliases_of[column.name.lower()].add(alias.alias.lower())
    found, pending = {name}, [name]
    while pending:
        new = aliases_of[pending.pop()] - found
        found |= new
        pending += new
    return found
