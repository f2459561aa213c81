"""UNION, INTERSECT, EXCEPT and VALUES."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.column_types import TEXT, kind_of
from dbt_reach.core.graph import ROWS, FaultKind, Rows
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.structs import with_fields
from dbt_reach.sql.type_faults import check_types
from dbt_reach.sql.type_inference import common_type
from dbt_reach.sql.values import MADE_UP, NOTHING, NULL, Frame, Rest, Value, combine, inputs_of, merge_rests

if TYPE_CHECKING:
    from dbt_reach.sql.binder import Binder

_OPTIONS = ("distinct", "by_name", "side", "kind", "on")


def bind_set(node: exp.SetOperation, binder: Binder, outer: Scope | None) -> Frame:
    # A long union is a tree as deep as it is long, so its left edge is walked with a loop.
    chain = [node]
    while isinstance(left := _unbracketed(chain[-1].this), exp.SetOperation) and not _has_modifiers(left):
        chain.append(left)
    chain.reverse()
    arms = [binder.arm(chain[0].this, outer)]
    for step, following in zip(chain, [*chain[1:], None], strict=True):
        arms.append(binder.arm(step.expression, outer))
        if following is None or not isinstance(step, exp.Union) or _kind(following) != _kind(step):
            arms = [_merge(step, arms, binder)]
    return arms[0]


def _has_modifiers(node: exp.Expr) -> bool:
    return any(value for key, value in node.args.items() if key not in ("this", "expression", *_OPTIONS))


def _unbracketed(node: exp.Expr) -> exp.Expr:
    return node.this if isinstance(node, exp.Subquery) and not _has_modifiers(node) else node


def _kind(node: exp.SetOperation) -> tuple[object, ...]:
    return (type(node), *(repr(node.args.get(key) or None) for key in _OPTIONS))


def _merge(node: exp.SetOperation, arms: list[Frame], binder: Binder) -> Frame:
    stacks = _by_name(node, arms, binder) if node.args.get("by_name") else _by_position(arms, binder)
    is_union = isinstance(node, exp.Union)
    # The order of a union's arms changes nothing, once its columns are named.
    order = sorted(range(len(arms)), key=lambda arm: hash(arms[arm].rows)) if is_union else range(len(arms))
    rows = Rows(hash((type(node), *(arms[arm].rows for arm in order))), leaves=MADE_UP)
    columns = {}
    for name, stack in stacks.items():
        check_types(type(node), {"results": stack}, binder)
        value = combine("stack", [stack[arm] for arm in order], _stacked_type(stack, binder))
        if isinstance(node, exp.Except):
            value.sources = stack[0].sources
            value.context = inputs_of(stack[1:]) | stack[0].context
        value.spelling = stack[0].spelling
        value.vanished = any(part.vanished for part in stack) and not any(part.sources for part in stack)
        columns[name] = with_fields(value, stack, binder.dialect.lines_up_fields_by_name)
    frame = Frame(columns, rows, NOTHING.union(*(arm.row_inputs for arm in arms)), _rest(node, arms))
    frame.relations = frozenset().union(*(arm.relations for arm in arms))
    if node.args.get("distinct"):
        return frame.grouped_by(frame.values())
    return frame if is_union else frame.decided_by("compare", frame.values(), ordered=False)


def _by_name(node: exp.SetOperation, arms: list[Frame], binder: Binder) -> dict[str, list[Value]]:
    for arm in arms:
        if arm.repeated:
            inputs = frozenset((id, arm.repeated) for id in arm.relations)
            binder.fault(
                FaultKind.AMBIGUOUS, arm.repeated, inputs, f"an arm of a UNION BY NAME has {arm.repeated} twice"
            )
    names = list(dict.fromkeys(name for arm in arms for name in arm.columns))
    if node.args.get("on"):
        names = [column.name.lower() for column in node.args["on"]]
    elif node.text("side").upper() == "LEFT":
        names = list(arms[0].columns)
    elif node.text("kind").upper() == "INNER":
        names = [name for name in names if all(name in arm.columns for arm in arms)]
    return {n: [arm.columns.get(n) or (arm.rest.column(n) if arm.rest else NULL) for arm in arms] for n in names}


def _by_position(arms: list[Frame], binder: Binder) -> dict[str, list[Value]]:
    if any(arm.rest for arm in arms):
        return _by_unknown_position(arms)
    widths = [len(arm.columns) for arm in arms]
    if len(set(widths)) > 1:
        inputs = frozenset((id, ROWS) for arm in arms for id in arm.relations)
        other = next(width for width in widths if width != widths[0])
        binder.fault(FaultKind.WIDTH, "union", inputs, f"the arms of a UNION have {widths[0]} and {other} columns")
    padded = [[*arm.columns.values(), *[NULL] * (widths[0] - len(arm.columns))] for arm in arms]
    return {name: [values[position] for values in padded] for position, name in enumerate(arms[0].columns)}


def _by_unknown_position(arms: list[Frame]) -> dict[str, list[Value]]:
    """Any column of an arm may land in any place, so each output depends on them all; lineage goes by name."""
    wholes = [combine("arm", arm.values()) for arm in arms]
    stacks: dict[str, list[Value]] = {}
    for position, name in enumerate(arms[0].columns):
        stacks[name] = []
        for arm, whole in zip(arms, wholes, strict=True):
            if arm.rest or arms[0].rest or position >= len(arm.columns):
                likely = arm.columns.get(name) or (arm.rest.column(name) if arm.rest else NULL)
                stacks[name].append(Value(hash((position, whole.fingerprint)), None, likely.sources, whole.inputs))
            else:
                stacks[name].append(list(arm.columns.values())[position])
    return stacks


def _rest(node: exp.SetOperation, arms: list[Frame]) -> Rest | None:
    by_name = node.args.get("by_name")
    rest = merge_rests([arm.rest for arm in arms if arm.rest])
    if not rest or not (by_name or arms[0].rest):
        return None
    parts = (
        [arm.rest.shared if arm.rest else NULL for arm in arms] if by_name else [combine(0, a.values()) for a in arms]
    )
    whole = combine("stack", parts)
    return replace(rest, shared=Value(whole.fingerprint, None, rest.shared.sources, whole.inputs))


def bind_values(node: exp.Values, scope: Scope) -> Frame:
    rows = [[evaluate(cell, scope) for cell in _cells(row)] for row in node.expressions]
    prefix, start = scope.binder.dialect.values_names
    stacks = enumerate(zip(*rows, strict=False), start)
    columns = {f"{prefix}{index}": combine("stack", stack, common_type(stack)) for index, stack in stacks}
    return Frame(columns, Rows(hash(("values", len(rows))), leaves=MADE_UP))


def _cells(row: exp.Expr) -> list[exp.Expr]:
    return [cell.unalias() for cell in row.expressions] if isinstance(row, exp.Tuple) else [row]


def _stacked_type(stack: list[Value], binder: Binder) -> str | None:
    """DuckDB makes text of arms that mix text with anything else."""
    found = common_type(stack)
    is_mixed = found is None and any(kind_of(value.type) == TEXT for value in stack)
    return TEXT if is_mixed and binder.dialect.unions_mix_as_text and all(v.type for v in stack) else found
