"""Writes a column's name as SQL."""

import re

from sqlglot import exp

from dbt_reach.core.dialects import Dialect


def identifier(column: str, dialect: Dialect) -> str:
    """From our name for it. Only a name that needs quotes gets them."""
    if re.fullmatch(r"[a-z_][a-z0-9_]*", column):
        return column
    spelling = dialect.stored(column)  # this turns our name back too: it is its own inverse
    return exp.to_identifier(spelling, quoted=True).sql(dialect.name)
