"""Refuses SQL that would overflow the compiled parser's C stack, which ends the process, or keep it busy for hours."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.graph import Unanalysable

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
    """Operators that take all that follows them, up to a comma, as their operand."""
    negations: int = 0


def check_nesting(tokens: Sequence[Token]) -> None:
    if len(tokens) <= MAX_NESTING and [token.token_type for token in tokens].count(TokenType.JOIN) <= MAX_OPEN_JOINS:
        return
    levels = [level := _Level(None, 0, 0, 0)]
    chain, previous = 0, TokenType.COMMA
    for position, token in enumerate(tokens):
        kind = token.token_type
        chain += 1
        if kind in _SEPARATORS or (kind in _INFIX and previous in _OPERANDS):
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
        elif _holds(tokens, position, previous):
            level.held += 1
        if level.depth + level.held + level.negations > MAX_NESTING or chain > MAX_CHAIN:
            raise Unanalysable(f"its SQL is nested more than {MAX_NESTING} deep")
        previous = kind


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


def _holds(tokens: Sequence[Token], position: int, previous: TokenType) -> bool:
    """`a := ...`, `a ? ...`, `WITH ...`, and an IF without brackets."""
    kind = tokens[position].token_type
    if kind == TokenType.COLON_EQ or (kind == TokenType.PLACEHOLDER and previous in _OPERANDS):
        return True
    if kind == TokenType.WITH:
        return previous in _SEPARATORS or previous in (TokenType.ALL, TokenType.DISTINCT)
    return previous == TokenType.VAR and tokens[position - 1].text in ("if", "IF", "If", "iF")
