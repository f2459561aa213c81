"""Text to a syntax tree."""

import logging
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Name, Unanalysable
from dbt_reach.sql.nesting import check_nesting

MAX_CHARACTERS = 5_000_000

_BEFORE_A_TABLE = (TokenType.FROM, TokenType.JOIN, TokenType.UPDATE, TokenType.INTO, TokenType.USING)

# sqlglot logs what it cannot parse, text and all; we give the reason ourselves.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Parsed:
    tree: exp.Expr
    text: str
    dialect: Dialect
    portable: bool


@cache
def grammar(name: str | None) -> sqlglot.Dialect:
    return sqlglot.Dialect.get_or_raise(name)


@lru_cache(maxsize=4)  # both sides of a comparison often bind one text
def parse(sql: str, dialect: Dialect, portable: bool = False) -> Parsed:
    """`portable` SQL is standard SQL that stands for a query builder's structure."""
    if len(sql) > MAX_CHARACTERS:
        raise Unanalysable(f"its SQL is longer than {MAX_CHARACTERS:,} characters")
    reader = grammar(None if portable else dialect.name)
    try:
        tokens = reader.tokenize(sql)
        check_nesting(tokens)
        if dialect.has_time_windows:
            _free_window(tokens)
        trees = [tree for tree in reader.parser().parse(tokens, sql) if tree and not isinstance(tree, exp.Semicolon)]
    except ParseError as error:
        line = error.errors[0].get("line") if error.errors else None
        raise Unanalysable(f"its SQL does not parse{f' at line {line}' if line else ''}") from None
    except RecursionError:
        raise Unanalysable("its SQL is nested too deeply") from None
    except Unanalysable:
        raise
    except Exception:  # sqlglot's builders raise all sorts on odd arguments, and one query must not stop a run
        raise Unanalysable("its SQL does not parse") from None
    if len(trees) != 1 or not isinstance(trees[0], exp.Query | exp.Values | exp.Pivot):
        raise Unanalysable("its SQL is not a single query")
    return Parsed(trees[0], sql, dialect, portable)


def _free_window(tokens: list[Token]) -> None:
    """Spark has a function `window`, and a column of that name, where the parser sees only the keyword."""
    for token, following in pairwise(tokens):
        if token.token_type == TokenType.WINDOW and following.token_type in (TokenType.L_PAREN, TokenType.DOT):
            token.token_type = TokenType.VAR


def table_names(sql: str, dialect: Dialect) -> list[Name]:
    """The names that stand where a table can, in SQL that does not parse. Some may be CTEs."""
    tokenizer = grammar(dialect.name).tokenizer()
    try:
        tokens = tokenizer.tokenize(sql)
    except SqlglotError:
        tokens = tokenizer.tokens
    names, in_from = [], [False]
    for position, token in enumerate(tokens):
        kind = token.token_type
        if kind in _BEFORE_A_TABLE or (kind in (TokenType.COMMA, TokenType.L_PAREN) and in_from[-1]):
            names.append(_dotted_name(tokens, position + 1))
        if kind == TokenType.L_PAREN:
            in_from.append(tokens[position - 1].token_type in (TokenType.FROM, TokenType.JOIN))
        elif kind == TokenType.R_PAREN and len(in_from) > 1:
            in_from.pop()
        elif kind in (TokenType.FROM, TokenType.SELECT, TokenType.WHERE, TokenType.GROUP_BY, TokenType.ORDER_BY):
            in_from[-1] = kind == TokenType.FROM
    return [name for name in dict.fromkeys(names) if name]


def _dotted_name(tokens: list[Token], position: int) -> Name:
    text = ""
    while position < len(tokens):
        token = tokens[position]
        is_word = token.token_type == TokenType.IDENTIFIER or token.text.replace("_", "a").isalnum()
        if not is_word or token.token_type in (TokenType.STRING, TokenType.SELECT, TokenType.WITH):
            break
        text += token.text
        if position + 1 == len(tokens) or tokens[position + 1].token_type not in (TokenType.DOT, TokenType.DASH):
            break
        text += tokens[position + 1].text
        position += 2
    return tuple(part for part in text.lower().split(".") if part)[-3:]
