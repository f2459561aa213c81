"""Blames a reader's new faults on a change, and says what to do about it."""

from dbt_reach.core.graph import ROWS, Fault, FaultKind, Precision
from dbt_reach.core.phrases import sentence
from dbt_reach.impact.delta import Failure
from dbt_reach.impact.trace import Trace, place
from dbt_reach.impact.upstream import Upstream
from dbt_reach.result.report import Change, ChangeKind

PARSER_MAY_BE_WRONG = 'Correct the SQL. If the warehouse does accept it, add `-- lineage:allow-break reason="..."`.'

_FIXES = {
    FaultKind.SYNTAX: PARSER_MAY_BE_WRONG,
    FaultKind.AMBIGUOUS: "Qualify the column with its table, or give the new one another name.",
    FaultKind.DUPLICATE: "Rename one of them, or leave one out of the star.",
    FaultKind.WIDTH: "List the columns in place of *, or give every arm the same ones.",
    FaultKind.GROUPING: "Bring GROUP BY in line with the select list.",
    FaultKind.CONFIG: "Bring the model's config in line with its columns.",
}
_SOMETHING_IS_MISSING = (FaultKind.TABLE, FaultKind.COLUMN, FaultKind.CASE)


def told(change: Change) -> str:
    """As in "orders.total was removed"."""
    return f"{place(change.model, change.column)} {change.clause or change.detail}"


def blame_parents(faults: list[Fault], upstream: Upstream, is_edited: bool) -> Failure | None:
    """None if the parents' differences do not explain these faults. An unedited reader has nothing else to blame."""
    explained = [(fault, trace) for fault in faults if (trace := _behind(fault, upstream))]
    if not explained and not is_edited and (guess := upstream.behind_shapes() or upstream.anything()):
        explained = [(faults[0], guess)]
    if not explained:
        return None
    fault, trace = explained[0]
    trace = trace.with_origins_of(other for _, other in explained)
    if fault.kind in _SOMETHING_IS_MISSING and trace.change.kind is ChangeKind.REMOVED:
        return reads_what_is_gone(trace, upstream.label)._replace(fault=fault)
    message = f"{sentence(fault.message)}, now that {told(trace.change)}."
    fix = _FIXES.get(fault.kind) or _fix_for(trace.change)
    return _failure(trace.into(upstream.label, ROWS), message, fix, fault)


def _behind(fault: Fault, upstream: Upstream) -> Trace | None:
    if fault.kind == FaultKind.TABLE and not fault.suggestion:
        return upstream.missing_tables()
    if fault.kind in (FaultKind.WIDTH, FaultKind.GROUPING):
        return upstream.behind_shapes(id for id, _ in fault.inputs)
    return upstream.behind(fault.inputs, additions=True)


def blame_edit(fault: Fault, edit: Trace) -> Failure:
    fix = f"Did you mean {fault.suggestion}?" if fault.suggestion else _FIXES.get(fault.kind)
    return _failure(edit, f"{sentence(fault.message)}.", fix, fault)


def reads_what_is_gone(trace: Trace, label: str) -> Failure:
    change = trace.change
    message = f"Reads {place(change.model, change.column)}, which {change.detail}."
    return _failure(trace.into(label, ROWS), message, _fix_for(change))


def reads_what_is_denied(trace: Trace, label: str) -> Failure:
    return reads_what_is_gone(trace, label)._replace(fix="Keep the grant, or give the BI tool access in another way.")


def built_on(failure: Failure, label: str) -> Failure:
    """For a reader whose query holds a failing one: a card on a card, or a model on an ephemeral model."""
    source = failure.trace.path[-1]
    message = f"Is built on {source}, which breaks because {told(failure.trace.change)}."
    return _failure(failure.trace.into(label, ROWS), message, failure.fix)


def _failure(trace: Trace, message: str, fix: str | None, fault: Fault | None = None) -> Failure:
    return Failure(trace._replace(precision=Precision.COLUMN, stale_behind=None), message, fix, fault=fault)


def _fix_for(change: Change) -> str | None:
    if change.renamed_to:
        return f"Use {change.renamed_to}, or keep {change.column or change.model} until its readers have moved."
    if change.kind is ChangeKind.REMOVED:
        return f"Keep the {'column' if change.column else 'table'}, or stop reading it."
    if change.kind is ChangeKind.TYPE_CHANGED:
        return "Keep the type, or cast the column where it is read."
    return None
