"""An expression's value. Every argument of a node is hashed unless a rule says that it cannot matter."""

from functools import cache

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql import aggregates, casts, identifiers, logic
from dbt_reach.sql.indirect_reads import looked_up
from dbt_reach.sql.keywords import AGGREGATES, DATE_PARTS, DICTIONARY_CALL, ROW_GENERATORS, WRAPPERS
from dbt_reach.sql.names import find, resolve
from dbt_reach.sql.scope import Handler, Scope
from dbt_reach.sql.structs import field_at, listed_fields, struct, with_fields
from dbt_reach.sql.type_faults import check_types
from dbt_reach.sql.type_inference import infer_type
from dbt_reach.sql.values import NULL, Value, combine

_SPELLING_ONLY = {"is_nvl", "big_int"}
_SYMMETRIC = (exp.NullSafeEQ, exp.NullSafeNEQ, exp.Mul)
_CHAINED = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.DPipe)
_SHORT_CHAIN = 32
_NAMED_CALLS = {
    exp.Anonymous,
    exp.AnonymousAggFunc,
    exp.CombinedAggFunc,
    exp.ParameterizedAgg,
    exp.CombinedParameterizedAgg,
}
_KEEP_FIELDS = {
    *(exp.Bracket, exp.ArrayAgg, exp.Limit, exp.Order, exp.AnyValue, exp.ArgMax, exp.ArgMin),
    *WRAPPERS,
}
"""Each field of their result depends on that field of their operand alone."""
_PICK_AMONG_OPERANDS = (
    *(exp.Array, exp.ArrayConcat, exp.ArrayConcatAgg, exp.ArrayUniqueAgg, exp.ArrayFilter, exp.ArraySort),
    *(exp.Explode, exp.Distinct, exp.Min, exp.Max, exp.First, exp.Last),
    *(exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue),
)


def evaluate(node: exp.Expr, scope: Scope) -> Value:
    kind: type = type(node)
    return _handler(kind)(node, scope)


@cache
def _handler(kind: type) -> Handler:
    handlers: dict[type, Handler] = dict(_HANDLERS)
    for module in (aggregates, casts, logic, identifiers):
        handlers.update(module.HANDLERS)
    return next((handlers[base] for base in kind.__mro__ if base in handlers), operation)


def argument(written: object, scope: Scope) -> Value:
    return evaluate(written, scope) if isinstance(written, exp.Expr) else Value(hash(repr(written)))


def operation(node: exp.Expr, scope: Scope, this: Value | None = None) -> Value:
    """Any node, from all its arguments. `this` is the value of its first one, where the caller has that already."""
    kind = type(node)
    name = node.name.lower() if kind in _NAMED_CALLS else None
    label: list[object] = [name or kind]
    arguments: dict[str, list[Value]] = {}
    for key, written in sorted(node.args.items()):
        if written is None or written is False or (name and key == "this"):
            continue
        if isinstance(written, exp.Expr):
            arguments[key] = [this if this and key == "this" else evaluate(written, scope)]
            label.append(key)
        elif isinstance(written, list):
            if written:
                arguments[key] = [argument(item, scope) for item in written]
                label.append((key, len(written)))
        elif key not in _SPELLING_ONLY:
            label.append((key, repr(written)))
    parts = [value for values in arguments.values() for value in values]
    if name:  # the rules for types look for a call's operands by position
        operands = arguments.get("params") or arguments.get("expressions", [])
        arguments |= {"this": operands[:1], "second": operands[1:2]}
    check_types(name or kind, arguments, scope.binder)
    result = infer_type(name or kind, node, arguments, scope.binder.dialect)
    if kind is exp.In and "expressions" in arguments:
        parts = [combine("list", arguments["expressions"], ordered=False), *arguments["this"]]
    commutes = kind in _SYMMETRIC or (kind is exp.Add and types.family_of(result) == types.NUMBER)
    value = combine(tuple(label), parts, result, ordered=not commutes)
    if isinstance(node, exp.Func):
        scope.binder.arguments |= value.sources
    for part in parts:
        if part.fields:
            return _with_fields(value, node, tuple(label), arguments, scope)
    return value


