"""Ways in which a model reads its parents that its compiled SQL does not show."""

from dbt_reach.core.graph import ROWS, Reads
from dbt_reach.dbt import templates
from dbt_reach.edits import branches
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.step import Step
from dbt_reach.impact.trace import Trace, merged


def through_macros(step: Step, reads: Reads, delta: Delta) -> Delta:
    """A parent that the SQL never names feeds a hook, or a macro that queries it while compiling."""
    if ROWS in delta.traces or all((id, ROWS) in reads.required for id in step.upstream.parents):
        return delta
    locations = step.sides.base.locations
    tables_read = {locations.get(id, id) for id, column in reads.required if column == ROWS}
    unread = [parent for id, parent in step.refs.items() if locations.get(id, id) not in tables_read]
    return _may_differ(step, delta, merged(trace for parent in unread for trace in parent.traces.values()))


def through_untaken_branches(step: Step, delta: Delta) -> Delta:
    """A Jinja branch that neither side compiled may still name a column that is gone."""
    lost = [(name, parent.traces[name]) for parent in step.upstream.parents.values() for name in sorted(parent.lost)]
    if not lost:
        return delta
    words = branches.branch_words(templates.whole_text(step.sides.head, step.node))
    return _may_differ(step, delta, merged(trace for name, trace in lost if name.lower() in words))


def through_stand_ins(step: Step, delta: Delta) -> Delta:
    """Any difference behind a view or a wildcard that it reads may alter all of it."""
    return delta if delta.gone else _may_differ(step, delta, step.indirect)


def may_gain_columns(step: Step) -> bool:
    """A macro that lists a parent's columns will find the new ones, which its compiled SQL does not show."""
    has_new_columns = any(delta.added for delta in step.upstream.parents.values())
    return has_new_columns and templates.lists_columns(step.sides.head, step.node)


def _may_differ(step: Step, delta: Delta, trace: Trace | None) -> Delta:
    if trace is None:
        return delta
    return delta.with_other_rows(trace.into(step.node.label, ROWS).at_table_grain())
