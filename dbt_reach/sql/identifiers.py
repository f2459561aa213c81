"""Expressions that name something: columns, fields, lambda variables, and the structs that give names."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.graph import Unparsable
from dbt_reach.sql import column_patterns, expressions, stars
from dbt_reach.sql.keywords import DATE_PARTS
from dbt_reach.sql.names import field, find, ordinary, resolve
from dbt_reach.sql.scope import Handler, Scope
from dbt_reach.sql.structs import field_at, part_of, struct
from dbt_reach.sql.values import Value, combine


def column_parts(node: exp.Column) -> list[exp.Expr]:
    args = node.args
    if not args.get("table"):
        return [args["this"]]
    return [args[key] for key in ("catalog", "db", "table", "this") if args.get(key)]


def _column(node: exp.Column, scope: Scope) -> Value:
    args = node.args
    this = args["this"]
    is_plain = type(this) is exp.Identifier and not (scope.variables or args.get("db") or args.get("join_mark"))
    name = scope.binder.name(this) if type(this) is exp.Identifier else ""
    if name == "user" and _is_login(node, scope):
        return Value(hash(("keyword", name)), types.TEXT)
    if is_plain and (value := ordinary(name, args.get("table"), scope)):
        return value
    parts = column_parts(node)
    if type(this) is exp.Identifier:
        if scope.variables and (variable := scope.variables.get(parts[0].name.lower())):
            return combine(tuple(part.name for part in parts[1:]), [variable])
        if type(node.parent) is exp.Anonymous and _is_unit(parts, scope):
            return Value(hash(("unit", parts[0].name.lower())))
        if node.arg_key == "field" and _is_table_after_in(node, scope):
            return expressions.evaluate(exp.select("*").from_(exp.table_(node.name, node.table)), scope)
        value = resolve(parts, scope)
        return combine("outer join mark", [value], value.type) if node.args.get("join_mark") else value
    if isinstance(this, exp.Star):
        return _star(node, scope)
    owner = find(parts[:-1], scope) if len(parts) > 1 else None
    if owner and this.is_int:  # an element of a ClickHouse tuple
        return field_at(owner, int(this.name) - 1)
    return combine(("positional", this.sql()), [owner or _star(exp.Star(), scope)])


def _is_login(user: exp.Column, scope: Scope) -> bool:
    """Whether `user` is the keyword, which means what `current_user` does."""
    meaning = scope.binder.dialect.bare_user
    if meaning == "column" or user.table or user.this.quoted or scope.binder.portable or "user" in scope.variables:
        return False
    return meaning == "login" or not find([user.this], scope)


def _is_table_after_in(node: exp.Column, scope: Scope) -> bool:
    """ClickHouse's `id in analytics.vip`, as opposed to `id in o.an_array`."""
    if not scope.binder.dialect.in_takes_table:
        return False
    if node.table:
        return not scope.source_in_sight(node.table) and not any(node.table in s.frame.columns for s in scope.sources)
    return scope.binder.is_cte((node.name.lower(),)) or not find([node.this], scope)


def _is_unit(parts: list[exp.Expr], scope: Scope) -> bool:
    binder = scope.binder
    may_be = binder.portable or not binder.dialect.units_are_expressions
    return may_be and parts[0].name.lower() in DATE_PARTS and not find(parts, scope)


def _identifier(node: exp.Identifier, scope: Scope) -> Value:
    """The parser leaves a lambda's variables as bare identifiers."""
    is_label = node.arg_key == "this" and isinstance(node.parent, exp.PropertyEQ | exp.Kwarg)
    variable = None if is_label else scope.variables.get(node.name.lower())
    return variable or expressions.operation(node, scope)


def _dynamic(node: exp.DynamicIdentifier, scope: Scope) -> Value:
    """Snowflake's `IDENTIFIER('amount')`."""
    if not node.this.is_string or node.expressions:
        return combine("any column", [expressions.operation(node, scope), _star(exp.Star(), scope)])
    parts = node.this.name.split(".")
    return resolve([exp.Identifier(this=part.strip('"'), quoted=part.startswith('"')) for part in parts], scope)


def _star(node: exp.Expr, scope: Scope) -> Value:
    return struct(*stars.expand(node, scope))


def _positional(node: exp.Expr, scope: Scope) -> Value:
    if not node.name.isdecimal():
        return expressions.operation(node, scope)
    columns, rest = stars.expand(exp.Star(), scope)
    position = int(node.name)
    if rest or not 0 < position <= len(columns):
        return combine(("positional", position), [struct(columns, rest)])
    return columns[position - 1][1]


def _columns(node: exp.Columns, scope: Scope) -> Value:
    if scope.picked:
        return scope.picked
    # Each column stands there in turn, or all as arguments, so this has no one type.
    return combine("columns", [struct(column_patterns.matching(node, scope))])


