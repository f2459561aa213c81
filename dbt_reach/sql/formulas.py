"""Tells an edited formula from one that only sees other rows, when a query's rows were edited too."""

from collections import defaultdict

from sqlglot import exp

from dbt_reach.core.dialects import Dialect
from dbt_reach.sql.parse import Parsed, parse


def edited_aliases(before: str, after: str, dialect: Dialect) -> set[str]:
    """The aliases, at any depth, that stand for different expressions."""
    old, new = _formulas(parse(before, dialect)), _formulas(parse(after, dialect))
    return {name for name in old.keys() | new.keys() if old[name] != new[name]}


def _formulas(parsed: Parsed) -> defaultdict[str, set[exp.Expr]]:
    found = defaultdict(set)
    for alias in parsed.tree.find_all(exp.Alias):
        if not isinstance(alias.this, exp.Column):
            found[alias.alias.lower()].add(alias.this)
    return found
