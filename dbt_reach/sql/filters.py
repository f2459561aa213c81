"""WHERE, HAVING, QUALIFY and ON: sets of terms that keep rows."""

from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.graph import Rows
from dbt_reach.sql.expressions import evaluate, operands
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.type_faults import check_types
from dbt_reach.sql.values import Frame, Value, inputs_of


class Condition(NamedTuple):
    terms: list[Value]
    fixed: frozenset[int] = frozenset()
    """Fingerprints of the values that it allows only one of, for each row on the other side."""

    @property
    def fingerprints(self) -> frozenset[int]:
        return frozenset(term.fingerprint for term in self.terms)


def condition(node: exp.Expr | None, scope: Scope) -> Condition:
    terms, fixed = [], set()
    for term in operands(node) if node else ():
        if _always_true(term):
            continue
        terms.append(evaluate(term, scope))
        if type(term) is exp.EQ:
            for side, other in ((term.this, term.expression), (term.expression, term.this)):
                # A string would not do: under a collation or a cast it can equal several values.
                if other.is_int:
                    fixed.add(evaluate(side, scope).fingerprint)
    if terms:
        check_types(exp.Where(), {"this": terms}, scope.binder)
    return Condition(terms, frozenset(fixed))


def _always_true(term: exp.Expr) -> bool:
    if type(term) is exp.Boolean:
        return bool(term.this)
    return type(term) is exp.EQ and term.this.is_int and term.this == term.expression


def filtered(frame: Frame, by: Condition) -> Frame:
    if not by.terms:
        return frame
    rows = Rows(frame.rows.origin, frame.rows.filters | by.fingerprints)
    known = frame.keys
    keys = (lambda: frozenset(key - by.fixed for key in known())) if by.fixed else known
    return replace(frame, rows=rows, row_inputs=frame.row_inputs | inputs_of(by.terms), keys=keys)
