"""One SELECT, clause by clause in the order in which a warehouse applies them."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.graph import Unanalysable
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.filters import Condition, condition, filtered
from dbt_reach.sql.joins import bind_from
from dbt_reach.sql.scope import Aliases, Scope
from dbt_reach.sql.select_list import Output, SelectList, item_rank
from dbt_reach.sql.values import NOTHING, ONE_ROW, Frame, Value, combine, named, no_keys, tagged

_UNDERSTOOD = {
    *("with_", "expressions", "from_", "joins", "laterals", "where", "prewhere", "group", "having", "windows"),
    *("qualify", "distinct", "order", "limit", "offset", "exclude", "kind"),
    *("hint", "locks", "format", "distribute", "sort", "cluster"),  # these decide no result
}
_ALLOWS_UNGROUPED = ("mysql", "sqlite", "singlestore", "clickhouse")


def bind_select(select: exp.Select, scope: Scope) -> Frame:
    args = select.args
    items = SelectList(select, scope)
    scope.windows = {window.name.lower(): window for window in args.get("windows") or ()}
    scope.alias_rank = item_rank(scope) if scope.binder.dialect.name != "clickhouse" else Aliases.SECOND
    bind_from(select, scope)
    _unforeseen_clauses(select, scope)
    scope.alias_rank = item_rank(scope)
    for key in ("prewhere", "where"):
        scope.frame = filtered(scope.frame, _clause(select, key, scope))
    having = _late_clause(select, "having", scope)
    scope.window_rows = hash((scope.frame.rows, bool(args.get("group")), having.fingerprints))
    outputs, rest = items.bind()
    qualify = _late_clause(select, "qualify", scope)
    order = ordering(select, outputs, scope)
    frame = filtered(_grouped(select, outputs, scope), having)
    if frame.rows.origin == ONE_ROW.origin and scope.aggregates:
        _tie_to_rows(outputs, scope.frame)
    if scope.numberings:
        frame = frame.with_keys(scope.numberings)
    frame = filtered(frame, qualify)
    if scope.generators:
        frame = replace(frame.decided_by("generate", scope.generators, ordered=False), keys=no_keys)
    excluded = {scope.binder.name(column.this) for column in args.get("exclude") or ()}
    columns = [(output.name, output.value) for output in outputs if output.name not in excluded]
    frame = replace(frame, columns=named(columns, scope.binder.renames_repeats), rest=rest, order=order or frame.order)
    frame.relations = frozenset().union(*(source.frame.relations for source in scope.sources))
    return limited(select, _distinct(select, frame, outputs, scope), scope)


def _clause(select: exp.Select, key: str, scope: Scope) -> Condition:
    clause = select.args.get(key)
    return condition(clause and clause.this, scope)


def _late_clause(select: exp.Select, key: str, scope: Scope) -> Condition:
    scope.alias_rank = Aliases.EITHER
    return _clause(select, key, scope)


def _unforeseen_clauses(select: exp.Select, scope: Scope) -> None:
    for key, clause in select.args.items():
        if not clause or key in _UNDERSTOOD:
            continue
        if key in ("match", "pivots", "into", "for_"):
            raise Unanalysable(f"its SQL has a clause that cannot be followed ({key.strip('_')})")
        nodes = clause if isinstance(clause, list) else [clause]
        if key == "connect":
            scope.variables |= {"level"}
        values = [evaluate(node, scope) if key == "connect" else Value(hash(repr(node))) for node in nodes]
        scope.frame = replace(scope.frame.decided_by(key, values), keys=no_keys)


def _by_position(node: exp.Expr, outputs: list[Output], scope: Scope) -> Output | None:
    if not (type(node) is exp.Literal and node.is_int):
        return None
    if any(source.frame.rest for source in scope.sources) and any(i.is_star for i in _select_of(node).selects):
        # A star over unknown columns moves every position.
        everything = [output.value for output in outputs] + [source.whole() for source in scope.sources]
        return Output("", combine(("position", node.name), everything), opaque=True)
    if not 0 < int(node.name) <= len(outputs):
        message = f"it groups or orders by column {node.name} of {len(outputs)}"
        scope.binder.fault("grouping", node.name, scope.frame.row_inputs, message)
        return None
    return outputs[int(node.name) - 1]


def _select_of(node: exp.Expr) -> exp.Query:
    query = node.find_ancestor(exp.Select, exp.SetOperation, exp.Subquery)
    assert isinstance(query, exp.Query)
    return query


def _grouped(select: exp.Select, outputs: list[Output], scope: Scope) -> Frame:
    frame, group = scope.frame, select.args.get("group")
    if not group and not scope.aggregates:
        return frame
    plain = [output for output in outputs if not output.aggregates]
    scope.alias_rank = Aliases.FIRST if scope.binder.dialect.name in ("bigquery", "clickhouse") else Aliases.SECOND
    if group and group.args.get("all") and not group.expressions:
        if any(output.opaque for output in plain):  # each may or may not be a key
            return replace(frame.decided_by("group by all", [output.value for output in plain]), keys=no_keys)
        rests = [rest.whole() for source in scope.sources if (rest := source.rest()) and select.is_star]
        return frame.grouped_by([output.value for output in plain] + rests)
    if not group:
        _check_grouping(plain, [], scope)
        return Frame({}, ONE_ROW, NOTHING)
    keys = [_group_key(key, outputs, scope) for key in group.expressions]
    extras = {key: value for key, value in group.args.items() if value and key != "expressions"}
    if extras or any(isinstance(key, exp.Rollup | exp.Cube | exp.GroupingSets) for key in group.expressions):
        sets = [node for value in extras.values() if isinstance(value, list) for node in value]
        keys += [_group_key(node, outputs, scope) for node in sets]
        return replace(frame.decided_by(("grouping sets", *sorted(extras)), keys), keys=no_keys)
    _check_grouping(plain, keys, scope)
    return frame.grouped_by(keys)


def _group_key(node: exp.Expr, outputs: list[Output], scope: Scope) -> Value:
    if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
        return combine(type(node), [_group_key(part, outputs, scope) for part in node.expressions])
    output = _by_position(node.unnest(), outputs, scope)
    if output and output.aggregates:
        message = f"it groups by {output.name}, which is an aggregate"
        scope.binder.fault("grouping", output.name, scope.frame.row_inputs, message)
    return output.value if output else evaluate(node, scope)


def _check_grouping(plain: list[Output], keys: list[Value], scope: Scope) -> None:
    if scope.outer or scope.binder.dialect.name in _ALLOWS_UNGROUPED or scope.binder.portable:
        return
    if any(source.frame.rest for source in scope.sources):
        return
    fingerprints = {key.fingerprint for key in keys}
    sources = NOTHING.union(*(key.sources for key in keys))
    for output in plain:
        if output.opaque or output.value.fingerprint in fingerprints:
            continue
        is_column = output.bare and any(output.name in source.frame.columns for source in scope.sources)
        if is_column or (output.value.sources - sources and not output.value.context):
            message = f"column {output.name} is neither grouped nor aggregated"
            scope.binder.fault("grouping", output.name, output.value.sources, message)


def _tie_to_rows(outputs: list[Output], aggregated: Frame) -> None:
    """A query that aggregates everything always has one row, so its input rows decide its values instead."""
    tag = Value(hash(aggregated.rows), context=aggregated.row_inputs)
    for output in outputs:
        if output.aggregates or output.opaque or output.value.sources:
            output.value = tagged(output.value, tag)


def _sort_key(node: exp.Expr, outputs: list[Output], scope: Scope) -> Value:
    if isinstance(node, exp.Var) and node.name.upper() == "ALL":
        return combine("all", [output.value for output in outputs] + [s.whole() for s in scope.sources if s.frame.rest])
    if output := _by_position(node, outputs, scope):
        return output.value
    if isinstance(node, exp.Column) and not node.table and isinstance(node.this, exp.Identifier):
        name = scope.binder.name(node.this)
        if output := next((output for output in outputs if output.name == name), None):
            return output.value
    scope.alias_rank = Aliases.EITHER
    return evaluate(node, scope)


def ordering(query: exp.Expr, outputs: list[Output], scope: Scope) -> Value | None:
    if not (order := query.args.get("order")):
        return None
    keys = []
    for key in order.expressions:
        if key.args.get("with_fill"):
            scope.generators.append(evaluate(key, scope))
        direction = (bool(key.args.get("desc")), bool(key.args.get("nulls_first")))
        keys.append(combine(direction, [_sort_key(key.this, outputs, scope)]))
    return combine("order", keys)


def _distinct(select: exp.Select, frame: Frame, outputs: list[Output], scope: Scope) -> Frame:
    if not (distinct := select.args.get("distinct")):
        return frame
    if not (on := distinct.args.get("on")):
        return frame.grouped_by(frame.values())
    keys = [_sort_key(key, outputs, scope) for key in (on.expressions if isinstance(on, exp.Tuple) else [on])]
    frame = frame.decided_by("distinct on", [combine("keys", keys), *([frame.order] if frame.order else [])])
    return frame.with_keys([frozenset(key.fingerprint for key in keys)])


def limited(query: exp.Expr, frame: Frame, scope: Scope) -> Frame:
    limits = [evaluate(query.args[key], scope) for key in ("limit", "offset") if query.args.get(key)]
    if not limits:
        return frame
    frame = frame.decided_by("limit", [*limits, *([frame.order] if frame.order else [])])
    limit = query.args.get("limit")
    is_one = isinstance(limit, exp.Limit) and limit.expression == exp.Literal.number(1)
    is_plain = is_one and limit and not any(value for key, value in limit.args.items() if key != "expression")
    return frame.with_keys([frozenset()]) if is_plain else frame
