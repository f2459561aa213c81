"""An incremental model has two queries: one for its next run, and one for a full refresh. Both count."""

from dataclasses import replace

from dbt_reach.edits.edit import SqlPair
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.step import Step


def in_other_mode(step: Step, sql: SqlPair) -> Step:
    assert step.edit
    return replace(step, edit=replace(step.edit, old_sql=sql.old, new_sql=sql.new, other_mode=None))


def in_either_mode(main: Delta, other: Delta) -> Delta:
    """The main mode gives the table its columns. The other can only add differences in data, and a failure."""
    only_there = {name: trace for name, trace in other.traces.items() if name not in main.traces}
    if other.failure and not main.failure:
        failure = other.failure
        if main.created:  # each mode made its own record of the addition
            return main.failing(failure._replace(trace=main.created))
        main = main.failing(failure)
    elif only_there and not main.failure:
        main = main.with_other(only_there)
    known = {limit.kind for limit in main.limits}
    return replace(main, limits=(*main.limits, *(limit for limit in other.limits if limit.kind not in known)))
