"""An expression's value. Every argument of a node is hashed unless a rule here says that it cannot matter."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from dbt_reach import column_types as types
from dbt_reach.graph import Unanalysable
from dbt_reach.sql import stars
from dbt_reach.sql.keywords import DATE_PARTS, ROW_GENERATORS
from dbt_reach.sql.scope import Aliases, Scope, struct
from dbt_reach.sql.type_faults import check_types
from dbt_reach.sql.type_inference import infer_type, spelling
from dbt_reach.sql.values import NULL, Value, combine, inputs_of

Arguments = dict[str, list[Value]]

_SPELLING_ONLY = {"is_nvl", "big_int"}
_MIRRORED: dict[type, type] = {exp.LT: exp.GT, exp.LTE: exp.GTE}
_SYMMETRIC = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
_ORDER_FREE = (exp.Sum, exp.Count, exp.CountIf, exp.Avg, exp.Min, exp.Max, exp.LogicalAnd, exp.LogicalOr)
_GENERATORS = (exp.Explode, exp.ExplodingGenerateSeries, exp.Inline, exp.Stack)
_WRAPPERS = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
_KEEP_FIELDS = (exp.Bracket, exp.ArrayAgg, exp.Limit, exp.Order, exp.AnyValue, exp.ArgMax, exp.ArgMin, *_WRAPPERS)


def evaluate(node: exp.Expr, scope: Scope) -> Value:
    kind = type(node)
    if kind not in _HANDLERS:
        _HANDLERS[kind] = next((_HANDLERS[base] for base in kind.__mro__ if base in _HANDLERS), _operation)
    return _HANDLERS[kind](node, scope)


def operands(node: exp.Expr, connector: type[exp.Expr] = exp.And) -> list[exp.Expr]:
    """The terms of a chain of ANDs or ORs, however it is bracketed."""
    found, pending = [], [node]
    while pending:
        node = pending.pop()
        if type(node) is exp.Paren:
            pending.append(node.this)
        elif type(node) is connector:
            pending += [node.expression, node.this]
        else:
            found.append(node)
    return found


def column_parts(node: exp.Column) -> list[exp.Expr]:
    args = node.args
    if not args.get("table"):
        return [args["this"]]
    return [args[key] for key in ("catalog", "db", "table", "this") if args.get(key)]


def _column(node: exp.Column, scope: Scope) -> Value:
    this = node.args["this"]
    if type(this) is exp.Identifier:
        parts = column_parts(node)
        name = parts[0].name.lower()
        if name in scope.variables:
            return Value(hash(("variable", *(part.name for part in parts))))
        if name in DATE_PARTS and isinstance(node.parent, exp.Anonymous) and not scope.find(parts):
            return Value(hash(("unit", name)))
        return scope.resolve(parts)
    if isinstance(this, exp.Star):
        return _star(node, scope)
    # By position, as in `t.$1`, or an element of a ClickHouse tuple.
    return combine(("positional", this.sql()), [scope.find(column_parts(node)[:-1]) or _star(exp.Star(), scope)])


def _star(node: exp.Expr, scope: Scope) -> Value:
    return struct(*stars.expand(node, scope))


def _positional(node: exp.Expr, scope: Scope) -> Value:
    if isinstance(node, exp.Parameter) and not node.name.isdigit():
        return _operation(node, scope)
    columns, rest = stars.expand(exp.Star(), scope)
    position = int(node.name)
    if rest or not 0 < position <= len(columns):
        return combine(("positional", position), [struct(columns, rest)])
    return columns[position - 1][1]


def _columns(node: exp.Columns, scope: Scope) -> Value:
    return scope.picked or struct(stars.matching(node, scope))


def _literal(node: exp.Literal, scope: Scope) -> Value:
    text = str(node.args["this"])
    if node.args["is_string"]:
        return Value(hash(("string", text)), types.LITERAL)
    return Value(hash(("number", text)), types.INTEGER if text.isdigit() else types.DECIMAL)


def _alias(node: exp.Alias, scope: Scope) -> Value:
    value = evaluate(node.this, scope)
    if scope.binder.dialect.name == "clickhouse":  # any part of an expression can be named there
        scope.aliases.setdefault(scope.binder.name(node.args["alias"]), lambda: value)
    return combine(("as", node.alias), [value], value.type)


def _connector(node: exp.Connector, scope: Scope) -> Value:
    terms = {value.fingerprint: value for term in operands(node, type(node)) if (value := evaluate(term, scope))}
    check_types(node, {"this": list(terms.values())}, scope.binder)
    return combine(type(node), list(terms.values()), types.BOOLEAN, ordered=False)


def _binary(node: exp.Expr, scope: Scope) -> Value:
    """With a loop, because a long sum or concatenation is a tree as deep as it is long."""
    chain = [node]
    while type(chain[-1].this) is type(node):
        chain.append(chain[-1].this)
    value = _operation(chain.pop(), scope)
    while chain:
        value = _operation(chain.pop(), scope, value)
    return value


def _operation(node: exp.Expr, scope: Scope, this: Value | None = None) -> Value:
    kind = type(node)
    label: list[object] = [kind]
    arguments: Arguments = {}
    for key, argument in sorted(node.args.items()):
        if isinstance(argument, exp.Expr):
            arguments[key] = [this if this and key == "this" else evaluate(argument, scope)]
            label.append(key)
        elif isinstance(argument, list):
            if argument:
                arguments[key] = [evaluate(a, scope) if isinstance(a, exp.Expr) else Value(hash(a)) for a in argument]
                label.append((key, len(argument)))
        elif argument is not None and argument is not False and key not in _SPELLING_ONLY:
            label.append((key, repr(argument)))
    check_types(node, arguments, scope.binder)
    result = infer_type(node, arguments)
    parts = [value for values in arguments.values() for value in values]
    if kind in _MIRRORED:
        return combine((_MIRRORED[kind], *label[1:]), parts[::-1], result)
    if kind in _SYMMETRIC or (kind in (exp.Add, exp.Mul) and types.family_of(result) == types.NUMBER):
        return combine(tuple(label), parts, result, ordered=False)
    if kind is exp.In and "expressions" in arguments:
        parts = [combine("list", arguments["expressions"], ordered=False), *arguments["this"]]
    value = combine(tuple(label), parts, result)
    inner = arguments["this"][0] if "this" in arguments else None
    if inner and inner.fields and kind in _KEEP_FIELDS:
        others = [part for part in parts if part is not inner]
        value.fields = {n: combine(tuple(label), [f, *others], f.type) for n, f in inner.fields.items()}
    return value


def _over_rows(value: Value, rows: int, order: Value | None = None) -> Value:
    """A value that depends on the other rows of its frame."""
    parts = [Value(rows), *([Value(order.fingerprint, context=order.inputs)] if order else [])]
    result = combine("over", [value, *parts], value.type)
    result.fields = value.fields and {name: _over_rows(field, rows, order) for name, field in value.fields.items()}
    return result


def _aggregate(node: exp.Expr, scope: Scope) -> Value:
    rank = scope.alias_rank
    if rank is Aliases.EITHER:
        scope.alias_rank = Aliases.SECOND
    counted = node.args.get("this")
    if type(node) is exp.Count and (counted is None or type(counted) in (exp.Star, exp.Literal)):
        value = Value(hash("count of rows"), types.INTEGER)
    else:
        value = _operation(node, scope)
    scope.alias_rank = rank
    if node is scope.windowed:
        return value
    scope.aggregates += 1
    return _over_rows(value, hash(scope.frame.rows), None if isinstance(node, _ORDER_FREE) else scope.frame.order)


def _generator(node: exp.Expr, scope: Scope) -> Value:
    value = _over_rows(_operation(node, scope), hash(scope.frame.rows))
    scope.generators.append(value)
    return value


def _anonymous(node: exp.Anonymous, scope: Scope) -> Value:
    name = node.name.lower()
    scope.opaque_calls += 1
    if name == "if_exists" and scope.binder.portable:
        return evaluate(node.expressions[0], scope)
    value = combine(("call", name), [evaluate(argument, scope) for argument in node.expressions])
    if name in ROW_GENERATORS:
        value = _over_rows(value, hash(scope.frame.rows))
        scope.generators.append(value)
    return value


def _window(node: exp.Window, scope: Scope) -> Value:
    clauses = {key: clause for key, clause in node.args.items() if clause and key not in ("this", "over")}
    for _ in scope.windows:
        if "alias" in clauses and (named := scope.windows.get(clauses["alias"].name.lower())):
            del clauses["alias"]
            clauses = {key: clause for key, clause in named.args.items() if clause and key != "this"} | clauses
    function = node.this
    while isinstance(function, _WRAPPERS):
        function = function.this
    scope.opaque_calls += 1
    enclosing, scope.windowed = scope.windowed, function
    call = evaluate(node.this, scope)
    scope.windowed = enclosing
    partition = [evaluate(key, scope) for key in clauses.pop("partition_by", ())]
    others = [evaluate(c, scope) if isinstance(c, exp.Expr) else Value(hash(c)) for _, c in sorted(clauses.items())]
    value = combine(("window", *sorted(clauses)), [call, combine("by", partition, ordered=False), *others], call.type)
    by_arrival = "order" not in clauses and ("spec" in clauses or not isinstance(function, _ORDER_FREE))
    value = _over_rows(value, scope.window_rows, scope.frame.order if by_arrival else None)
    if isinstance(function, exp.RowNumber):
        scope.numberings.append(frozenset(part.fingerprint for part in (value, *partition)))
    return value


def _subquery(node: exp.Expr, scope: Scope) -> Value:
    frame = scope.binder.query(node, scope)
    values = frame.values()
    if len(values) == 1 and node.unnest().args.get("kind") != "STRUCT":
        inner = values[0]
    else:
        inner = struct(list(frame.columns.items()), frame.rest)
    rows = Value(hash(frame.rows), context=frame.row_inputs)
    value = _over_rows(combine("subquery", [inner, rows], inner.type), 0, frame.order)
    value.fields = inner.fields and {name: combine(name, [value], field.type) for name, field in inner.fields.items()}
    return value


def _exists(node: exp.Exists, scope: Scope) -> Value:
    if not isinstance(node.this, exp.Query):
        return _operation(node, scope)
    frame = scope.binder.query(node.this, scope)
    return Value(hash(("exists", frame.rows)), types.BOOLEAN, context=frame.row_inputs)


def _dot(node: exp.Dot, scope: Scope) -> Value:
    owner, member = node.this, node.expression
    if isinstance(member, exp.Star):
        return _star(node, scope)
    path = list(node.flatten(unnest=False))[:-1] if not isinstance(member, exp.Identifier) else []
    if path and all(type(part) is exp.Identifier for part in path) and path[0].name.lower() not in scope.variables:
        # Either a method call on a column, or a function in a schema.
        return combine("method", [scope.find(path) or evaluate(owner, scope), evaluate(member, scope)])
    if isinstance(member, exp.Identifier):
        return scope.field(evaluate(owner, scope), member.name)
    return _operation(node, scope)


def _bracket(node: exp.Bracket, scope: Scope) -> Value:
    value = evaluate(node.this, scope)
    keys = node.expressions
    if len(keys) == 1 and keys[0].is_string and types.kind_of(value.type) == types.STRUCT:
        return scope.field(value, keys[0].name)
    return _operation(node, scope, value)


def _struct(node: exp.Struct, scope: Scope) -> Value:
    fields = []
    for position, item in enumerate(node.expressions):
        if stars.is_star(item):
            listed, rest = stars.expand(item, scope)
            if rest:
                return _operation(node, scope)
            fields += listed
        elif isinstance(item, exp.PropertyEQ) and isinstance(item.this, exp.Identifier | exp.Literal):
            fields.append((item.name, evaluate(item.expression, scope)))
        else:
            fields.append((item.output_name or f"_field_{position + 1}", evaluate(item.unalias(), scope)))
    value = struct(fields)
    if scope.binder.dialect.name == "snowflake":  # an OBJECT, in which any key may be asked for
        value.type, value.fields = types.JSON, None
    return value


def _lambda(node: exp.Expr, scope: Scope) -> Value:
    declared = node.expressions if isinstance(node, exp.Lambda) else [node.expression, node.args.get("position")]
    names = [variable for variable in declared if variable]
    enclosing, scope.variables = scope.variables, scope.variables | {variable.name.lower() for variable in names}
    value = _operation(node, scope)
    scope.variables = enclosing
    # The JSON operator in `f(column -> 'key')` parses as a lambda.
    column = scope.find(names) if len(names) == 1 and not inputs_of([value]) and _is_json_path(node.this) else None
    return combine("json", [column, value]) if column else value


def _is_json_path(node: exp.Expr) -> bool:
    return not any(isinstance(part, exp.Identifier) for part in node.walk())


def _case(node: exp.Case, scope: Scope) -> Value:
    subject, default = node.args.get("this"), node.args.get("default")
    tests = [evaluate(branch.this, scope) for branch in node.args["ifs"]]
    results = [evaluate(branch.args["true"], scope) for branch in node.args["ifs"]]
    results.append(evaluate(default, scope) if default else NULL)
    arguments = {"this": [evaluate(subject, scope)] if subject else [], "tests": tests, "results": results}
    check_types(node, arguments, scope.binder)
    return combine(("case", bool(subject)), [*arguments["this"], *tests, *results], infer_type(node, arguments))


def _word(node: exp.Expr, scope: Scope) -> Value:
    is_unit = node.arg_key == "unit" or isinstance(node.parent, exp.Extract | exp.Kwarg)
    return Value(hash(("word", node.name.lower() if is_unit else node.name)))


def _data_type(node: exp.DataType, scope: Scope) -> Value:
    return Value(_operation(node, scope).fingerprint, spelling(node))


def _unsupported(node: exp.Expr, scope: Scope) -> Value:
    raise Unanalysable(f"its SQL uses {node.key.upper()} where it cannot be followed")


_HANDLERS: dict[type, Callable[[Any, Scope], Value]] = {
    exp.Column: _column,
    exp.Literal: _literal,
    exp.Null: lambda node, scope: NULL,
    exp.Paren: lambda node, scope: evaluate(node.this, scope),
    exp.Alias: _alias,
    exp.Star: _star,
    exp.Columns: _columns,
    exp.Parameter: _positional,
    exp.PositionalColumn: _positional,
    exp.And: _connector,
    exp.Or: _connector,
    exp.Dot: _dot,
    exp.Bracket: _bracket,
    exp.Struct: _struct,
    exp.Case: _case,
    exp.Lambda: _lambda,
    exp.Comprehension: _lambda,
    exp.Anonymous: _anonymous,
    exp.Window: _window,
    exp.Exists: _exists,
    exp.Subquery: _subquery,
    exp.Select: _subquery,
    exp.SetOperation: _subquery,
    exp.Var: _word,
    exp.DataType: _data_type,
    exp.Table: _unsupported,
    exp.Command: _unsupported,
    exp.AggFunc: _aggregate,
    **dict.fromkeys((exp.Add, exp.Sub, exp.Mul, exp.DPipe), _binary),
    **dict.fromkeys(_GENERATORS, _generator),
}
