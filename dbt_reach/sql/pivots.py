"""PIVOT and UNPIVOT, after a table or as DuckDB's statements. Names become data here, and data names."""

from __future__ import annotations

from itertools import product
from math import prod
from typing import TYPE_CHECKING

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.column_types import TEXT
from dbt_reach.sql import stars
from dbt_reach.sql.column_patterns import matching
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.type_faults import check_types
from dbt_reach.sql.type_inference import common_type
from dbt_reach.sql.values import Frame, Rest, Value, combine, merge_rests, named, no_keys

if TYPE_CHECKING:
    from dbt_reach.sql.binder import Binder

_STEPS_PER_CELL = 50


def with_pivots(node: exp.Expr, source: Source, binder: Binder) -> Source:
    for pivot in node.args.get("pivots") or ():
        frame = binder.renamed(pivoted(pivot, source, binder), pivot.args.get("alias"))
        source = Source(pivot.alias.lower() or source.alias, frame)
    return source


def pivoted(node: exp.Expr, source: Source, binder: Binder) -> Frame:
    scope = Scope(binder, None, source.frame, [source])
    return _unpivot(node, scope) if node.args.get("unpivot") else _pivot(node, scope)


def _pivot(node: exp.Expr, scope: Scope) -> Frame:
    """`pivot (sum(paid) for method in ('card', 'cash'))` groups by the other columns, and adds one for each value."""
    if node.this:  # the statement
        fields, aggregates = node.expressions, node.args.get("using") or [exp.Count(this=exp.Star())]
    else:
        fields, aggregates = node.args["fields"], node.expressions
    subjects = [field.this if isinstance(field, exp.In) else field for field in fields]
    choices = [field.expressions if isinstance(field, exp.In) else [] for field in fields]

    measures = [evaluate(aggregate.unalias(), scope) for aggregate in aggregates]
    deciding = [evaluate(subject, scope) for subject in subjects]
    if default := node.args.get("default_on_null"):
        deciding.append(evaluate(default, scope))
    kept, rest = _grouping_columns(node, [*aggregates, *subjects], scope)
    frame = scope.frame.grouped_by([value for _, value in kept] + ([rest.whole()] if rest else []))

    scope.binder.spend(_STEPS_PER_CELL * prod(map(len, choices)) * len(aggregates))
    cells = list(product(product(*choices), zip(aggregates, measures, strict=True)))
    if not cells or any(isinstance(choice, exp.PivotAny | exp.Query) for listed in choices for choice in listed):
        # The data names the columns.
        everything = [evaluate(field, scope) for field in fields]
        dynamic = Rest(combine(("pivot", *(aggregate.alias for aggregate in aggregates)), measures + everything))
        return replace(frame, columns=dict(kept), rest=merge_rests([dynamic, *([rest] if rest else [])]))

    names = _names_from_parser(node, scope.binder)
    if len(names) != len(cells):
        names = [_cell_name(picked, aggregate, len(aggregates)) for picked, (aggregate, _) in cells]
    made = []
    for name, (picked, (_, measure)) in zip(names, cells, strict=True):
        labels = [_label(choice.unalias()) for choice in picked]
        made.append((name, combine("pivot", [measure, *deciding, *labels], measure.type)))
    return replace(frame, columns=named(kept + made, renames_repeats=True), rest=rest)


def _grouping_columns(node: exp.Expr, used: list[exp.Expr], scope: Scope) -> tuple[stars.Listed, Rest | None]:
    binder = scope.binder
    if group := node.args.get("group"):
        return [(binder.dialect.stored(key.output_name), evaluate(key, scope)) for key in group.expressions], None
    names = {binder.name(column.this) for part in used for column in part.find_all(exp.Column) if not column.is_star}
    return _others(scope.sources[0], names)


def _names_from_parser(node: exp.Expr, binder: Binder) -> list[str]:
    names = [binder.name(name) for name in node.args.get("columns") or ()]
    if binder.dialect.pivot_prefixes_digits:
        return [f"_{name}" if name[:1].isdigit() else name for name in names]
    return names


def _cell_name(picked: tuple[exp.Expr, ...], aggregate: exp.Expr, aggregates: int) -> str:
    words = [choice.alias_or_name for choice in picked]
    words.append(aggregate.alias or (aggregate.sql() if aggregates > 1 else ""))
    return "_".join(filter(None, words)).lower()


def _label(node: exp.Expr) -> Value:
    return Value(hash(("label", node.sql())))


def _others(source: Source, used: set[str]) -> tuple[stars.Listed, Rest | None]:
    rest = source.rest()
    kept = [(name, value) for name, value in source.listed() if name not in used]
    return kept, rest and replace(rest, hidden=rest.hidden | used)


def _unpivot(node: exp.Expr, scope: Scope) -> Frame:
    """`unpivot (sales for quarter in (q1, q2))` makes two rows of one: 'q1' with `q1`, and 'q2' with `q2`."""
    source, binder = scope.sources[0], scope.binder
    if node.this:  # the statement
        into, items = node.args.get("into"), node.expressions
        label_name, value_names = (_names(into.this, scope)[0], into.expressions) if into else ("name", [])
    else:
        (field,) = node.args["fields"]
        label_name, value_names, items = _names(field.this, scope)[0], node.expressions, field.expressions
    outputs = [name for written in value_names for name in _names(written, scope)] or ["value"]
    labels, arms, used = [], [], set()
    for item in items:
        for names, values in _unpivot_arms(item, scope):
            if alias := item.args.get("alias"):
                labels.append(_label(alias))
            else:
                labels.append(Value(hash((*names, *(value.spelling for value in values)))))
            arms.append(values)
            used.update(names)
    kept, rest = _others(source, used)
    stacks = list(zip(*arms, strict=False))
    for stack in stacks:
        check_types("unpivot", {"columns": stack}, binder)
    stacked = [combine("unpivot", stack, common_type(stack)) for stack in stacks]
    # Unless nulls are kept, the values decide which rows there are.
    deciding = [Value(len(arms))] if node.args.get("include_nulls") else stacked
    frame = source.frame.decided_by(("unpivot", len(deciding)), deciding)
    made = [(label_name, combine("names", labels, TEXT)), *zip(outputs, stacked, strict=False)]
    made = [(name, combine(frame.rows, [value], value.type)) for name, value in made]
    if binder.dialect.unpivot_puts_name_last:
        made = made[1:] + made[:1]
    return replace(frame, columns=named(kept + made, renames_repeats=True), rest=rest, keys=no_keys)


def _names(node: exp.Expr, scope: Scope) -> list[str]:
    parts = node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]
    return [scope.binder.name(part.this if isinstance(part, exp.Column) else part) for part in parts]


def _unpivot_arms(item: exp.Expr, scope: Scope) -> list[tuple[list[str], list[Value]]]:
    """For each row that one input row becomes: the columns that it takes, and their values."""
    item = item.this if isinstance(item, exp.Alias) else item
    if isinstance(item, exp.Columns):
        return [([name], [value]) for name, value in matching(item, scope)]
    if stars.is_star(item):
        return [([name], [value]) for name, value in matching(exp.Columns(this=item.copy()), scope)]
    parts = item.expressions if isinstance(item, exp.Tuple) else [item]
    names = [scope.binder.name(column.this) for part in parts for column in part.find_all(exp.Column)]
    return [(names, [evaluate(part, scope) for part in parts])]