def _with_fields(value: Value, node: exp.Expr, label: object, arguments: dict[str, list[Value]], scope: Scope) -> Value:
    if type(node) in _KEEP_FIELDS and "this" in arguments and (fields := arguments["this"][0].fields):
        others = [part for key, parts in arguments.items() if key != "this" for part in parts]
        value.fields = {
            name: with_fields(combine(label, [field, *others], field.type), [field]) for name, field in fields.items()
        }
    elif isinstance(node, _PICK_AMONG_OPERANDS):
        keys = ("this", "expressions") if isinstance(node, exp.Array | exp.ArrayConcat | exp.Distinct) else ("this",)
        options = [option for key in (*keys, "default") for option in arguments.get(key, ())]
        with_fields(value, options, scope.binder.dialect.lines_up_fields_by_name)
    return value


def _literal(node: exp.Literal, scope: Scope) -> Value:
    text = str(node.args["this"])
    if node.args["is_string"]:
        return Value(hash(("string", text)), types.literal_type(text))
    return Value(hash(("number", text)), types.INTEGER if text.isdigit() else types.DECIMAL)


def _alias(node: exp.Alias, scope: Scope) -> Value:
    value = evaluate(node.this, scope)
    return combine(("as", node.alias), [value], value.type)


def _chain(node: exp.Expr, scope: Scope) -> Value:
    """With a loop, because a long sum or concatenation is a tree as deep as it is long."""
    chain = [node]
    while type(chain[-1].this) in _CHAINED:
        chain.append(chain[-1].this)
    value, set_aside = operation(chain.pop(), scope), []
    while chain:
        if len(value.sources) + len(value.context) > _SHORT_CHAIN:  # or each step would copy them all
            set_aside.append(value)
            value = Value(value.fingerprint, value.type)
        value = operation(chain.pop(), scope, value)
    if not set_aside:
        return value
    whole = combine("chain", [*set_aside, value])
    return Value(value.fingerprint, value.type, whole.sources, whole.context)


def _anonymous(node: exp.Anonymous, scope: Scope) -> Value:
    name, operands = node.name.lower(), node.expressions
    if name in AGGREGATES:
        return aggregates.aggregate(node, scope)
    if scope.binder.dialect.has_dictionaries and operands and DICTIONARY_CALL.fullmatch(name):
        return looked_up(node, [evaluate(operand, scope) for operand in operands[1:]], scope)
    scope.calls.opaque += 1
    if name in ROW_GENERATORS:
        return aggregates.generator(node, scope)
    if name == "if_exists" and scope.binder.portable:
        return evaluate(operands[0], scope)
    if name == "tupleelement" and len(operands) == 2 and operands[1].is_int:
        return field_at(evaluate(operands[0], scope), int(operands[1].name) - 1)
    if name == "struct_insert" and operands and (fields := listed_fields(evaluate(operands[0], scope))):
        return struct(fields + identifiers.named_fields(operands[1:], scope))
    return operation(node, scope)


def _date_diff(node: exp.DateDiff, scope: Scope) -> Value:
    """Spark's `datediff(end, start)` counts midnights and its `datediff(day, start, end)` whole days: one node here."""
    value = operation(node, scope)
    if scope.binder.dialect.datediff_has_two_meanings and "end" in node.meta:
        after_name = scope.binder.text[node.meta["end"] + 1 :][:40]
        if "".join(after_name.lower().split()).startswith("(day,"):
            return combine("whole days", [value], value.type)
    return value


def _word(node: exp.Var, scope: Scope) -> Value:
    if node.arg_key != "unit" and not isinstance(node.parent, exp.Extract | exp.Kwarg):
        return Value(hash(("word", node.name)))
    word = node.name.lower()
    # The parser takes a column for a unit too.
    may_be_column = word not in DATE_PARTS and scope.binder.dialect.units_are_expressions
    if may_be_column and find([exp.to_identifier(word)], scope):
        return resolve([exp.to_identifier(word)], scope)
    singular = word.removesuffix("s")
    return Value(hash(("word", singular if singular in DATE_PARTS else word)))


def _unsupported(node: exp.Expr, scope: Scope) -> Value:
    raise Unanalysable(f"its SQL uses {node.key.upper()} where it cannot be followed")


_HANDLERS: dict[type, Handler] = {
    exp.Literal: _literal,
    exp.Null: lambda node, scope: NULL,
    exp.Paren: lambda node, scope: evaluate(node.this, scope),
    exp.Alias: _alias,
    exp.Anonymous: _anonymous,
    exp.DateDiff: _date_diff,
    exp.Var: _word,
    exp.Table: _unsupported,
    exp.Command: _unsupported,
    **dict.fromkeys(_CHAINED, _chain),
}
