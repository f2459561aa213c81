"""GROUP BY, and aggregation without it."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.graph import FaultKind
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.scope import Aliases, Scope
from dbt_reach.sql.select_list import Output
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
        scope.binder.fault(FaultKind.GROUPING, node.name, scope.frame.row_inputs, message)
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
    scope.alias_rank = Aliases.FIRST if scope.binder.dialect.groups_by_aliases_first else Aliases.SECOND
    if group and group.args.get("all") and not group.expressions:
        if any(output.opaque for output in plain):  # each may or may not be a key
            return replace(frame.decided_by("group by all", [output.value for output in plain]), keys=no_keys)
        rests = [rest.whole() for source in scope.sources if (rest := source.rest()) and select.is_star]
        return frame.grouped_by([output.value for output in plain] + rests)
    if not group:
        _check_grouping(plain, [], scope)
        return Frame({}, ONE_ROW, NOTHING)
    keys = [_group_key(key, outputs, scope) for key in group.expressions]
    if _has_sets(group):
        extras = {key: value for key, value in group.args.items() if value and key != "expressions"}
        sets = [node for value in extras.values() if isinstance(value, list) for node in value]
        keys += [_group_key(node, outputs, scope) for node in sets]
        # Only by what the outputs are made of, since these keys are whole sets.
        _check_grouping([replace(output, bare=False) for output in plain], keys, scope)
        return replace(frame.decided_by(("grouping sets", group.args.get("all"), *sorted(extras)), keys), keys=no_keys)
    _check_grouping(plain, keys, scope)
    return frame.grouped_by(keys)


def _group_key(node: exp.Expr, outputs: list[Output], scope: Scope) -> Value:
    if isinstance(node, (*_SETS, exp.Tuple)):
        return combine(type(node), [_group_key(part, outputs, scope) for part in node.expressions])
    output = by_position(node.unnest(), outputs, scope)
    if output and output.aggregates:
        message = f"it groups by {output.name}, which is an aggregate"
        scope.binder.fault(FaultKind.GROUPING, output.name, scope.frame.row_inputs, message)
    return output.value if output else evaluate(node, scope)


def _check_grouping(plain: list[Output], keys: list[Value], scope: Scope) -> None:
    if scope.outer or scope.binder.dialect.allows_ungrouped or scope.binder.portable:
        return
    if any(source.frame.rest for source in scope.sources):
        return
    fingerprints = {key.fingerprint for key in keys}
    sources = NOTHING.union(*(key.sources for key in keys))
    # Postgres lets a primary key stand for its table, and the catalog does not say which column is one.
    keyed = {id for id, name in sources if name == "id"} if scope.binder.dialect.groups_by_primary_key else set()
    for output in plain:
        if keyed and all(id in keyed for id, _ in output.value.sources - sources):
            continue
        if output.opaque or output.value.fingerprint in fingerprints:
            continue
        is_column = output.bare and any(output.name in source.frame.columns for source in scope.sources)
        if is_column or (output.value.sources - sources and not output.value.context):
            message = f"column {output.name} is neither grouped nor aggregated"
            scope.binder.fault(FaultKind.GROUPING, output.name, output.value.sources, message)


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
