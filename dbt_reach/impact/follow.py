"""The one routine that every reader goes through: bind both sides, compare, explain, fail."""

import os
from collections.abc import Callable

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Bound, Fault, Relation, Unanalysable
from dbt_reach.impact.delta import Delta, Failure, Limit, LimitKind, same_schema
from dbt_reach.impact.failures import blame_edit, blame_parents
from dbt_reach.impact.reader import Reader
from dbt_reach.impact.trace import Trace, edit_trace
from dbt_reach.impact.upstream import Upstream
from dbt_reach.result.report import Change


def follow(reader: Reader) -> Delta:
    """What the pull request does to one reader."""
    try:
        return reader.without_binding() or _by_binding(reader)
    except Unanalysable as reason:
        return reader.at_table_grain(reason)


def _by_binding(reader: Reader) -> Delta:
    pair = reader.bind_both()
    difference = reader.compare(pair)
    delta = reader.explain(pair, difference)
    delta.reads = pair.after.reads
    if failure := _failure(reader, reader.faults(pair, difference), delta):
        return delta.failing(failure)
    return _with_retyped_arguments(reader.with_doubts(pair, delta), pair.after, reader.upstream)


def _failure(reader: Reader, faults: list[Fault], delta: Delta) -> Failure | None:
    if not faults:
        return None
    if failure := blame_parents(faults, reader.upstream, reader.is_edited):
        return failure
    edit = reader.own_edit(delta)
    return blame_edit(faults[0], edit) if edit else None


def _with_retyped_arguments(delta: Delta, after: Bound, upstream: Upstream) -> Delta:
    """A function may refuse a retyped column by a rule that is not known here, even if its result is never used.

    `select count(*) from (select f(total) from orders)` is therefore not cleared when `total` becomes text.
    """
    if delta.traces or delta.created or not upstream.reshaped:
        return delta
    passed = after.arguments & upstream.differing.keys()
    trace = upstream.behind([(id, name) for id, name in passed if upstream.parents[id].changes_family(name)])
    return delta.with_other_rows(trace.into(upstream.label, ROWS)) if trace else delta


def guarded(id: str, upstream: Upstream, find_delta: Callable[[], Delta], edit: Change | None = None) -> Delta:
    """Keeps a bug of ours from ending the run, or passing for an answer: it leaves a gap that shuts the gate."""
    try:
        return find_delta()
    except ReachError:
        raise
    except Exception as error:
        if os.environ.get("DBT_REACH_TRACEBACK"):
            raise
        reached = upstream.anything()
        trace = reached and reached.into(upstream.label, ROWS)
        return _nothing_known(id, upstream.label, edit_trace(edit, trace) if edit else trace, error)


def _nothing_known(id: str, label: str, trace: Trace | None, error: Exception) -> Delta:
    traces = dict.fromkeys([ROWS, EVERY_COLUMN], trace.at_table_grain()) if trace else {}
    delta = same_schema(traces, lambda: Relation.opaque(id, None))
    delta.reason = "dbt-reach met an error of its own there"
    # Only its name: the text of an exception can hold a piece of the user's SQL.
    return delta.with_limit(Limit(LimitKind.INTERNAL_ERROR, label, type(error.__cause__ or error).__name__))
