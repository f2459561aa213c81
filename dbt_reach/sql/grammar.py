"""sqlglot's tokenizer and parser for a dialect."""

import logging
from functools import cache

import sqlglot

from dbt_reach.core.dialects import dialect_of

# sqlglot logs what it cannot parse, text and all; we give the reason ourselves.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


@cache
def grammar(name: str | None) -> sqlglot.Dialect:
    """For a dialect's name, or for standard SQL."""
    return sqlglot.Dialect.get_or_raise(name and (dialect_of(name).parsed_as or name))
