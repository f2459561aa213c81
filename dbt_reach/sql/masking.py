"""Removes what people typed as values or notes from SQL, so that it can be stored and shared."""

import re
from collections.abc import Sequence

from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.column_types import is_word
from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql.grammar import grammar
from dbt_reach.sql.keywords import DICTIONARY_CALL, RUN_SQL_TEXT

_MAY_HIDE_TEXT = re.compile(r"""['"$#]|--|/[*/]""")
_STRINGS = frozenset(kind for kind in TokenType if kind.name.endswith("STRING"))
_UNIT = r"(?:(?:micro|milli)?second|minute|hour|day|week|month|quarter|year|epoch|dow|doy)s?"
_SYNTAX = re.compile(_UNIT, re.IGNORECASE)
_INTERVAL = re.compile(rf"-?\d+(?:\s*{_UNIT})?", re.IGNORECASE)
_QUERY = re.compile(r"\s*(select|with|values|from)\b", re.IGNORECASE)
_TAKE_NAMES = ("columns", "identifier", "table")
_LONGEST_NAME = 255


class Masks:
    """Numbers the values of one query. Were all masked alike, two grouping keys could be taken for one."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def string(self, value: str) -> str:
        """A word stays a word, since comparing one with a number fails."""
        return f"'{'x' if is_word(value) else ''}{self._numbers.setdefault(value, len(self._numbers))}'"

    def number(self, value: object) -> str:
        """Never 1, since `LIMIT 1` and `row_number() = 1` prove a key."""
        return str(2 + self._numbers.setdefault(value, len(self._numbers)))


def mask(sql: str, dialect: Dialect) -> str:
    """The SQL without comments, and with each string replaced unless it names a column or a unit of time."""
    if not _MAY_HIDE_TEXT.search(sql):
        return sql.strip()
    try:
        tokens = grammar(dialect.name).tokenize(sql)
    except TokenError:
        raise Unanalysable("its SQL has an unclosed quote or comment") from None  # the error would quote the SQL
    pieces: list[str] = []
    openers = [""]  # the word before each open parenthesis, after one for the statement itself
    masks = Masks()
    end = 0
    for index, token in enumerate(tokens):
        kind = token.token_type
        if kind is TokenType.HINT:
            continue
        if token.start > end:
            pieces.append("\n" if "\n" in sql[end : token.start] else " ")
        if kind is TokenType.L_PAREN:
            openers.append(tokens[index - 1].text.lower())
        elif kind is TokenType.R_PAREN and openers[1:]:
            openers.pop()
        elif _starts_pivot_statement(tokens, index):
            openers[-1] = "pivot"
        if kind in _STRINGS and openers[-1] in RUN_SQL_TEXT and _QUERY.match(token.text):
            pieces.append("'" + mask(token.text, dialect).replace("'", "''") + "'")
        elif kind in _STRINGS and not _is_needed(token, tokens[max(index - 4, 0) : index], openers):
            pieces.append(masks.string(token.text))
        else:
            # The tokenizer splits some words in two, such as `1d`, and gives both halves the same span.
            pieces.append(sql[max(token.start, end) : token.end + 1])
        end = token.end + 1
    return "".join(pieces).strip()


def _starts_pivot_statement(tokens: Sequence[Token], index: int) -> bool:
    """DuckDB's `PIVOT orders ON status IN (...)`, as opposed to a column called pivot."""
    if tokens[index].token_type is not TokenType.PIVOT or index + 1 == len(tokens):
        return False
    is_first = index == 0 or tokens[index - 1].token_type is TokenType.L_PAREN
    return is_first and tokens[index + 1].token_type in (TokenType.VAR, TokenType.IDENTIFIER, TokenType.L_PAREN)


def _is_needed(string: Token, before: Sequence[Token], openers: list[str]) -> bool:
    words = ["", "", "", "", *(token.text.lower() for token in before)]
    if _SYNTAX.fullmatch(string.text) or (words[-1] == "interval" and _INTERVAL.fullmatch(string.text)):
        return True
    if string.token_type is not TokenType.STRING or len(string.text) > _LONGEST_NAME or "\n" in string.text:
        return False
    return (
        words[-1] == "as"
        or (words[-1] == "(" and words[-2] in _TAKE_NAMES)
        or (words[-2] == "*" and words[-1] in ("like", "ilike"))
        or openers[-2:] == ["pivot", "in"]
        or _names_a_dictionary(words)
    )


def _names_a_dictionary(before: list[str]) -> bool:
    """Whether a string is the dictionary or the attribute of `dictGet('kinds', 'label', key)`. The key is a value."""
    if before[-1] == "(":
        return bool(DICTIONARY_CALL.fullmatch(before[-2]))
    is_second = before[-1] == "," and before[-3] == "("
    return is_second and bool(DICTIONARY_CALL.fullmatch(before[-4])) and "get" in before[-4]
