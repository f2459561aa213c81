"""Applies a dialect's rules for operand types (`core/refusals.py`) to one operation."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING

from sqlglot import exp

from dbt_reach.core import column_types as types
from dbt_reach.core.column_types import TEXT, family_of, kind_of
from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import FaultKind
from dbt_reach.core.refusals import (
    KeepsApart,
    KeepsZonesApart,
    Refusal,
    TakesNo,
    TakesNoFloat,
    TakesNoPair,
    TakesNoWords,
)
from dbt_reach.sql.type_inference import Arguments, Operation
from dbt_reach.sql.values import Value

if TYPE_CHECKING:
    from dbt_reach.sql.binder import Binder

_PEERS = ("this", "expression", "expressions", "query", "results")
"""The operands that a comparison or a choice brings to one type."""
_SYMBOLS: dict[Operation, str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.DPipe: "||",
    exp.Where: "a condition",
    exp.DateTrunc: "DATE_TRUNC",
    exp.TimestampTrunc: "DATE_TRUNC",
}


def check_types(operation: Operation, arguments: Arguments, binder: Binder) -> None:
    for rule in _rules_for(operation, binder.dialect):
        if operands := _at_fault(rule, arguments):
            inputs = frozenset(input for value in operands for input in value.sources)
            found = " and ".join(dict.fromkeys(_described(value, rule) for value in operands))
            name = _name_of(operation)
            binder.fault(FaultKind.TYPE, f"{name} {found}", inputs, f"{name} cannot take {found}")
            return


@cache
def _rules_for(operation: Operation, dialect: Dialect) -> list[Refusal]:
    # A rule for a kind of node holds for its subclasses: SetOperation covers Union.
    names = {operation} if isinstance(operation, str) else {kind.__name__ for kind in operation.__mro__}
    return [rule for rule in dialect.refuses if not names.isdisjoint(rule.operations.split())]


def _name_of(operation: Operation) -> str:
    if isinstance(operation, str):
        return operation.replace("cast_to_", "cast to ").upper()
    return _SYMBOLS.get(operation) or operation.__name__.upper()


def _described(value: Value, rule: Refusal) -> str:
    if isinstance(rule, TakesNoFloat):
        return "a floating-point number"
    return types.for_people(value.type) if isinstance(rule, KeepsZonesApart) else str(family_of(value.type))


def _at_fault(rule: Refusal, arguments: Arguments) -> Sequence[Value]:
    if type(rule) is TakesNo:
        return [value for value in _operands(arguments, rule.operands) if _family(value) in rule.families]
    if isinstance(rule, KeepsApart):
        return _mixed(rule, arguments)
    if isinstance(rule, TakesNoPair):
        return _refused_pair(rule, arguments)
    if isinstance(rule, TakesNoFloat):
        applies = rule.only_with is None or rule.only_with in arguments
        return [value for value in _operands(arguments, rule.operands) if applies and types.is_float(value.type)]
    if isinstance(rule, KeepsZonesApart):
        return _mixed_zones(arguments)
    assert isinstance(rule, TakesNoWords)
    return _words(rule, arguments)


def _operands(arguments: Arguments, keys: Sequence[str]) -> list[Value]:
    return [value for key in keys for value in arguments.get(key, ())]


def _family(value: Value) -> str | None:
    """A constant text has none, since most warehouses read it as whatever its place asks for."""
    family = family_of(value.type)
    if family == TEXT and (kind_of(value.type) == types.LITERAL or not value.sources):
        return None
    return family


def _mixed(rule: KeepsApart, arguments: Arguments) -> Sequence[Value]:
    if rule.only_with and rule.only_with not in arguments:
        return ()
    found = {}
    for value in _operands(arguments, _PEERS):
        if (family := _family(value)) in rule.families:
            found[family] = value
    for value in arguments.get("columns", ()):  # a constant that has become a column is text for good
        if (family := family_of(value.type)) in rule.families:
            found[family] = value
    for one, other in combinations(found, 2):
        if {one, other} != set(rule.but):
            return found[one], found[other]
    return ()


def _mixed_zones(arguments: Arguments) -> Sequence[Value]:
    operands = _operands(arguments, _PEERS)
    instants = [value for value in operands if value.type == types.INSTANT]
    others = [value for value in operands if value.type == types.CIVIL or kind_of(value.type) == types.DATE]
    return (instants[0], others[0]) if instants and others else ()


def _refused_pair(rule: TakesNoPair, arguments: Arguments) -> Sequence[Value]:
    (left,), (right,) = arguments["this"], arguments["expression"]
    if kind_of(left.type) in rule.left and kind_of(right.type) in rule.right and _family(left) and _family(right):
        return left, right
    return ()


def _words(rule: TakesNoWords, arguments: Arguments) -> Sequence[Value]:
    operands = _operands(arguments, _PEERS)
    words = [value for value in operands if types.holds_words(value.type)]
    if not words or not rule.beside:
        return words
    for value in operands:
        if _family(value) in rule.beside:
            return value, words[0]
    return ()
