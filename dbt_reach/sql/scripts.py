"""The statements that may stand before a query: a script's DECLARE and SET, and a model's `sql_header`."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.dialects import Dialect
from dbt_reach.sql.grammar import grammar

_BEFORE_A_VARIABLE = ("declare", "or", "replace", "variable", "var")
_ROUTINES = ("function", "macro")


class Prelude(NamedTuple):
    """What `declare low int64 default (select min(id) from t);` leaves for the query after it."""

    variables: frozenset[str] = frozenset()
    values: tuple[exp.Expr, ...] = ()
    """Every expression that is given to a variable."""


NO_PRELUDE = Prelude()


def prelude_of(statements: Sequence[exp.Expr]) -> Prelude | None:
    """None if a statement does more than give variables their values."""
    variables: set[str] = set()
    values = []
    for statement in statements:
        if not isinstance(statement, exp.Declare | exp.Set):
            return None
        for item in statement.expressions:
            if isinstance(item, exp.DeclareItem):
                variables.update(name.name.lower() for name in item.this)
                values += [item.args["default"]] if item.args.get("default") else []
            elif isinstance(item.this, exp.EQ) and _names_in(item.this.this) <= variables:
                values.append(item.this.expression)
            else:  # a setting, which could change what the query's names mean
                return None
    return Prelude(frozenset(variables), tuple(values))


def _names_in(target: exp.Expr) -> set[str]:
    return {name.name.lower() for name in target.find_all(exp.Identifier, exp.Var)}


def declared_names(header: str, dialect: Dialect) -> tuple[frozenset[str], frozenset[str]]:
    """The variables and the functions that a `sql_header` declares, in lower case.

    It goes by words, as a header holds statements that the parser does not know.
    """
    tokenizer = grammar(dialect.name).tokenizer()
    try:
        tokens = tokenizer.tokenize(header)
    except SqlglotError:
        tokens = tokenizer.tokens
    variables: set[str] = set()
    functions: set[str] = set()
    for words in _statements(tokens):
        if words[:1] == ["declare"]:
            variables.update(_variables(words))
        elif words[:1] == ["create"] and "(" in words:
            opening = words.index("(")
            if any(word in _ROUTINES for word in words[:opening]):
                functions.add(words[opening - 1].rpartition(".")[2])
    return frozenset(variables), frozenset(functions)


def _statements(tokens: Sequence[Token]) -> list[list[str]]:
    statements: list[list[str]] = [[]]
    for token in tokens:
        if token.token_type is TokenType.SEMICOLON:
            statements.append([])
        else:
            statements[-1].append(token.text.lower())
    return statements


def _variables(words: list[str]) -> list[str]:
    """`declare a, b int64 default 0` gives `a` and `b`."""
    while words and words[0] in _BEFORE_A_VARIABLE:
        words = words[1:]
    names = words[:1]
    while words[1:2] == [","]:
        words = words[2:]
        names += words[:1]
    return names
