"""UNNEST, FLATTEN, EXPLODE and other functions in FROM."""

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.graph import Rows, Unanalysable
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.generators import entries, generated, position
from dbt_reach.sql.indirect_reads import as_one_value, run_from_text
from dbt_reach.sql.keywords import RUN_SQL_TEXT
from dbt_reach.sql.names import find
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.stars import Listed
from dbt_reach.sql.structs import element, listed_fields
from dbt_reach.sql.values import Frame, Rest, Value, combine, field_names, named

_FLATTEN = ("seq", "key", "path", "index", "value", "this")
_OUTPUTS = {
    "splittotable": ("seq", "index", "value"),
    "strtoksplittotable": ("seq", "index", "value"),
    "generator": (),
    **dict.fromkeys(("json_each", "jsonb_each", "json_each_text", "jsonb_each_text"), ("key", "value")),
    **dict.fromkeys(
        ("json_array_elements", "jsonb_array_elements", "json_array_elements_text", "jsonb_array_elements_text"),
        ("value",),
    ),
}
_ONE_OUTPUT = {
    "generateseries",
    "explodinggenerateseries",
    "regexp_split_to_table",
    "string_to_table",
    "json_object_keys",
    "jsonb_object_keys",
    "jsonb_path_query",
    "generate_subscripts",
}
_HIDE_TABLES = {
    *("query", "query_table", "result_scan", "dynamicidentifier", "dblink", "connectby"),
    *("merge", "remote", "remotesecure", "cluster", "clusterallreplicas", "dictionary"),
}


def table_function(call: exp.Expr, holder: exp.Expr, scope: Scope) -> Source:
    """`holder` is the node that carries the alias, which may be the call itself."""
    alias = holder.args.get("alias") or call.args.get("alias")
    written = (alias and alias.args.get("columns")) or []
    names = [scope.binder.name(name.this if isinstance(name, exp.ColumnDef) else name) for name in written]
    # Its arguments see the tables to its left, and what they meet is no part of the select list.
    inner, label = Scope(scope.binder, scope), alias.name if alias else ""
    if isinstance(call, exp.Unnest):
        return _unnest([evaluate(array, inner) for array in call.expressions], label, names, _offset(call), scope)
    if functions := call.args.get("rows_from"):
        arrays = [evaluate(f.this if isinstance(f, exp.Table) else f, inner) for f in functions]
        return _unnest(arrays, label, names, _offset(call), scope)
    if isinstance(call, exp.Anonymous) and call.name.lower() in RUN_SQL_TEXT:
        return _query_in_text(call, label, names, scope)
    if isinstance(call, exp.Func) or call is not holder:
        value = evaluate(_with_words(call, inner), inner)
        # Declared columns say which keys to take from a record, and as what.
        declared = [evaluate(name, inner) for name in written if isinstance(name, exp.ColumnDef)]
        return _call(call, combine("declared", [value, *declared]) if declared else value, label, names, holder, scope)
    return _navigated(call, inner)


def _query_in_text(call: exp.Anonymous, alias: str, names: list[str], scope: Scope) -> Source:
    frames = run_from_text(call, scope)
    if call.name.lower() == "query" and len(frames) == 1 and not names:
        return Source(alias.lower(), frames[0])
    value = as_one_value(frames)
    columns = {name: combine(("output", index), [value]) for index, name in enumerate(names)}
    return Source(alias.lower() or call.name.lower(), _frame(columns, value, None if names else Rest(value)))


def _with_words(call: exp.Expr, scope: Scope) -> exp.Expr:
    """The call, with the bare words among its arguments no longer taken for columns."""
    dialect = scope.binder.dialect
    if not (dialect.names_arguments_with_equals or dialect.table_functions_take_words):
        return call
    call = call.copy()
    for argument in list(call.iter_expressions()):
        is_named = type(argument) is exp.EQ
        word = argument.this if is_named else argument
        if type(word) is not exp.Column or word.is_star:
            continue
        if is_named or (dialect.table_functions_take_words and not find(list(word.parts), scope)):
            word.replace(exp.Var(this=word.sql().lower()))
    return call


def _offset(call: exp.Expr) -> exp.Expr | bool | None:
    return call.args.get("offset") or call.args.get("ordinality")


