"""Edits to the text of a query, at the positions of its tokens, so that all else stays as it was typed."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.dialects import Dialect
from dbt_reach.sql.grammar import grammar
from dbt_reach.sql.keywords import NOT_COLUMNS

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_RESERVED_BY_THE_STANDARD = ("both", "cast", "check", "foreign", "leading", "only", "to", "trailing", "user")
_ENDS_AN_ITEM = frozenset(
    {TokenType.COMMA, TokenType.FROM, TokenType.SEMICOLON, TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT}
)
_OPENS = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSES = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)


class Uncertain(Exception):
    """A repair that cannot be shown to keep the result. Its text is the reason."""


class TextEdit(NamedTuple):
    start: int
    end: int
    """Just past the last character that is replaced. Equal to `start` for an insertion."""
    text: str


def edited(text: str, edits: Iterable[TextEdit]) -> str:
    pieces, taken = [], 0
    for edit in sorted(set(edits)):
        if edit.start < taken:
            raise Uncertain("one part of its SQL would need two different edits")
        pieces += [text[taken : edit.start], edit.text]
        taken = edit.end
    return "".join([*pieces, text[taken:]])


def span_of(*identifiers: exp.Expr) -> tuple[int, int]:
    if not all("start" in identifier.meta for identifier in identifiers):
        raise Uncertain(f"the place of {identifiers[-1].name} in its SQL is not known")
    return min(part.meta["start"] for part in identifiers), max(part.meta["end"] for part in identifiers) + 1


def spelled(name: str, dialect: Dialect, like: exp.Expr | None = None) -> str:
    """How to write the name that the warehouse spells so, in the manner of the identifier that it replaces."""
    is_plain = _PLAIN_NAME.fullmatch(name) and name.lower() not in _keywords(dialect)
    survives_unquoted = dialect.written(name, False) == dialect.stored(name)
    if not is_plain or not survives_unquoted or (like and like.args.get("quoted")):
        return quoted(name, dialect)
    if like is None or dialect.case == "exact":
        return name
    if like.name.isupper():
        return name.upper()
    return name.lower() if name.isupper() else name


@cache
def _keywords(dialect: Dialect) -> frozenset[str]:
    """More than the warehouse reserves, since needless quotes do no harm."""
    reader = grammar(dialect.name)
    first_words = (keyword.split()[0].lower() for keyword in reader.tokenizer_class.KEYWORDS)
    return frozenset(
        [*first_words, *reader.generator_class.RESERVED_KEYWORDS, *NOT_COLUMNS, *_RESERVED_BY_THE_STANDARD]
    )


def quoted(name: str, dialect: Dialect) -> str:
    return exp.Identifier(this=name, quoted=True).sql(grammar(dialect.name))


def end_of_select_item(tokens: Sequence[Token], position: int) -> int:
    """Where the item ends that has a token at this position, outside any subquery of its own."""
    index = next(index for index, token in enumerate(tokens) if token.start >= position)
    depth = _depth_in_select(tokens[:index])
    for token in tokens[index + 1 :]:
        kind = token.token_type
        if not depth and (kind in _ENDS_AN_ITEM or kind in _CLOSES):
            break
        depth += (kind in _OPENS) - (kind in _CLOSES)
        index += 1
    return tokens[index].end + 1


def _depth_in_select(before: Sequence[Token]) -> int:
    """How many brackets are open since the SELECT that these tokens end in."""
    opened = closed = 0
    for token in reversed(before):
        if token.token_type in _CLOSES:
            closed += 1
        elif token.token_type in _OPENS and closed:
            closed -= 1
        elif token.token_type in _OPENS:
            opened += 1
        elif token.token_type is TokenType.SELECT and not closed:
            break
    return opened
