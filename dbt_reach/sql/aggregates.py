"""Values that depend on other rows: aggregates, windows, row generators and subqueries."""

from typing import Any

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.graph import ROWS, FaultKind, Unanalysable
from dbt_reach.sql import expressions, logic, misuse
from dbt_reach.sql.keywords import WRAPPERS
from dbt_reach.sql.scope import Aliases, Handler, Scope
from dbt_reach.sql.structs import struct, with_fields
from dbt_reach.sql.values import Frame, Value, combine

_SKIP_NULLS = (exp.Sum, exp.Count, exp.Avg, exp.Min, exp.Max)
_ORDER_FREE = (
    *(*_SKIP_NULLS, exp.CountIf, exp.LogicalAnd, exp.LogicalOr, exp.Median, exp.PercentileCont, exp.PercentileDisc),
    *(exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop, exp.Corr, exp.ApproxDistinct),
)
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not, exp.Column, exp.Paren)
_ONE, _ZERO = exp.Literal.number(1), exp.Literal.number(0)


def _over_rows(value: Value, rows: int, order: Value | None = None) -> Value:
    """Makes the rows part of a value: `sum(x)` changes with a filter though its formula does not."""
    parts = [Value(rows), *([Value(order.fingerprint, context=order.inputs)] if order else [])]
    result = combine("over", [value, *parts], value.type)
    result.fields = value.fields and {name: _over_rows(field, rows, order) for name, field in value.fields.items()}
    return result


def aggregate(node: exp.Expr, scope: Scope) -> Value:
    rank = scope.alias_rank
    if rank is Aliases.EITHER:
        scope.alias_rank = Aliases.SECOND
    if type(node) is exp.Count and _counts_rows(node):
        value = Value(hash("count of rows"), types.INTEGER)
    elif counted := _counted_condition(node, scope):
        calls = scope.calls.aggregates + scope.calls.opaque
        value = combine("count where", [logic.predicate(counted, scope)], types.INTEGER)
        if scope.calls.aggregates + scope.calls.opaque > calls:
            misuse.check_nesting(node, scope)
    else:
        uses, calls = _uses(scope), scope.calls.aggregates + scope.calls.opaque
        value = expressions.operation(node, scope)
        if scope.calls.aggregates + scope.calls.opaque > calls:
            misuse.check_nesting(node, scope)
        reads_only_outer = scope.outer and value.sources and not scope.shared and uses == _uses(scope)
        # A missing column is not one of the scope's own either, and is the real fault.
        if reads_only_outer and node is not scope.windows.function and not scope.binder.has_faults():
            raise Unanalysable("its SQL aggregates the columns of an outer query inside a subquery")
    scope.alias_rank = rank
    if node is scope.windows.function:
        return value
    if isinstance(node, misuse.NEED_A_WINDOW):
        misuse.check_windowed(node, scope)
    scope.calls.aggregates += 1
    by_arrival = scope.frame.order and not isinstance(node, _ORDER_FREE) and not _has_own_order(node)
    return _over_rows(value, hash(scope.frame.rows), scope.frame.order if by_arrival else None)


def _has_own_order(call: exp.Expr) -> bool:
    """`string_agg(a order by b)`, as opposed to one that takes its rows as they come."""
    return isinstance(call.parent, exp.WithinGroup) or any(type(part) is exp.Order for part in call.iter_expressions())


def _row_number(node: exp.RowNumber, scope: Scope) -> Value:
    misuse.check_windowed(node, scope)
    return expressions.operation(node, scope)


def _uses(scope: Scope) -> int:
    return sum(source.uses for source in scope.sources) if scope.outer else 0


def _counts_rows(count: exp.Expr) -> bool:
    return not count.expressions and (count.this is None or type(count.this) in (exp.Star, exp.Literal))


def _counted_condition(call: exp.Expr, scope: Scope) -> exp.Expr | None:
    """The `c` of an aggregate that counts the rows for which `c` holds. These are all the same:

    count(case when c then 1 end)         and so `count(*) filter (where c)`
    count_if(c)                           where that gives 0, not null, for no rows
    sum(case when c then 1 else 0 end)    under GROUP BY only: of no rows at all, a sum is null
    """
    if scope.outer:  # `c` might be the outer query's
        return None
    if type(call) is exp.CountIf:
        return call.this if scope.binder.dialect.count_if_gives_zero and isinstance(call.this, _CONDITIONS) else None
    if type(call) not in (exp.Count, exp.Sum) or call.expressions:
        return None
    choice = call.this.unnest() if type(call.this) is exp.Paren else call.this
    if type(choice) is exp.Case and choice.this is None and len(choice.args["ifs"]) == 1:
        branch, otherwise = choice.args["ifs"][0], choice.args.get("default")
    elif type(choice) is exp.If:
        branch, otherwise = choice, choice.args.get("false")
    else:
        return None
    if type(call) is exp.Count:
        is_count = type(branch.args["true"]) is exp.Literal and (otherwise is None or type(otherwise) is exp.Null)
    else:
        has_rows = (
            scope.has_plain_groups and call is not scope.windows.function and not isinstance(call.parent, WRAPPERS)
        )
        is_count = has_rows and branch.args["true"] == _ONE and otherwise == _ZERO
    return branch.this if is_count else None


