"""SQL that parses, and uses a thing where no warehouse, or not this one, allows it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sqlglot import exp

from dbt_reach.core.graph import FaultKind
from dbt_reach.core.refusals import Slip
from dbt_reach.sql.keywords import WRAPPERS
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import NOTHING

_SURELY_AGGREGATES = (
    *(exp.Sum, exp.Count, exp.Avg, exp.Min, exp.Max, exp.CountIf, exp.Median, exp.Stddev, exp.ApproxDistinct),
    *(exp.GroupConcat, exp.ArrayAgg, exp.LogicalAnd, exp.LogicalOr),
)
"""sqlglot takes other functions for aggregates too, and some warehouse has a plain function of each such name."""
NEED_A_WINDOW = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.Lag, exp.Lead)
_NEVER_WINDOWED = (exp.Coalesce, exp.Round, exp.Abs, exp.Lower, exp.Upper, exp.Cast, exp.Nullif, exp.Column)


@contextmanager
def row_by_row(place: str, node: exp.Expr | None, scope: Scope, allow_aggregates: bool = False) -> Iterator[None]:
    """Checks a part of the query, evaluated inside this block, in which no window or aggregate may stand."""
    calls = scope.calls
    aggregates, opaque = calls.aggregates, calls.opaque
    yield
    if node and (calls.opaque > opaque or (calls.aggregates > aggregates and not allow_aggregates)):
        check_row_by_row(place, node, scope, allow_aggregates)


def check_row_by_row(place: str, node: exp.Expr, scope: Scope, allow_aggregates: bool = False) -> None:
    """`place` completes "... cannot stand": "in WHERE"."""
    for part in _own_nodes(node):
        if what := _kind_of_call(part, allow_aggregates):
            scope.binder.misuse(f"{what} {place}", f"{what} cannot stand {place}", part)
            return
        formula = _formula_behind(part, scope)
        kinds = [_kind_of_call(inner, allow_aggregates) for inner in _own_nodes(formula)] if formula else []
        if what := next(filter(None, kinds), None):
            # A parent may be to blame: the name meant its column, until that was dropped.
            name = scope.binder.name(part.this)
            inputs = NOTHING.union(*(source.places_for(name) for source in scope.sources))
            scope.binder.fault(FaultKind.GROUPING, name, inputs, f"{name} is {what}, which cannot stand {place}", part)
            return


def _own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """A subquery has aggregates of its own."""
    return node.walk(prune=lambda part: isinstance(part, exp.Query))


def _kind_of_call(node: exp.Expr, allow_aggregates: bool) -> str | None:
    if type(node) is exp.Window and node.text("over").upper() == "OVER":
        return "a window function"
    if allow_aggregates or type(node) not in _SURELY_AGGREGATES or _window_of(node):
        return None
    is_scalar = isinstance(node, exp.Min | exp.Max) and node.expressions  # SQLite's `max(a, b)`
    return None if is_scalar else "an aggregate"


def _window_of(call: exp.Expr) -> exp.Expr | None:
    """The OVER that belongs to a call."""
    while call.arg_key == "this" and call.parent:
        if isinstance(call.parent, exp.Window):
            return call.parent
        if not isinstance(call.parent, (*WRAPPERS, exp.Paren)):
            break
        call = call.parent
    return None


def _formula_behind(node: exp.Expr, scope: Scope) -> exp.Expr | None:
    """The select item that a bare name surely means."""
    if type(node) is not exp.Column or node.table or not isinstance(node.this, exp.Identifier):
        return None
    name = scope.binder.name(node.this)
    if node.find_ancestor(exp.Lambda, exp.Comprehension):  # it may be the variable
        return None
    if name not in scope.aliases or name in scope.shared or name.lower() in scope.variables:
        return None
    for place in scope.chain():
        if any(name in s.frame.columns or s.frame.rest or s.loose or s.alias == name for s in place.sources):
            return None
    return scope.aliases[name].node


def check_alias_order(select: exp.Select, scope: Scope) -> None:
    """`select b + 1 as a, 1 as b` uses `b` before it is defined."""
    if not scope.binder.dialect.refuses_later_aliases or scope.binder.portable or not scope.calls.aliases:
        return
    for position, item in enumerate(select.expressions):
        for column in _own_nodes(item):
            formula = _formula_behind(column, scope)
            if (
                formula
                and formula.parent
                and formula.parent.parent is select
                and (formula.parent.index or 0) > position
            ):
                name = scope.binder.name(column.this)
                inputs = NOTHING.union(*(source.places_for(name) for source in scope.sources))
                scope.binder.fault(
                    FaultKind.COLUMN, name, inputs, f"column {name} is used before it is defined", column
                )


def check_nesting(call: exp.Expr, scope: Scope) -> None:
    """`sum(max(a))` is refused, and `sum(max(a)) over ()` is not."""
    is_windowed = call is scope.windows.function
    if scope.binder.refuses(Slip.NESTED_AGGREGATE) and (is_windowed or type(call) in _SURELY_AGGREGATES):
        for operand in call.iter_expressions():
            place = "inside another window function" if is_windowed else "inside an aggregate"
            check_row_by_row(place, operand, scope, allow_aggregates=is_windowed)


def check_windowed(call: exp.Expr, scope: Scope) -> None:
    """`row_number()` needs an OVER."""
    is_hypothetical = isinstance(call.parent, exp.WithinGroup)  # `rank(3) within group (order by a)`
    if not _window_of(call) and not is_hypothetical and not call.find_ancestor(exp.MatchRecognize):
        name = call.sql_name().lower() if isinstance(call, exp.Func) else call.key
        scope.binder.misuse(f"{name} without over", f"{name}() needs an OVER clause", call)


def check_window(window: exp.Window, function: exp.Expr, scope: Scope) -> None:
    binder = scope.binder
    if isinstance(function, _NEVER_WINDOWED):
        binder.misuse("over", "OVER follows something that is neither an aggregate nor a window function", window)
    if isinstance(function.this, exp.Distinct):
        binder.slip(Slip.DISTINCT_IN_WINDOW, "this warehouse has no DISTINCT in a window function", window)
    if window.this.find(exp.IgnoreNulls):
        binder.slip(Slip.IGNORE_NULLS, "this warehouse has no IGNORE NULLS", window)


def check_join(join: exp.Join, right: Source, scope: Scope) -> None:
    """Before the joined table is added to the scope."""
    binder, args = scope.binder, join.args
    has_condition = args.get("on") or args.get("using")
    if join.kind == "CROSS" and has_condition:
        binder.slip(Slip.CROSS_JOIN_WITH_ON, "a CROSS JOIN takes no condition", join)
    namesake = scope.source(right.alias) if right.alias else None
    # Tables of one name from two schemas need no alias.
    if namesake is None or (isinstance(join.this, exp.Table) and join.this.db and not join.this.alias):
        return
    message = f"two of its tables are called {right.alias}"
    binder.slip(Slip.REPEATED_TABLE_ALIAS, message, join)
    # Where that alone is allowed, a column that both have is still ambiguous.
    shared = namesake.frame.columns.keys() & right.frame.columns.keys()
    named = args["on"].find_all(exp.Column) if args.get("on") else ()
    is_ambiguous = any(column.table.lower() == right.alias and column.name.lower() in shared for column in named)
    if is_ambiguous and not binder.dialect.takes_first_of_ambiguous:
        binder.misuse(message, message, join)
