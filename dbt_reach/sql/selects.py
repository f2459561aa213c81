"""One SELECT, clause by clause in the order in which a warehouse applies them."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.column_types import INTEGER, STRUCT, kind_of
from dbt_reach.core.graph import Unanalysable
from dbt_reach.core.refusals import Slip
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.filters import Condition, condition, filtered
from dbt_reach.sql.grouping import by_position, grouped, has_plain_groups, settle_outputs
from dbt_reach.sql.joins import bind_from
from dbt_reach.sql.misuse import check_alias_order, row_by_row
from dbt_reach.sql.scope import Aliases, Scope
from dbt_reach.sql.select_list import Output, SelectList, item_rank
from dbt_reach.sql.structs import listed_fields, struct
from dbt_reach.sql.values import ONE_ROW, UNNAMED, Frame, Rest, Value, combine, named, no_keys

_NO_CONDITION = Condition([])
_UNDERSTOOD = {
    *("with_", "expressions", "from_", "joins", "laterals", "where", "prewhere", "group", "having", "windows"),
    *("qualify", "distinct", "order", "limit", "offset", "exclude", "kind", "match", "pivots", "for_"),
    *("distribute", "sort", "cluster"),
    *("hint", "locks", "format"),  # these decide no result
}


def bind_select(select: exp.Select, scope: Scope) -> Frame:
    args = select.args
    items = SelectList(select, scope)
    scope.windows.named = {window.name.lower(): window for window in args.get("windows") or ()}
    scope.has_plain_groups = has_plain_groups(select)
    _bind_input(select, scope)

    having = _having(select, scope)
    is_grouped = bool(args.get("group") or having.terms)
    scope.windows.rows = hash((scope.frame.rows, having.fingerprints) if is_grouped else scope.frame.rows)
    outputs, rest, qualify, order = _bind_windowed(select, items, scope)
    frame = filtered(grouped(select, outputs, scope), having)
    if is_grouped and scope.calls.windows and not scope.outer:
        # Windows run over the groups, and `group by 1` needs the select list first, so that is bound twice.
        # Not in a subquery: each level of nesting would double the work.
        scope.windows.rows = hash(frame.rows)
        scope.aliases, scope.calls.numberings, scope.calls.generators = {}, [], []
        outputs, rest, qualify, order = _bind_windowed(select, SelectList(select, scope), scope)
    check_alias_order(select, scope)
    settle_outputs(select, outputs, frame, scope)
    if having.terms:
        frame = replace(frame, row_inputs=frame.row_inputs | scope.frame.row_inputs)

    if scope.calls.numberings:
        frame = frame.with_keys(scope.calls.numberings)
    frame = filtered(frame, qualify)
    if scope.calls.generators:
        frame = replace(frame.decided_by("generate", scope.calls.generators, ordered=False), keys=no_keys)
    frame = replace(_with_columns(select, frame, outputs, rest, scope), order=order or frame.order)
    frame = _distinct(select, frame, outputs, scope)
    frame = limited(select, frame, scope)
    return _as_document(args["for_"], frame) if args.get("for_") else frame


def _bind_input(select: exp.Select, scope: Scope) -> None:
    """FROM and WHERE, which give the scope its sources and its rows."""
    scope.alias_rank = Aliases.SECOND if scope.binder.dialect.from_sees_aliases else Aliases.HIDDEN
    bind_from(select, scope)
    _unforeseen_clauses(select, scope)
    scope.alias_rank = item_rank(scope)
    for key in ("prewhere", "where"):
        if clause := select.args.get(key):
            with row_by_row("in WHERE", clause, scope):
                scope.frame = filtered(scope.frame, condition(clause.this, scope))


def _bind_windowed(
    select: exp.Select, items: SelectList, scope: Scope
) -> tuple[list[Output], Rest | None, Condition, Value | None]:
    """The clauses that may call window functions: the select list, QUALIFY and ORDER BY."""
    outputs, rest = items.bind()
    qualify = _qualify(select, scope)
    return outputs, rest, qualify, ordering(select, outputs, scope)


def _with_columns(select: exp.Select, frame: Frame, outputs: list[Output], rest: Rest | None, scope: Scope) -> Frame:
    excluded = {scope.binder.name(column.this) for column in select.args.get("exclude") or ()}
    columns = [(output.name, output.value) for output in outputs if output.name not in excluded]
    if select.args.get("kind") == "VALUE" and len(columns) == 1:  # BigQuery: the value is the row
        value = columns[0][1]
        if kind_of(value.type) in (STRUCT, None):
            columns = listed_fields(value)
            rest = None if columns else Rest(value)
    relations = scope.relations()
    by_name = named(columns, scope.binder.dialect.renames_repeats)
    repeated = None
    if len(dict(columns)) < len(columns):
        repeated = next(name for (name, _), given in zip(columns, by_name, strict=True) if name != given)
    return replace(frame, columns=by_name, rest=rest, relations=relations, repeated=repeated)


def _as_document(clause: exp.Expr, frame: Frame) -> Frame:
    """SQL Server's FOR XML and FOR JSON make one text of all the rows."""
    rows = Value(hash((repr(clause), frame.rows)), context=frame.row_inputs)
    order = [Value(frame.order.fingerprint, context=frame.order.inputs)] if frame.order else []
    document = combine("document", [struct(list(frame.columns.items()), frame.rest), rows, *order])
    return Frame({UNNAMED: document}, ONE_ROW, relations=frame.relations)