def _filter(node: exp.Filter, scope: Scope) -> Value:
    """`sum(x) FILTER (WHERE c)` is `sum(CASE WHEN c THEN x END)`."""
    call = node.this
    if type(call) not in _SKIP_NULLS or call.expressions or call is scope.windows.function:
        return expressions.operation(node, scope)
    call = call.copy()
    if type(call) is exp.Count and _counts_rows(call):
        call.set("this", exp.Literal.number(1))
    (operand, *others) = call.this.expressions if isinstance(call.this, exp.Distinct) else [call.this]
    if others or operand.is_star:
        return expressions.operation(node, scope)
    operand.replace(exp.If(this=node.expression.this.copy(), true=operand.copy()))
    return aggregate(call, scope)


def generator(node: exp.Expr, scope: Scope) -> Value:
    value = _over_rows(expressions.operation(node, scope), hash(scope.frame.rows))
    scope.calls.generators.append(value)
    return value


def _window(node: exp.Window, scope: Scope) -> Value:
    clauses = _window_clauses(node, scope)
    function = node.this
    while isinstance(function, WRAPPERS):
        function = function.this
    misuse.check_window(node, function, scope)
    scope.calls.opaque += 1
    scope.calls.windows += 1
    enclosing, scope.windows.function = scope.windows.function, function
    call = expressions.evaluate(node.this, scope)
    scope.windows.function = enclosing

    partition = [expressions.evaluate(key, scope) for key in clauses.pop("partition_by", ())]
    others = [expressions.argument(clause, scope) for _, clause in sorted(clauses.items())]
    value = combine(("window", *sorted(clauses)), [call, combine("by", partition, ordered=False), *others], call.type)
    # `row_number() over ()` follows the order in which rows arrive; `sum(x) over ()` does not.
    by_arrival = "order" not in clauses and ("spec" in clauses or not isinstance(function, _ORDER_FREE))
    value = _over_rows(with_fields(value, [call]), scope.windows.rows, scope.frame.order if by_arrival else None)
    if isinstance(function, exp.RowNumber):
        scope.calls.numberings.append(frozenset(part.fingerprint for part in (value, *partition)))
    return value


def _window_clauses(node: exp.Window, scope: Scope) -> dict[str, Any]:
    """`over (w order by b) ... window w as (partition by a)` is `over (partition by a order by b)`."""
    clauses = {key: clause for key, clause in node.args.items() if clause and key not in ("this", "over")}
    for _ in scope.windows.named:  # one may build on another, and a circle must end
        if "alias" in clauses and (named := scope.windows.named.get(clauses["alias"].name.lower())):
            del clauses["alias"]
            clauses = {key: clause for key, clause in named.args.items() if clause and key != "this"} | clauses
    if "alias" in clauses and node.text("over").upper() == "OVER":
        name = clauses["alias"].name.lower()
        scope.binder.fault(FaultKind.GROUPING, name, scope.frame.row_inputs, f"window {name} is not defined")
    return clauses


def _subquery(node: exp.Expr, scope: Scope) -> Value:
    frame = scope.binder.query(node, scope)
    values, kind = frame.values(), node.unnest().args.get("kind")
    if not kind:
        _check_width(node, frame, scope)
    inner = values[0] if len(values) == 1 and not kind else struct(list(frame.columns.items()), frame.rest)
    rows = Value(hash(frame.rows), context=frame.row_inputs)
    order = None if type(node.parent) is exp.In else frame.order
    return with_fields(_over_rows(combine("subquery", [inner, rows], inner.type), 0, order), [inner])


def _check_width(node: exp.Expr, frame: Frame, scope: Scope) -> None:
    user, dialect = node.parent, scope.binder.dialect
    is_compared = type(user) is exp.In and type(user.this) is exp.Column and not dialect.compares_structs_with_rows
    if (is_compared or type(user) is exp.Alias) and len(frame.columns) > 1 and not dialect.subqueries_make_tuples:
        inputs = frozenset((id, ROWS) for id in frame.relations)
        scope.binder.fault(
            FaultKind.WIDTH, "subquery", inputs, f"a subquery has {len(frame.columns)} columns where one is due"
        )


def _exists(node: exp.Exists, scope: Scope) -> Value:
    if not isinstance(node.this, exp.Query):
        return expressions.operation(node, scope)
    frame = scope.binder.query(node.this, scope)
    return Value(hash(("exists", frame.rows)), types.BOOLEAN, context=frame.row_inputs)


HANDLERS: dict[type, Handler] = {
    exp.AggFunc: aggregate,
    exp.RowNumber: _row_number,
    exp.Filter: _filter,
    exp.Window: _window,
    exp.Exists: _exists,
    **dict.fromkeys((exp.Subquery, exp.Select, exp.SetOperation), _subquery),
    **dict.fromkeys((exp.Explode, exp.ExplodingGenerateSeries, exp.Inline, exp.Stack), generator),
}