def _navigated(node: exp.Expr, scope: Scope) -> Source:
    """Redshift's `t.array AS element AT position` and `UNPIVOT t.object AS value AT key`."""
    item = node.this if isinstance(node, exp.Pivot) else node
    path, at = (item.this, item.expression) if isinstance(item, exp.AtIndex) else (item, None)
    value = evaluate(path.unalias(), scope)
    if item is node:
        return _unnest([value], path.output_name, [], at, scope)
    source = _unnest([combine("attributes", [value])], path.output_name, [], None, scope)
    if at:
        source.frame.columns[scope.binder.name(at)] = combine("attribute name", [value], types.TEXT)
    return source


def _unnest(arrays: list[Value], alias: str, names: list[str], offset: exp.Expr | bool | None, scope: Scope) -> Source:
    """`unnest(arrays) with ordinality as alias (names)`. `offset` is True, or the name that is written for it."""
    dialect = scope.binder.dialect
    rows = combine("unnest", arrays)
    elements = [element(array, rows) for array in arrays]
    if dialect.unnest_alias_is_element and names:
        alias, names = names[0], []

    is_named_by_alias = alias and len(arrays) == 1 and not dialect.function_alias_is_table
    spreads = dialect.unnest_spreads_fields and len(names) != len(arrays)
    made: Listed = []
    for array, item in zip(arrays, elements, strict=True):
        parts = entries(array, rows) if types.kind_of(array.type) == types.MAP else listed_fields(item)
        if parts and spreads:
            made += parts
        else:
            made.append((alias.lower() if is_named_by_alias else "unnest", item))
    if isinstance(offset, exp.Expr):
        made.append((scope.binder.name(offset), position(rows)))
        if len(names) >= len(made):
            names = [*names, scope.binder.name(offset)]
    elif offset:
        made.append(("ordinality", position(rows)))

    if len(names) > len(made):  # a map, or structs of an unknown type
        made = [(name, combine(("part", index), [rows])) for index, name in enumerate(names)]
    else:
        made[: len(names)] = [(name, value) for name, (_, value) in zip(names, made, strict=False)]
    source = Source(alias.lower(), _frame(named(made, renames_repeats=False), rows))
    if len(elements) == 1 and not names:
        source.element = only = elements[0]
        source.loose = not field_names(only) and types.kind_of(only.type) in (None, types.JSON, types.STRUCT)
    return source


def _frame(columns: dict[str, Value], rows: Value, rest: Rest | None = None) -> Frame:
    return Frame(columns, Rows(rows.fingerprint, leaves=frozenset([rows.fingerprint])), rows.inputs, rest)


def _call(call: exp.Expr, value: Value, alias: str, names: list[str], holder: exp.Expr, scope: Scope) -> Source:
    dialect = scope.binder.dialect
    function = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
    if function in _HIDE_TABLES:
        raise Unanalysable(f"its SQL reads tables through {function}(), which cannot be followed")
    defaults = _default_names(call, function, alias, scope)
    if defaults and holder.args.get("ordinality"):
        defaults = [*defaults, "ordinality"]
    if defaults is None:
        made = generated(call, value, names, scope)
    else:
        made = [(name, combine(("output", i), [value])) for i, name in enumerate(names + defaults[len(names) :])]
    columns = dict(made or ())
    frame = _frame(columns, combine("function", [value]), Rest(value) if made is None else None)
    only = next(iter(columns.values())) if len(columns) == 1 and not dialect.function_alias_is_table else None
    return Source(alias.lower() or function, frame, element=only)


def _default_names(call: exp.Expr, function: str, alias: str, scope: Scope) -> list[str] | None:
    dialect = scope.binder.dialect
    if isinstance(call, exp.Explode) and dialect.has_flatten:
        return list(_FLATTEN)
    if function in _OUTPUTS and not dialect.function_alias_is_table:
        return list(_OUTPUTS[function])
    if function in _ONE_OUTPUT and dialect.function_alias_is_column:
        return [alias.lower() or function.replace("explodinggenerateseries", "generate_series")]
    if isinstance(call, exp.GenerateSeries) and dialect.function_alias_is_table:
        return ["range" if call.args.get("is_end_exclusive") else "generate_series"]
    declared = [scope.binder.name(c.this) for c in call.find_all(exp.JSONColumnDef, exp.OpenJSONColumnDef) if c.this]
    return declared or None
