"""What can still be told of SQL that does not parse."""

from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.dialects import Dialect
from dbt_reach.sql.grammar import grammar

_WORDS = (TokenType.VAR, TokenType.IDENTIFIER)


def same_tokens(one: str, other: str, dialect: Dialect) -> bool:
    """Whether two texts differ only in layout, comments and the names of table aliases."""
    try:
        return _canonical(grammar(dialect.name).tokenize(one)) == _canonical(grammar(dialect.name).tokenize(other))
    except SqlglotError:
        return False


def _canonical(tokens: list[Token]) -> list[tuple[TokenType, str | int]]:
    numbers: dict[str, int] = {}
    table_parts: set[int] = set()
    definitions = set()
    for start, token in enumerate(tokens):
        if token.token_type in (TokenType.FROM, TokenType.JOIN) and _is(tokens, start + 1, *_WORDS):
            end = start + 1
            while _is(tokens, end + 1, TokenType.DOT):
                end += 2
            table_parts.update(range(start + 1, end + 1))
            alias = end + 1 + _is(tokens, end + 1, TokenType.ALIAS)
            if _is(tokens, alias, *_WORDS):
                definitions.add(alias)
                numbers.setdefault(tokens[alias].text, len(numbers))

    def is_alias(position: int) -> bool:
        qualifies = _is(tokens, position + 1, TokenType.DOT) and not _is(tokens, position - 1, TokenType.DOT)
        return position in definitions or (qualifies and position not in table_parts)

    return [(t.token_type, numbers.get(t.text, t.text) if is_alias(i) else t.text) for i, t in enumerate(tokens)]


def _is(tokens: list[Token], position: int, *kinds: TokenType) -> bool:
    return 0 <= position < len(tokens) and tokens[position].token_type in kinds