def _having(select: exp.Select, scope: Scope) -> Condition:
    if not (clause := select.args.get("having")):
        return _NO_CONDITION
    scope.alias_rank = Aliases.HIDDEN if scope.binder.refuses(Slip.ALIAS_IN_HAVING) else Aliases.EITHER
    with row_by_row("in HAVING", clause, scope, allow_aggregates=True):
        return condition(clause.this, scope)


def _qualify(select: exp.Select, scope: Scope) -> Condition:
    scope.alias_rank = Aliases.EITHER
    clause = select.args.get("qualify")
    return condition(clause.this, scope) if clause else _NO_CONDITION


def _unforeseen_clauses(select: exp.Select, scope: Scope) -> None:
    """A clause that has no rule, such as CONNECT BY or SETTINGS, may decide the rows."""
    for key, clause in select.args.items():
        if not clause or key in _UNDERSTOOD:
            continue
        if key == "into":
            raise Unanalysable("its SQL writes to a table")
        nodes = clause if isinstance(clause, list) else [clause]
        if key == "connect":
            scope.variables = scope.variables | {"level": Value(hash("level"), INTEGER)}
        values = [evaluate(node, scope) if key == "connect" else Value(hash(repr(node))) for node in nodes]
        scope.frame = replace(scope.frame.decided_by(key, values), keys=no_keys)


def _sort_key(node: exp.Expr, outputs: list[Output], scope: Scope) -> Value:
    if isinstance(node, exp.Var) and node.name.upper() == "ALL":
        return combine("all", [output.value for output in outputs] + [s.whole() for s in scope.sources if s.frame.rest])
    if output := by_position(node, outputs, scope):
        return output.value
    node = node.unnest() if type(node) is exp.Paren else node
    if isinstance(node, exp.Column) and not node.table and isinstance(node.this, exp.Identifier):
        name = scope.binder.name(node.this)
        if output := next((output for output in outputs if output.name == name), None):
            return output.value
    scope.alias_rank = Aliases.HIDDEN if scope.binder.refuses(Slip.ALIAS_IN_EXPRESSION) else Aliases.EITHER
    return evaluate(node, scope)


def ordering(query: exp.Expr, outputs: list[Output], scope: Scope) -> Value | None:
    keys = []
    for clause in filter(None, map(query.args.get, ("distribute", "cluster", "sort", "order"))):
        for key in clause.expressions:
            node = key.this if isinstance(key, exp.Ordered) else key
            if type(node) is exp.Null or node.is_string:
                scope.binder.slip(Slip.CONSTANT_ORDER, "it orders by a constant that is no position", node)
            direction = (clause.key, bool(key.args.get("desc")), bool(key.args.get("nulls_first")))
            keys.append(combine(direction, [_sort_key(node, outputs, scope)]))
            if fill := key.args.get("with_fill"):
                scope.calls.generators.append(combine("fill", [keys[-1], evaluate(fill, scope)]))
    return combine("order", keys) if keys else None


def _distinct(select: exp.Select, frame: Frame, outputs: list[Output], scope: Scope) -> Frame:
    if not (distinct := select.args.get("distinct")):
        return frame
    if scope.binder.refuses(Slip.ORDER_OUTSIDE_DISTINCT) and select.args.get("order"):
        _check_distinct_order(select, outputs, scope)
    if not (on := distinct.args.get("on")):
        return frame.grouped_by(frame.values())
    keys = [_sort_key(key, outputs, scope) for key in _distinct_keys(on)]
    frame = frame.decided_by("distinct on", [combine("keys", keys), *([frame.order] if frame.order else [])])
    return frame.with_keys([frozenset(key.fingerprint for key in keys)])


def _check_distinct_order(select: exp.Select, outputs: list[Output], scope: Scope) -> None:
    """DISTINCT sorts by what it selects, and DISTINCT ON first of all by its own keys."""
    if any(source.frame.rest for source in scope.sources):
        return
    order, on = select.args["order"], select.args["distinct"].args.get("on")
    sorted_by = [_sort_key(key.this, outputs, scope).fingerprint for key in order.expressions]
    if on:
        keys = {_sort_key(key, outputs, scope).fingerprint for key in _distinct_keys(on)}
        if not set(list(dict.fromkeys(sorted_by))[: len(keys)]) <= keys:
            scope.binder.misuse("distinct on", "its ORDER BY must start with the keys of DISTINCT ON", order)
    elif not scope.calls.windows and not set(sorted_by) <= {output.value.fingerprint for output in outputs}:
        scope.binder.misuse("distinct", "with DISTINCT, ORDER BY can only use what is selected", order)


def _distinct_keys(on: exp.Expr) -> list[exp.Expr]:
    return on.expressions if isinstance(on, exp.Tuple) else [on]


def limited(query: exp.Expr, frame: Frame, scope: Scope) -> Frame:
    limits = [evaluate(query.args[key], scope) for key in ("limit", "offset") if query.args.get(key)]
    if not limits:
        return frame
    frame = frame.decided_by("limit", [*limits, *([frame.order] if frame.order else [])])
    # At most one row is unique on no columns at all.
    return frame.with_keys([frozenset()]) if _is_limit_one(query.args.get("limit")) else frame


def _is_limit_one(limit: exp.Expr | None) -> bool:
    """A plain `LIMIT 1`, without PERCENT, WITH TIES or BY."""
    if not isinstance(limit, exp.Limit) or limit.expression != exp.Literal.number(1):
        return False
    return not any(value for key, value in limit.args.items() if key != "expression")
