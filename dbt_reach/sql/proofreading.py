"""Slips that sqlglot forgives and a warehouse refuses, found in one pass over the tokens.

They are faults and not parse errors, so the query is still followed, and a slip that production's SQL has too (and so
is our mistake) is not held against a change.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot.tokenizer_core import TokenType as T

from dbt_reach.core.graph import Fault, FaultKind, UnknownCall
from dbt_reach.core.refusals import Slip
from dbt_reach.core.spelling import is_one_slip
from dbt_reach.sql.calls import Call, check_calls
from dbt_reach.sql.keywords import EVERYDAY_TYPES
from dbt_reach.sql.parse import Parsed
from dbt_reach.sql.values import NOTHING

_ORDER = {T.WHERE: 1, T.GROUP_BY: 2, T.HAVING: 3, T.QUALIFY: 4, T.ORDER_BY: 5, T.LIMIT: 6}
_SET_OPERATIONS = {T.UNION, T.INTERSECT, T.EXCEPT}
_CLOSERS = {T.R_PAREN, T.R_BRACKET, T.R_BRACE}
_STARTS_A_CLAUSE = {T.FROM, T.WHERE, T.GROUP_BY, T.HAVING, T.ORDER_BY, T.JOIN, T.ON, T.SEMICOLON, *_SET_OPERATIONS}
_BEFORE_JOIN = {T.LEFT, T.RIGHT, T.FULL, T.INNER, T.CROSS}
_JOIN_NEEDS_NO_ON = {T.CROSS, T.NATURAL, T.POSITIONAL, T.ARRAY, T.ASOF}
_BEFORE_A_QUERY = (T.L_PAREN, T.UNION, T.ALL)
_TAKE_NO_LIST = (T.WHERE, T.HAVING, T.QUALIFY, T.LIMIT)
_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_BEFORE_A_NAME = {T.DOT, T.COLON}
_BEFORE_AN_OPERAND = {T.WHEN, T.AND, T.OR, T.NOT, T.EQ, T.NEQ, T.GT, T.GTE, T.LT, T.LTE, T.PLUS, T.DASH, T.BETWEEN}
_BEFORE_A_SIGN = {*_BEFORE_AN_OPERAND, T.SELECT, T.COMMA, T.L_PAREN, T.THEN, T.ELSE, T.WHERE, T.SLASH, T.STAR}
_TIME_TYPES = {T.INTERVAL, T.DATE, T.TIME, T.TIMESTAMP, T.TIMESTAMPTZ, T.TIMESTAMPNTZ}
_PLAIN_OPERANDS = {T.VAR, T.IDENTIFIER, T.NUMBER, T.STRING}
_OPENS_A_LIST = {T.COMMA, T.L_PAREN, T.L_BRACKET, T.SELECT, T.DISTINCT, T.GROUP_BY, T.ORDER_BY, T.PARTITION_BY}
_CASTS = ("cast", "try_cast", "safe_cast")
_TAKE_A_UNIT = ("date_trunc", "date_part", "date_diff", "datediff")
_CALLABLE = {T.VAR, T.IDENTIFIER, T.LEFT, T.RIGHT, T.REPLACE, T.ISNULL, T.FORMAT, T.DATETIME, T.YEAR}
_NOT_IN_PLAIN_ARGUMENTS = {T.FROM, T.ORDER_BY, T.SELECT, T.LIMIT, T.HAVING}


def proofread(parsed: Parsed) -> tuple[list[Fault], frozenset[UnknownCall]]:
    reader = _Reader(parsed)
    reader.read()
    faults, unknown = check_calls(reader.calls, parsed)
    return reader.faults + faults, unknown


@dataclass(slots=True)
class _Level:
    """The statement, or what stands in one pair of brackets."""

    opened_at: int
    clause: T | None = None
    """The keyword of the clause that we are in."""
    is_query: bool = False
    commas: int = 0
    is_plain_list: bool = True
    open_between: int | None = None
    """Where a BETWEEN still waits for its AND."""
    open_when: int | None = None
    """Likewise a WHEN that waits for its THEN."""
    open_joins: tuple[int, ...] = ()
    """Likewise the JOINs that wait for their ON."""


class _Reader:
    def __init__(self, parsed: Parsed) -> None:
        self.tokens, self.dialect = parsed.tokens, parsed.dialect
        self.kinds: list[T | None] = [token.token_type for token in parsed.tokens]
        self.kinds += [None, None]  # so that looking past either end needs no test
        self.levels = [_Level(-1)]
        self.faults: list[Fault] = []
        self.calls: list[Call] = []

    def read(self) -> None:
        kinds = self.kinds
        for at, kind in enumerate(kinds):
            # In `t.order` and `payload:from`, the keyword is a name.
            if kind in _STEPS and not (kinds[at - 1] in _BEFORE_A_NAME and self.tokens[at].text.isalpha()):
                _STEPS[kind](self, at)
        self._end_clause()
        if len(self.levels) > 1:
            self._slip(Slip.UNFINISHED, self.levels[-1].opened_at, "a bracket is never closed")

    def _slip(self, slip: Slip, at: int, message: str) -> None:
        if slip in self.dialect.refuses_slips:
            self.faults.append(Fault(FaultKind.SYNTAX, message, NOTHING, message, line=self.tokens[at].line))

    def _word(self, at: int) -> str:
        if at >= len(self.tokens):
            return "the end"
        word = " ".join(self.tokens[at].text.upper().split())
        return word if word[:1].isalpha() else f"`{word}`"

    def _ends_a_list(self, at: int) -> bool:
        """Whether no item can start here."""
        kind, following = self.kinds[at], self.kinds[at + 1]
        if kind is None or kind in _CLOSERS or kind in _STARTS_A_CLAUSE:
            return following is not T.DOT
        if kind in _BEFORE_JOIN:
            return following in (T.JOIN, T.OUTER)
        return self._is_clause(at) if kind in (T.LIMIT, T.QUALIFY) else False

    def _is_clause(self, at: int) -> bool:
        """Some warehouses let a column be called `limit` or `qualify`."""
        if self.kinds[at] is T.LIMIT:
            return self.kinds[at + 1] is T.NUMBER
        return self.kinds[at] is not T.QUALIFY or self.kinds[at + 1] is T.VAR

    def _open(self, at: int) -> None:
        before, first = self.kinds[at - 1], self.kinds[at + 1]
        if before is T.IN and first is T.R_PAREN:
            self._slip(Slip.EMPTY_IN, at, "the list after IN is empty")
        is_cte = self.levels[-1].clause is T.WITH and self.kinds[at - 2] in (T.WITH, T.COMMA, T.RECURSIVE)
        if is_cte and first in (T.SELECT, T.WITH):
            self._slip(Slip.CTE_WITHOUT_AS, at, "a CTE has no AS")
        if before is T.FILTER and self.kinds[at - 2] is T.R_PAREN and first is not T.WHERE:
            self._slip(Slip.FILTER_WITHOUT_WHERE, at, "FILTER has no WHERE")
        has_unit = (
            before is T.VAR and self.kinds[at + 2] is T.COMMA and self.tokens[at - 1].text.lower() in _TAKE_A_UNIT
        )
        if has_unit and first in (T.VAR, T.IDENTIFIER) and (unit := self.tokens[at + 1].text.lower()) in _UNITS:
            self._slip(Slip.BARE_UNIT, at, f"a unit of time needs single quotes, as in '{unit}'")
        self.levels.append(_Level(at))

    def _close(self, at: int) -> None:
        if len(self.levels) == 1:
            return
        self._end_clause()
        level = self.levels.pop()
        name_at = level.opened_at - 1
        if self.kinds[at] is T.R_PAREN and self.kinds[name_at] in _CALLABLE:
            arguments = level.commas + (self.kinds[at - 1] not in (T.L_PAREN, T.COMMA))
            self.calls.append(Call(name_at, arguments if level.is_plain_list else None))

    def _comma(self, at: int) -> None:
        level = self.levels[-1]
        level.commas += 1
        before = self.kinds[at - 1]
        if before in _PLAIN_OPERANDS and self.kinds[at + 1] in _PLAIN_OPERANDS:  # as nearly all are
            return
        if before in _OPENS_A_LIST:
            self._slip(Slip.UNFINISHED, at, f"a comma stands right after {self._word(at - 1)}")
        elif before is T.LIMIT and self.kinds[at + 1] is T.NUMBER and level.clause is not T.SELECT and level.is_query:
            self._slip(Slip.UNFINISHED, at, "a comma stands right after LIMIT")
        elif self._ends_a_list(at + 1):
            takes_no_list = level.clause in _TAKE_NO_LIST or self._function() in (*_CASTS, "nullif", "extract")
            if takes_no_list or self.kinds[at + 1] in (T.JOIN, T.ON, *_BEFORE_JOIN):
                slip = Slip.UNFINISHED
            elif level.clause is T.SELECT:
                slip = Slip.COMMA_AFTER_SELECT_LIST
            elif level.is_query:
                slip = Slip.COMMA_AFTER_CLAUSE
            else:
                slip = Slip.COMMA_AFTER_LIST
            self._slip(slip, at, f"a comma stands right before {self._word(at + 1)}")

    def _start_clause(self, at: int) -> None:
        kind, level = self.kinds[at], self.levels[-1]
        if self.kinds[at - 1] is T.ALIAS or not self._is_clause(at):
            return
        if kind in _NOT_IN_PLAIN_ARGUMENTS:
            level.is_plain_list = False
        if kind is T.FROM and self.kinds[at - 1] is T.DISTINCT and self.kinds[at - 2] in (T.IS, T.NOT):
            return
        if level.is_query and level.clause in _ORDER and kind in _ORDER and _ORDER[kind] < _ORDER[level.clause]:
            earlier = level.clause.name.replace("_", " ")
            self._slip(Slip.CLAUSE_ORDER, at, f"{self._word(at)} must come before {earlier}")
        if kind is T.QUALIFY:
            self._slip(Slip.QUALIFY, at, "this warehouse has no QUALIFY")
        if self._ends_a_list(at + 1) and self.kinds[at + 1] is not T.ON:
            slip = Slip.EMPTY_SELECT_LIST if kind is T.SELECT else Slip.UNFINISHED
            self._slip(slip, at, f"nothing follows {self._word(at)}")
        elif kind is T.GROUP_BY and self.kinds[at + 1] is T.ALL and self._ends_a_list(at + 2):
            self._slip(Slip.GROUP_BY_ALL, at, "this warehouse has no GROUP BY ALL")
        elif kind is T.FROM and self.kinds[at - 1] in (None, *_BEFORE_A_QUERY) and self._function() != "trim":
            self._slip(Slip.FROM_FIRST, at, "FROM stands before SELECT")
        if kind is T.ON:
            self._join_condition(at)
        else:
            self._end_clause()
        level.clause = kind
        level.is_query = level.is_query or kind is T.SELECT

    def _end_clause(self) -> None:
        level = self.levels[-1]
        if level.open_between is not None:
            self._slip(Slip.UNFINISHED, level.open_between, "BETWEEN has no AND")
            level.open_between = None
        if level.open_joins:
            self._slip(Slip.JOIN_WITHOUT_ON, level.open_joins[0], "a JOIN has no ON")
            level.open_joins = ()

    def _function(self) -> str:
        """The word before the bracket that we are in."""
        opened_at = self.levels[-1].opened_at
        return self.tokens[opened_at - 1].text.lower() if opened_at > 0 else ""

    def _join(self, at: int) -> None:
        level = self.levels[-1]
        if level.is_query and level.clause in _ORDER:
            self._slip(Slip.CLAUSE_ORDER, at, f"JOIN must come before {level.clause.name.replace('_', ' ')}")
        elif level.clause is T.SELECT:
            self._slip(Slip.CLAUSE_ORDER, at, "JOIN must come right after FROM and its table")
        is_paste = self.tokens[at - 1].text.lower() == "paste"  # ClickHouse's, which the parser takes for an alias
        if is_paste or not _JOIN_NEEDS_NO_ON.isdisjoint(self.kinds[max(at - 3, 0) : at]):
            return
        joined = self.kinds[at + 1]
        may_be_array = self.dialect.unnest_alias_is_element and joined is T.VAR and self.kinds[at + 2] is T.DOT
        if joined not in (T.UNNEST, T.LATERAL) and not may_be_array:  # as in `left join o.items`
            level.open_joins += (at,)

    def _join_condition(self, at: int) -> None:
        level = self.levels[-1]
        level.open_joins = level.open_joins[:-1]

    def _type(self, at: int) -> None:
        """The word after `::` or `cast(a as`."""
        if at >= len(self.tokens) or self.kinds[at + 1] is T.DOT or not self.dialect.lacks_types:
            return
        word = self.tokens[at].text.lower()
        is_unknown = self.kinds[at] is T.VAR and word.isalpha()
        meant = next((type for type in EVERYDAY_TYPES if is_one_slip(word, type)), None) if is_unknown else None
        if meant or word in self.dialect.lacks_types.split():
            message = f"this warehouse has no type {word}"
            self.faults.append(Fault(FaultKind.SYNTAX, word, NOTHING, message, meant, self.tokens[at].line))

    def _double_colon(self, at: int) -> None:
        self._type(at + 1)

    def _not(self, at: int) -> None:
        if self.tokens[at].text == "!" and self.kinds[at - 1] is T.EQ:
            self._slip(Slip.BANG, at, "`=!` stands where `!=` is due")
        elif (
            self.kinds[at + 1] is T.NULL
            and self.kinds[at - 1] in (T.VAR, T.IDENTIFIER, T.R_PAREN)
            and self.levels[-1].clause
        ):
            self._slip(Slip.NULL_TEST_WITHOUT_IS, at, "IS is missing before NOT NULL")

    def _when(self, at: int) -> None:
        self._then_is_due(at)
        if self.kinds[at - 1] is not T.ALIAS:
            self.levels[-1].open_when = at

    def _end(self, at: int) -> None:
        if (
            self.kinds[at - 1] not in _BEFORE_AN_OPERAND and self.kinds[at + 1] is not T.THEN
        ):  # or it is a column's name
            self._then_is_due(at)

    def _then(self, at: int) -> None:
        self.levels[-1].open_when = None

    def _then_is_due(self, at: int) -> None:
        level = self.levels[-1]
        if level.open_when is not None and self.kinds[at - 1] is not T.CASE:
            self._slip(Slip.UNFINISHED, level.open_when, "WHEN has no THEN")
        level.open_when = None

    def _set_operation(self, at: int) -> None:
        if self.kinds[at] is T.EXCEPT and self.kinds[at - 1] is T.STAR:
            return
        level = self.levels[-1]
        if level.is_query and level.clause in (T.ORDER_BY, T.LIMIT):
            self._slip(Slip.SORTED_ARM, at, f"an arm of a {self._word(at)} needs brackets to be sorted or limited")
        self._end_clause()
        level.clause = None

    def _pipe(self, at: int) -> None:
        self._end_clause()
        self.levels[-1].clause = None

    def _with(self, at: int) -> None:
        level = self.levels[-1]
        if level.clause is T.WITH and self.kinds[at - 1] in (T.R_PAREN, T.COMMA) and self.kinds[at + 2] is T.ALIAS:
            self._slip(Slip.UNFINISHED, at, "a second WITH stands where a comma is due")
        if self.kinds[at - 1] in (None, T.L_PAREN, T.SEMICOLON):
            level.clause = T.WITH

    def _as(self, at: int) -> None:
        following = self.kinds[at + 1]
        if following is T.VAR and self.levels[-1].is_query:  # as nearly all are
            return
        in_from = self.levels[-1].clause in (T.FROM, T.ON)
        if following in (T.COMMA, T.R_PAREN, T.GROUP_BY, T.ORDER_BY, None) or (in_from and self._ends_a_list(at + 1)):
            self._slip(Slip.UNFINISHED, at, "no name follows AS")
        if self._function() in _CASTS:
            self._type(at + 1)

    def _between(self, at: int) -> None:
        if self.kinds[at - 1] is T.BETWEEN:
            self._slip(Slip.UNFINISHED, at, "BETWEEN is written twice")
        if self.kinds[at - 1] is not T.ALIAS:
            self.levels[-1].open_between = at

    def _and(self, at: int) -> None:
        level = self.levels[-1]
        ends_a_bound = self.kinds[at - 1] is T.VAR and self.tokens[at - 1].text.lower() in ("preceding", "following")
        if ends_a_bound and level.open_between is None and level.clause is T.ORDER_BY and not level.is_query:
            self._slip(Slip.UNFINISHED, at, "a window's frame has AND and no BETWEEN")
        level.open_between = None

    def _string(self, at: int) -> None:
        if self.kinds[at - 1] is not T.STRING or self.levels[-1].clause or self.kinds[at - 2] is T.INTERVAL:
            return
        if self.tokens[at - 1].line == self.tokens[at].line:  # across lines, standard SQL joins them
            self._slip(Slip.ADJACENT_STRINGS, at, "a comma is missing between two strings")

    def _equals(self, at: int) -> None:
        if self.tokens[at].text == "==":
            self._slip(Slip.DOUBLE_EQUALS, at, "this warehouse has no `==`")

    def _interval(self, at: int) -> None:
        if self.kinds[at + 1] is T.NUMBER:
            self._slip(Slip.UNQUOTED_INTERVAL, at, "an INTERVAL needs quotes, as in interval '1 day'")

    def _plus(self, at: int) -> None:
        if self.kinds[at - 1] not in _BEFORE_A_SIGN:
            return
        operand = self.kinds[at + 1 : at + 4]
        is_literal = operand[0] in _TIME_TYPES and operand[1] in (T.STRING, T.NUMBER)
        is_cast = operand[:2] == [T.STRING, T.DCOLON] and operand[2] in _TIME_TYPES
        if is_literal or is_cast:
            self._slip(Slip.PLUS_BEFORE_TIME, at, "a stray `+` stands before a date, a time or an interval")

    def _semicolon(self, at: int) -> None:
        if self.kinds[at + 1] is None:
            self._slip(Slip.CLOSING_SEMICOLON, at, "it ends in a semicolon, and dbt puts it in brackets")
        self.levels[-1].clause = None


_STEPS: dict[T | None, Callable[[_Reader, int], None]] = {
    **dict.fromkeys((T.L_PAREN, T.L_BRACKET, T.L_BRACE), _Reader._open),
    **dict.fromkeys(_CLOSERS, _Reader._close),
    **dict.fromkeys((T.SELECT, T.FROM, T.ON, T.PARTITION_BY, *_ORDER), _Reader._start_clause),
    **dict.fromkeys(_SET_OPERATIONS, _Reader._set_operation),
    T.JOIN: _Reader._join,
    T.USING: _Reader._join_condition,
    T.DCOLON: _Reader._double_colon,
    T.NOT: _Reader._not,
    T.WHEN: _Reader._when,
    T.THEN: _Reader._then,
    T.ELSE: _Reader._then_is_due,
    T.END: _Reader._end,
    T.COMMA: _Reader._comma,
    T.PIPE_GT: _Reader._pipe,
    T.WITH: _Reader._with,
    T.ALIAS: _Reader._as,
    T.BETWEEN: _Reader._between,
    T.AND: _Reader._and,
    T.STRING: _Reader._string,
    T.EQ: _Reader._equals,
    T.PLUS: _Reader._plus,
    T.INTERVAL: _Reader._interval,
    T.SEMICOLON: _Reader._semicolon,
}
