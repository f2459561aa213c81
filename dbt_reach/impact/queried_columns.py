"""Models whose Jinja makes columns from rows that it queries, as a pivot does.

    select {% for method in get_column_values(ref('payments'), 'method') %} ... as {{ method }}_total {% endfor %}

Production's SQL has the columns for production's rows. Once those rows differ, only a compile can tell the new ones.
"""

from collections.abc import Callable
from dataclasses import replace

from dbt_reach.dbt.templates import words_of
from dbt_reach.impact.delta import Delta, Limit, LimitKind
from dbt_reach.impact.step import Step
from dbt_reach.impact.upstream import Upstream


def allowing_for_pivots(step: Step, find_delta: Callable[[Step], Delta]) -> Delta:
    """Follows a node with pivots as production has them, and again as if they had any further column.

    An edit that runs only the second time is not checked: it may name a new column, or hold a slip.
    """
    delta = find_delta(step)
    is_pivot = _queries_other_rows(step)
    pivots = [step.node.label] if is_pivot else [each.pivot for each in step.upstream.parents.values() if each.pivot]
    if not pivots or delta.gone:
        return delta
    hopeful = find_delta(replace(step, upstream=_with_open_pivots(step.upstream), is_open=is_pivot))
    if step.edit and delta.failure and not hopeful.failure:
        delta = hopeful.with_limit(Limit(LimitKind.PIVOT_READER, step.node.label, pivots[0]))
    if is_pivot:
        kind = LimitKind.PIVOT if _has_made_up_names(step, delta) else LimitKind.POSSIBLE_PIVOT
        delta = delta.with_limit(Limit(kind, step.node.label))
    passes_columns_on = hopeful.after and hopeful.after.rest
    return replace(delta, pivot=pivots[0]) if passes_columns_on else delta


def with_any_column(delta: Delta, upstream: Upstream) -> Delta:
    """Any but those that are lost here, so that no reader finds in a pivot what another table has dropped."""
    if delta.after is None:
        return delta
    lost = frozenset(name for parent in upstream.parents.values() for name in parent.lost)
    hidden = delta.after.hidden | lost.difference(delta.after.columns)
    sides = delta.before, replace(delta.after, rest=hash(("queried", delta.after.id)), hidden=hidden)
    return replace(delta, load=lambda: sides, reshaped=True)


def _with_open_pivots(upstream: Upstream) -> Upstream:
    pivots = {id: with_any_column(delta, upstream) for id, delta in upstream.parents.items() if delta.pivot}
    return Upstream(upstream.label, {**upstream.parents, **pivots})


def _queries_other_rows(step: Step) -> bool:
    """Whether production's SQL stands in for a model's own, though it was made from data that will differ."""
    if step.node.resource_type == "test" or step.node.sql or not step.upstream.differing:
        return False
    has_productions_sql = step.edit is None or (step.edit.new_sql and step.edit.new_sql == step.edit.old_sql)
    return bool(has_productions_sql) and step.sides.mentions.of(step.node).queries_rows


def _has_made_up_names(step: Step, delta: Delta) -> bool:
    """Whether its SQL names a column that its Jinja does not. A model that only queries a date has none."""
    written = words_of("\n".join(step.sides.mentions.of(step.node).texts))
    compiled = words_of(step.sides.schemas.sql(step.id) or "")
    columns = words_of(" ".join(delta.before.columns if delta.before else ()))
    return not columns.isdisjoint(compiled - written)
