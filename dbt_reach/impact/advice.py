"""What only dbt knows about a node's failure: the line at fault, and whether a catalog may be to blame."""

from dataclasses import replace
from datetime import timedelta

from dbt_reach.core.graph import Fault, FaultKind
from dbt_reach.core.phrases import count, series
from dbt_reach.dbt.compiled import generated_at
from dbt_reach.impact.delta import Delta, Failure
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.step import Step

_NOT_IN_THE_SQL = (FaultKind.CONFIG, FaultKind.WIDTH)


def with_advice(step: Step, delta: Delta) -> Delta:
    failure = delta.failure
    if failure is None or failure.fault is None:
        return delta
    fault = failure.fault
    failure = failure._replace(line=_line_of(fault, step))
    if fault.kind == FaultKind.COLUMN and not step.upstream.behind(fault.inputs, additions=True):
        failure = _by_the_catalog(failure, fault, step.sides)
    return replace(delta, failure=failure)


def _line_of(fault: Fault, step: Step) -> int | None:
    sql = step.edit.new_sql if step.edit else step.sides.base.nodes[step.id].sql
    if sql and fault.line:
        return step.lines.compiled_to(sql, fault.line)
    return None if fault.kind in _NOT_IN_THE_SQL else step.lines.naming(fault.subject.rpartition(".")[2])


def _by_the_catalog(failure: Failure, fault: Fault, sides: Sides) -> Failure:
    """A loader may have added the column since the catalog was made. Offline, that looks just like a slip."""
    sources = sorted({sides.node(id).label for id, _ in fault.inputs if id.startswith("source.")})
    if not sources:
        return failure
    message = f"Column {fault.subject} is not in the source {series(sources)}, by {_catalog_and_age(sides)}."
    ways_out = (
        "If the source has gained it since, declare it among the source's columns in YAML, or pass a newer catalog "
        "with --catalog."
    )
    return failure._replace(message=message, fix=" ".join(filter(None, [failure.fix, ways_out])))


def _catalog_and_age(sides: Sides) -> str:
    catalog = sides.head.catalog or sides.base.catalog
    made = generated_at(catalog.metadata) if catalog else None
    if made is None or made > sides.now:
        return "the catalog"
    age = sides.now - made
    told = count(age.days, "day") if age.days > 1 else count(max(age // timedelta(hours=1), 1), "hour")
    return f"a catalog that is {told} old"
