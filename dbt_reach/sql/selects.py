"""One SELECT, clause by clause in the order in which a warehouse applies them."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.column_types import INTEGER, STRUCT, kind_of
from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.filters import Condition, condition, filtered
from dbt_reach.sql.grouping import by_position, grouped, settle_outputs
from dbt_reach.sql.joins import bind_from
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
    scope.windows = {window.name.lower(): window for window in args.get("windows") or ()}
    scope.alias_rank = Aliases.SECOND if scope.binder.dialect.from_sees_aliases else Aliases.HIDDEN
    bind_from(select, scope)
    _unforeseen_clauses(select, scope)
    scope.alias_rank = item_rank(scope)
    for key in ("prewhere", "where"):
        scope.frame = filtered(scope.frame, _clause(select, key, scope))
    having = _late_clause(select, "having", scope)
    is_grouped = bool(args.get("group") or having.terms)
    scope.window_rows = hash((scope.frame.rows, having.fingerprints) if is_grouped else scope.frame.rows)
    outputs, rest = items.bind()
    qualify, order = _late_clause(select, "qualify", scope), ordering(select, outputs, scope)
    frame = filtered(grouped(select, outputs, scope), having)
    if is_grouped and scope.has_windows and not scope.outer:
        # Only now are the rows known that its windows run over. Not in a subquery: nesting would double the work.
        scope.window_rows, scope.aliases, scope.numberings, scope.generators = hash(frame.rows), {}, [], []
        outputs, rest = SelectList(select, scope).bind()
        qualify, order = _late_clause(select, "qualify", scope), ordering(select, outputs, scope)
    settle_outputs(select, outputs, frame, scope)
    if having.terms:
        frame = replace(frame, row_inputs=frame.row_inputs | scope.frame.row_inputs)
    if scope.numberings:
        frame = frame.with_keys(scope.numberings)
    frame = filtered(frame, qualify)
    if scope.generators:
        frame = replace(frame.decided_by("generate", scope.generators, ordered=False), keys=no_keys)
    frame = replace(_with_columns(select, frame, outputs, rest, scope), order=order or frame.order)
    frame = limited(select, _distinct(select, frame, outputs, scope), scope)
    return _as_document(args["for_"], frame) if args.get("for_") else frame


def _with_columns(select: exp.Select, frame: Frame, outputs: list[Output], rest: Rest | None, scope: Scope) -> Frame:
    excluded = {scope.binder.name(column.this) for column in select.args.get("exclude") or ()}
    columns = [(output.name, output.value) for output in outputs if output.name not in excluded]
    if select.args.get("kind") == "VALUE" and len(columns) == 1:  # BigQuery: the value is the row
        value = columns[0][1]
        if kind_of(value.type) in (STRUCT, None):
            columns = listed_fields(value)
            rest = None if columns else Rest(value)
    relations = frozenset().union(*(source.frame.relations for source in scope.sources))
    return replace(frame, columns=named(columns, scope.binder.dialect.renames_repeats), rest=rest, relations=relations)


def _as_document(clause: exp.Expr, frame: Frame) -> Frame:
    """SQL Server's FOR XML and FOR JSON make one text of all the rows."""
    rows = Value(hash((repr(clause), frame.rows)), context=frame.row_inputs)
    order = [Value(frame.order.fingerprint, context=frame.order.inputs)] if frame.order else []
    document = combine("document", [struct(list(frame.columns.items()), frame.rest), rows, *order])
    return Frame({UNNAMED: document}, ONE_ROW, relations=frame.relations)


def _clause(select: exp.Select, key: str, scope: Scope) -> Condition:
    clause = select.args.get(key)
    return condition(clause.this, scope) if clause else _NO_CONDITION


def _late_clause(select: exp.Select, key: str, scope: Scope) -> Condition:
    scope.alias_rank = Aliases.EITHER
    return _clause(select, key, scope)


def _unforeseen_clauses(select: exp.Select, scope: Scope) -> None:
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
    if isinstance(node, exp.Column) and not node.table and isinstance(node.this, exp.Identifier):
        name = scope.binder.name(node.this)
        if output := next((output for output in outputs if output.name == name), None):
            return output.value
    scope.alias_rank = Aliases.EITHER
    return evaluate(node, scope)


def ordering(query: exp.Expr, outputs: list[Output], scope: Scope) -> Value | None:
    keys = []
    for clause in filter(None, map(query.args.get, ("distribute", "cluster", "sort", "order"))):
        for key in clause.expressions:
            node = key.this if isinstance(key, exp.Ordered) else key
            direction = (clause.key, bool(key.args.get("desc")), bool(key.args.get("nulls_first")))
            keys.append(combine(direction, [_sort_key(node, outputs, scope)]))
            if fill := key.args.get("with_fill"):
                scope.generators.append(combine("fill", [keys[-1], evaluate(fill, scope)]))
    return combine("order", keys) if keys else None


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
