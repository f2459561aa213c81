"""Finds the upstream change behind each thing that differs in a query's result."""

from collections.abc import Container

from dbt_reach.core.graph import ROWS, Input, Reads
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.difference import Difference
from dbt_reach.impact.trace import Trace, merged
from dbt_reach.impact.upstream import Upstream


def traces_by_reads(difference: Difference, before: Reads, after: Reads, upstream: Upstream) -> dict[str, Trace]:
    """A trace for each difference, additions too, that what the query reads can account for."""
    reorders = [delta.rearranged for delta in upstream.parents.values() if delta.rearranged]
    traces = {}
    for name in difference.names:
        found = [upstream.into(name, before, after, additions=True)]
        if reorders and name in difference.changed and _inputs_of(name, before) != _inputs_of(name, after):
            # It takes a column by position, as a UNION of two stars does.
            found += [reorder.into(upstream.label, name) for reorder in reorders]
        if trace := merged(found):
            traces[name] = trace
    if ROWS in difference.changed and ROWS not in traces:
        # A LEFT JOIN that nothing proves unique.
        trace = upstream.behind(before.lookups | after.lookups, additions=True)
        if trace:
            traces[ROWS] = trace.into(upstream.label, ROWS)
    return traces


def _inputs_of(name: str, reads: Reads) -> frozenset[Input] | None:
    return reads.rows if name == ROWS else reads.values.get(name)


def with_the_rest_guessed(
    traces: dict[str, Trace], difference: Difference, upstream: Upstream, edited: Container[str] = ()
) -> dict[str, Trace]:
    """No difference may go without a cause, so one that neither a read nor an edit explains takes the likeliest."""
    traces = dict(traces)
    for name in difference.names:
        if name in traces or name in edited or follows_from_rows(name, difference):
            continue
        if guess := upstream.best_guess(name):
            traces[name] = guess
    return traces


def follows_from_rows(name: str, difference: Difference) -> bool:
    """Other rows give every aggregate and joined column another fingerprint. That needs no cause of its own."""
    return name != ROWS and ROWS in difference.changed and difference.only_in_values(name)


def delta_of(difference: Difference, traces: dict[str, Trace], rearranged: Trace | None = None) -> Delta:
    """`traces` has the added columns too."""
    sides = difference.before, difference.after
    return Delta(
        load=lambda: sides,
        traces={name: trace for name, trace in traces.items() if name not in difference.added},
        lost=frozenset(difference.removed),
        added={name: traces[name] for name in difference.added if name in traces},
        reshaped=difference.reshaped,
        rearranged=rearranged,
    )
