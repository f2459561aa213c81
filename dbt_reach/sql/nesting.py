"""Refuses SQL that would overflow the compiled parser's C stack, which ends the process, or keep it busy for hours."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.graph import Unanalysable

MAX_NESTING = 120
MAX_CHAIN = 1000
"""Tokens in a row with no comma, clause or infix operator between them, as in `- - - x`."""
MAX_OPEN_JOINS = 14
"""Each JOIN that still lacks its ON doubles the parser's work."""


def _kinds(names: str) -> frozenset[TokenType]:
    return frozenset(TokenType[name] for name in names.split())


_CLOSER = {
    TokenType.L_PAREN: TokenType.R_PAREN,
    TokenType.L_BRACKET: TokenType.R_BRACKET,
    TokenType.L_BRACE: TokenType.R_BRACE,
    TokenType.CASE: TokenType.END,
}
_GENERIC_TYPES = _kinds("ARRAY STRUCT MAP LIST RANGE NESTED NULLABLE OBJECT")
_SEPARATORS = _kinds("COMMA AND OR WHEN UNION EXCEPT INTERSECT JOIN APPLY LATERAL PIPE_GT")
_INFIX = _kinds("PLUS DASH STAR SLASH DPIPE")
_OPERANDS = _kinds("VAR IDENTIFIER NUMBER STRING R_PAREN R_BRACKET END")
_IF = frozenset(["if", "IF", "If", "iF"])
_GREEDY = _kinds("WITH COLON_EQ PLACEHOLDER")
_CONDITIONS = _kinds("ON USING")
_NEEDS_NO_CONDITION = _kinds("CROSS NATURAL POSITIONAL ARRAY")


@dataclass(slots=True)
class _Level:
    """What is open inside one pair of brackets, counting what is open around them."""

    closer: TokenType | None
    depth: int
    chain_start: int
    joins: int
    held: int = 0
    """Operators that take all that follows them, up to a comma, as their operand; an IF without brackets too."""
    negations: int = 0


def check_nesting(tokens: Sequence[Token]) -> None:
    if _is_small(tokens):
        return
    levels = [level := _Level(None, 0, 0, 0)]
    chain, previous = 0, TokenType.COMMA
    for position, token in enumerate(tokens):
        kind = token.token_type
        chain += 1
        if kind in _OPERANDS and kind != level.closer:
            level.held += token.text in _IF and _is_bare_word(tokens, position)
        elif kind in _SEPARATORS or (kind in _INFIX and previous in _OPERANDS):
            chain = level.chain_start
            _separate(level, tokens, position)
        elif kind == level.closer:
            chain = levels.pop().chain_start
            level = levels[-1]
        elif kind in _CLOSER or (kind == TokenType.LT and previous in _GENERIC_TYPES):
            depth = level.depth + level.held + level.negations + 1
            levels.append(level := _Level(_CLOSER.get(kind, TokenType.GT), depth, chain, level.joins))
        elif kind == TokenType.NOT:
            level.negations += 1
        elif kind in _CONDITIONS:
            level.joins = max(level.joins - 1, 0)
        elif kind in _GREEDY:
            _hold(level, kind, previous)
        if level.depth + level.held + level.negations > MAX_NESTING or chain > MAX_CHAIN:
            raise Unanalysable(f"its SQL is nested more than {MAX_NESTING} deep")
        previous = kind


def _is_small(tokens: Sequence[Token]) -> bool:
    """Too short to do harm, as most queries are."""
    if len(tokens) > MAX_CHAIN:
        return False
    counts = Counter([token.token_type for token in tokens])
    return counts[TokenType.JOIN] <= MAX_OPEN_JOINS and sum(counts[kind] for kind in _CLOSER) <= MAX_NESTING


def _separate(level: _Level, tokens: Sequence[Token], position: int) -> None:
    kind = tokens[position].token_type
    if kind not in _INFIX:
        level.negations = 0
    if kind == TokenType.COMMA:
        level.held = 0
    elif kind == TokenType.UNION:
        level.joins = 0
    elif kind == TokenType.JOIN:
        level.joins += not any(t.token_type in _NEEDS_NO_CONDITION for t in tokens[max(position - 3, 0) : position])
        if level.joins > MAX_OPEN_JOINS:
            raise Unanalysable(f"its SQL has more than {MAX_OPEN_JOINS} joins without ON in one FROM")


def _is_bare_word(tokens: Sequence[Token], position: int) -> bool:
    is_call = position + 1 < len(tokens) and tokens[position + 1].token_type == TokenType.L_PAREN
    return tokens[position].token_type == TokenType.VAR and not is_call


def _hold(level: _Level, kind: TokenType, previous: TokenType) -> None:
    """`a := ...` and `a ? ...` end at a comma; `UNION WITH ...` does not."""
    if kind == TokenType.WITH:
        level.depth += previous in _SEPARATORS or previous in (TokenType.ALL, TokenType.DISTINCT)
    else:
        level.held += kind == TokenType.COLON_EQ or previous in _OPERANDS
