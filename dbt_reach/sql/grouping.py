"""GROUP BY, and aggregation without it."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.graph import FaultKind
from dbt_reach.core.refusals import Slip
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.misuse import check_row_by_row, row_by_row
from dbt_reach.sql.names import find
from dbt_reach.sql.scope import Aliases, Scope
from dbt_reach.sql.select_list import Output
from dbt_reach.sql.ungrouped import check_grouped
from dbt_reach.sql.values import NOTHING, ONE_ROW, Frame, Value, combine, no_keys, tagged

_SETS = (exp.Rollup, exp.Cube, exp.GroupingSets)


def by_position(node: exp.Expr, outputs: list[Output], scope: Scope) -> Output | None:
    if not (type(node) is exp.Literal and node.is_int):
        return None
    if any(source.frame.rest for source in scope.sources) and any(i.is_star for i in _select_of(node).selects):
        # A star over unknown columns moves every position.
        everything = [output.value for output in outputs] + [source.whole() for source in scope.sources]
        return Output("", combine(("position", node.name), everything), opaque=True)
    if not 0 < int(node.name) <= len(outputs):
        message = f"it groups or orders by column {node.name} of {len(outputs)}"
        scope.binder.fault(FaultKind.GROUPING, node.name, scope.frame.row_inputs, message, node)
        return None
    return outputs[int(node.name) - 1]


def _select_of(node: exp.Expr) -> exp.Query:
    query = node.find_ancestor(exp.Select, exp.SetOperation, exp.Subquery)
    assert isinstance(query, exp.Query)
    return query


def grouped(select: exp.Select, outputs: list[Output], scope: Scope) -> Frame:
    frame, group = scope.frame, select.args.get("group")
    if not group and not scope.calls.aggregates:
        return frame
    plain = [output for output in outputs if not output.aggregates]
    if not group:
        check_grouped(select, outputs, [], scope)
        return Frame({}, ONE_ROW, NOTHING)
    if group.args.get("all") and not group.expressions:
        if any(output.opaque for output in plain):  # each may or may not be a key
            return replace(frame.decided_by("group by all", [output.value for output in plain]), keys=no_keys)
        keys = [output.value for output in plain]
        check_grouped(select, outputs, keys, scope)
        rests = [rest.whole() for source in scope.sources if (rest := source.rest()) and select.is_star]
        return frame.grouped_by(keys + rests)

    members: list[Value] = []
    keys = [_group_key(key, outputs, members, scope) for key in group.expressions]
    extras = {key: value for key, value in group.args.items() if value and key != "expressions"}
    sets = [node for value in extras.values() if isinstance(value, list) for node in value]
    keys += [_group_key(node, outputs, members, scope) for node in sets]
    check_grouped(select, outputs, members, scope)
    if _has_sets(group):
        return replace(frame.decided_by(("grouping sets", group.args.get("all"), *sorted(extras)), keys), keys=no_keys)
    return frame.grouped_by(keys)


def _group_key(node: exp.Expr, outputs: list[Output], members: list[Value], scope: Scope) -> Value:
    """`rollup (a, b)` is one key, and adds `a` and `b` to `members`."""
    binder = scope.binder
    if isinstance(node, (*_SETS, exp.Tuple)):
        return combine(type(node), [_group_key(part, outputs, members, scope) for part in node.expressions])
    if output := by_position(node.unnest(), outputs, scope):
        if output.aggregates:
            message = f"it groups by {output.name}, which is an aggregate"
            binder.fault(FaultKind.GROUPING, output.name, scope.frame.row_inputs, message, node)
        elif output.opaque and output.node:
            check_row_by_row("in GROUP BY", output.node, scope)
        members.append(output.value)
        return output.value
    if binder.refuses(Slip.ALIAS_IN_EXPRESSION) and type(node.unnest()) is not exp.Column:
        scope.alias_rank = Aliases.HIDDEN
    else:
        scope.alias_rank = Aliases.FIRST if binder.dialect.groups_by_aliases_first else Aliases.SECOND
    with row_by_row("in GROUP BY", node, scope):
        members.append(_output_called(node, outputs, scope) or evaluate(node, scope))
    return members[-1]


def _output_called(node: exp.Expr, outputs: list[Output], scope: Scope) -> Value | None:
    """In PostgreSQL, `select lower(a) ... group by lower` names the output that has no alias."""
    if not scope.binder.dialect.names_outputs_after_functions or type(node) is not exp.Column or node.table:
        return None
    name = scope.binder.name(node.this)
    if name in scope.aliases or find([node.this], scope):
        return None
    return next((output.value for output in outputs if output.name == name), None)


def has_plain_groups(select: exp.Select) -> bool:
    group = select.args.get("group")
    if not group or _has_sets(group):
        return False
    if group.expressions:  # some warehouses drop a constant key
        return any(key.is_int or isinstance(key, exp.Column) or key.find(exp.Column) for key in group.expressions)
    return any(type(item.unalias()) is exp.Column for item in select.expressions)  # GROUP BY ALL


def _has_sets(group: exp.Expr) -> bool:
    has_clause = any(value for key, value in group.args.items() if key not in ("expressions", "all"))
    return has_clause or any(isinstance(key, _SETS) for key in group.expressions)


def settle_outputs(select: exp.Select, outputs: list[Output], frame: Frame, scope: Scope) -> None:
    """Sets apart the outputs that are no longer the plain formulas that they look like."""
    group = select.args.get("group")
    if group and _has_sets(group):  # a key is nulled as a whole, whatever it is made of
        for output in outputs:
            output.value = tagged(output.value, Value(frame.rows.origin))
    elif frame.rows.origin == ONE_ROW.origin and scope.calls.aggregates:
        # `select count(*) from t where ok` always has one row, so its filter decides values instead.
        tag = Value(hash(scope.frame.rows), context=scope.frame.row_inputs)
        for output in outputs:
            if output.aggregates or output.opaque or output.value.sources:
                output.value = tagged(output.value, tag)