def _dot(node: exp.Dot, scope: Scope) -> Value:
    owner, member = node.this, node.expression
    if owner is None or member is None:
        raise Unparsable("a name is missing beside a dot")
    if isinstance(member, exp.Star):
        return _star(node, scope)
    if isinstance(member, exp.Identifier):
        return field(expressions.evaluate(owner, scope), member.name, scope)
    if member.is_int:
        return field_at(expressions.evaluate(owner, scope), int(member.name) - 1)
    path = list(node.flatten(unnest=False))[:-1]
    if all(type(part) is exp.Identifier for part in path) and path[0].name.lower() not in scope.variables:
        # Either a method call on a column, or a function in a schema.
        subject = find(path, scope) or Value(hash(tuple(part.name for part in path)))
        return combine("method", [subject, expressions.evaluate(member, scope)])
    return expressions.operation(node, scope)


def _bracket(node: exp.Bracket, scope: Scope) -> Value:
    value, keys = expressions.evaluate(node.this, scope), node.expressions
    if len(keys) == 1 and types.kind_of(value.type) == types.STRUCT:
        if keys[0].is_string:
            return field(value, keys[0].name, scope)
        if type(keys[0]) is exp.Literal and keys[0].is_int:  # the parser has made it count from 0
            return field_at(value, int(keys[0].name))
    return expressions.operation(node, scope, value)


def _struct_extract(node: exp.StructExtract, scope: Scope) -> Value:
    if not node.expression.is_string:
        return expressions.operation(node, scope)
    return field(expressions.evaluate(node.this, scope), node.expression.name, scope)


def named_fields(items: Sequence[exp.Expr], scope: Scope) -> stars.Listed:
    fields = []
    for position, item in enumerate(items, 1):
        if stars.is_star(item):
            fields += stars.expand(item, scope)[0]
        elif isinstance(item, exp.PropertyEQ) and isinstance(item.this, exp.Identifier | exp.Literal):
            fields.append((item.name, expressions.evaluate(item.expression, scope)))
        else:
            name = item.output_name if isinstance(item, exp.Alias | exp.Column | exp.Dot) else f"_field_{position}"
            fields.append((name, expressions.evaluate(item.unalias(), scope)))
    return fields


def _struct(node: exp.Struct, scope: Scope) -> Value:
    if any(stars.is_star(item) and stars.expand(item, scope)[1] for item in node.expressions):
        return expressions.operation(node, scope)
    value = struct(named_fields(node.expressions, scope))
    if scope.binder.dialect.structs_are_objects:
        value.type, value.fields = types.JSON, None
    return value


def _tuple(node: exp.Tuple, scope: Scope) -> Value:
    items = enumerate(node.expressions, 1)
    return struct([(f"_field_{position}", expressions.evaluate(item, scope)) for position, item in items])


def _arrays_zip(node: exp.ArraysZip, scope: Scope) -> Value:
    value = expressions.operation(node, scope)
    if scope.binder.dialect.zips_into_structs:
        value.type, value.fields = types.ARRAY, {}
        for position, item in enumerate(node.expressions):
            name = item.output_name.lower() if isinstance(item, exp.Column | exp.Dot) else str(position)
            array = expressions.evaluate(item, scope)
            value.fields[name] = part_of(value, name, [Value(0, types.element_of(array.type), array.sources)])
    return value


def _lambda(node: exp.Expr, scope: Scope) -> Value:
    declared = node.expressions if isinstance(node, exp.Lambda) else [node.expression, node.args.get("position")]
    names = [variable for variable in declared if variable]
    enclosing, depth = scope.variables, hash(tuple(value.fingerprint for value in scope.variables.values()))
    scope.variables = enclosing | {v.name.lower(): Value(hash(("variable", depth, i))) for i, v in enumerate(names)}
    value = expressions.operation(node, scope)
    scope.variables = enclosing
    column = find(names, scope) if _may_be_json_arrow(node, scope) else None
    return combine("json", [column, value]) if column else value


def _may_be_json_arrow(node: exp.Expr, scope: Scope) -> bool:
    """The operator in `f(column -> 'key')` parses as a lambda."""
    if len(node.expressions) != 1 or not scope.binder.dialect.has_json_arrows:
        return False
    first = node.this
    while isinstance(first, exp.Binary | exp.Cast | exp.In):
        first = first.this
    name = node.expressions[0].name
    return first.is_string or not any(word.name == name for word in node.this.find_all(exp.Identifier))


HANDLERS: dict[type, Handler] = {
    exp.Column: _column,
    exp.Identifier: _identifier,
    exp.DynamicIdentifier: _dynamic,
    exp.Star: _star,
    exp.Columns: _columns,
    exp.Parameter: _positional,
    exp.PositionalColumn: _positional,
    exp.Dot: _dot,
    exp.Bracket: _bracket,
    exp.StructExtract: _struct_extract,
    exp.Struct: _struct,
    exp.Tuple: _tuple,
    exp.ArraysZip: _arrays_zip,
    exp.Lambda: _lambda,
    exp.Comprehension: _lambda,
}
