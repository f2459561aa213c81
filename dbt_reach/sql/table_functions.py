"""UNNEST, FLATTEN, EXPLODE and other functions in FROM."""

from sqlglot import exp

from dbt_reach import column_types as types
from dbt_reach.graph import Rows
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.scope import Scope, Source
from dbt_reach.sql.values import Frame, Rest, Value, combine, field_names, field_of, inputs_of

_FLATTEN = ("seq", "key", "path", "index", "value", "this")
_OUTPUTS = {
    "splittotable": ("seq", "index", "value"),
    "strtoksplittotable": ("seq", "index", "value"),
    "generator": (),
    "string_split": ("value",),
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
_SPREADS_STRUCTS = ("bigquery", "trino", "presto", "athena", "postgres")


def table_function(call: exp.Expr, holder: exp.Expr, scope: Scope) -> Source:
    """`holder` is the node that carries the alias, which may be the call itself."""
    alias = holder.args.get("alias") or call.args.get("alias")
    written = [c.this if isinstance(c, exp.ColumnDef) else c for c in alias.args.get("columns") or ()] if alias else []
    names = [scope.binder.name(identifier) for identifier in written]
    # Its arguments see the tables to its left, and what they meet is no part of the select list.
    inner = Scope(scope.binder, scope)
    if isinstance(call, exp.Unnest):
        arrays = [evaluate(array, inner) for array in call.expressions]
        return _unnest(arrays, alias.name if alias else "", names, call.args.get("offset"), scope)
    if not isinstance(call, exp.Func):  # Redshift's `t.array AS element AT position`
        path, position = (call.this, call.expression) if isinstance(call, exp.AtIndex) else (call, None)
        return _unnest([evaluate(path.unalias(), inner)], path.output_name, [], position, scope)
    return _call(call, evaluate(call, inner), alias.name if alias else "", names, holder, scope)


def _unnest(
    arrays: list[Value], alias: str, names: list[str], position: exp.Expr | bool | None, scope: Scope
) -> Source:
    dialect = scope.binder.dialect
    rows = combine("unnest", arrays)
    elements = [_element(array, rows) for array in arrays]
    single = elements[0] if len(elements) == 1 else None
    fields = field_names(single) if single and dialect.name in _SPREADS_STRUCTS else None
    if dialect.name in ("bigquery", "redshift") and names:  # there the alias names the element
        alias, names = names[0], []
    if single and fields and len(names) != 1:
        columns = dict(zip(names + fields[len(names) :], [field_of(single, name) for name in fields], strict=False))
    elif len(names) > len(elements):  # a map, or structs of an unknown type
        columns = {name: combine(("part", index), [rows]) for index, name in enumerate(names)}
    else:
        default = alias.lower() if alias and single and dialect.name != "duckdb" else "unnest"
        columns = dict(zip(names or [default], elements, strict=False))
    if position:
        name = scope.binder.name(position) if isinstance(position, exp.Expr) else "ordinality"
        columns[name] = Value(hash(("position", rows.fingerprint)), types.INTEGER, context=rows.inputs)
    frame = Frame(columns, Rows(rows.fingerprint), rows.inputs)
    element = single if not names else None
    loose = element is not None and not fields and types.kind_of(element.type) in (None, types.JSON, types.STRUCT)
    return Source(alias.lower(), frame, element=element, loose=loose)


def _element(array: Value, rows: Value) -> Value:
    element = combine(("element", rows.fingerprint), [array], types.element_of(array.type))
    element.fields = array.fields and {name: _element(field, rows) for name, field in array.fields.items()}
    return element


def _call(call: exp.Func, value: Value, alias: str, names: list[str], holder: exp.Expr, scope: Scope) -> Source:
    function = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
    defaults = _default_names(call, function, alias, scope)
    if defaults and holder.args.get("ordinality"):
        defaults = [*defaults, "ordinality"]
    listed = names + (defaults or [])[len(names) :]
    columns = {name: combine(("output", index), [value]) for index, name in enumerate(listed)}
    if isinstance(call, exp.Explode) and len(columns) == 1:
        columns = {listed[0]: _element(evaluate(call.this, Scope(scope.binder, scope)), value)}
    rest = Rest(value) if defaults is None and not names else None
    frame = Frame(columns, Rows(hash(("function", value.fingerprint))), inputs_of([value]), rest)
    only = next(iter(columns.values())) if len(columns) == 1 and scope.binder.dialect.name != "duckdb" else None
    return Source(alias.lower() or function, frame, element=only)


def _default_names(call: exp.Func, function: str, alias: str, scope: Scope) -> list[str] | None:
    dialect = scope.binder.dialect.name
    if isinstance(call, exp.Explode) and dialect == "snowflake":
        return list(_FLATTEN)
    if function in _OUTPUTS and dialect != "duckdb":
        return list(_OUTPUTS[function])
    if function in _ONE_OUTPUT and dialect in ("postgres", "redshift"):
        return [alias.lower() or function.replace("explodinggenerateseries", "generate_series")]
    if isinstance(call, exp.GenerateSeries) and dialect == "duckdb":
        return ["range" if call.args.get("is_end_exclusive") else "generate_series"]
    declared = [scope.binder.name(c.this) for c in call.find_all(exp.JSONColumnDef, exp.OpenJSONColumnDef) if c.this]
    return declared or None
