"""WHERE, HAVING, QUALIFY and ON: sets of terms that keep rows."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.column_types import BOOLEAN, kind_of
from dbt_reach.sql import logic
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import Frame, Value, inputs_of


class Condition(NamedTuple):
    terms: list[Value]
    fixed: frozenset[int] = frozenset()
    """Fingerprints of the values that it allows only one of."""
    ties: tuple[tuple[Value, Value], ...] = ()
    """Values that it equates, of which the first does not come from the joined side."""

    @property
    def fingerprints(self) -> frozenset[int]:
        return frozenset(term.fingerprint for term in self.terms)


def condition(node: exp.Expr | None, scope: Scope, joined: Source | None = None) -> Condition:
    terms, fixed, ties = [], set(), []
    for term in _conjuncts(node):
        if _always_true(term):
            continue
        if flag := _tested_flag(term, scope):
            terms.append(flag)
            continue
        if type(term) is not exp.EQ or isinstance(term.expression, exp.Any | exp.All):
            terms += logic.terms(term, exp.And, scope)
            continue
        left, right = _side(term.this, scope, joined), _side(term.expression, scope, joined)
        terms.append(logic.compare(exp.EQ, left.value, right.value, scope))
        for side, other in ((left, right), (right, left)):
            # A string would not do: under a collation or a cast it can equal several values.
            if other.node.is_int:
                fixed.add(side.value.fingerprint)
            if joined and not other.is_joined:
                ties.append((other.value, side.value))
    return Condition(terms, frozenset(fixed), tuple(ties))


def _tested_flag(term: exp.Expr, scope: Scope) -> Value | None:
    """A filter drops null as it drops false, so `flag IS TRUE` is `flag = TRUE` there."""
    if type(term) is not exp.Is or term.args.get("negate") or type(term.expression) is not exp.Boolean:
        return None
    if type(term.this) is not exp.Column or kind_of((flag := evaluate(term.this, scope)).type) != BOOLEAN:
        return None
    return logic.compare(exp.EQ, flag, evaluate(term.expression, scope), scope)


class _Side(NamedTuple):
    node: exp.Expr
    value: Value
    is_joined: bool


def _side(node: exp.Expr, scope: Scope, joined: Source | None) -> _Side:
    uses = joined and joined.uses
    value = evaluate(node, scope)
    return _Side(node, value, uses != (joined and joined.uses))


def _conjuncts(node: exp.Expr | None) -> Iterator[exp.Expr]:
    pending = [node] if node else []
    while pending:
        term = pending.pop()
        if type(term) is exp.Paren:
            pending.append(term.this)
        elif type(term) is exp.And:
            pending += [term.expression, term.this]
        else:
            yield term


def _always_true(term: exp.Expr) -> bool:
    if type(term) is exp.Boolean:
        return bool(term.this)
    return type(term) is exp.EQ and term.this.is_int and term.this == term.expression


def filtered(frame: Frame, by: Condition) -> Frame:
    if not by.terms:
        return frame
    rows = frame.rows._replace(filters=frame.rows.filters | by.fingerprints)
    known = frame.keys
    keys = (lambda: frozenset(key - by.fixed for key in known())) if by.fixed else known
    return replace(frame, rows=rows, row_inputs=frame.row_inputs | inputs_of(by.terms), keys=keys)
