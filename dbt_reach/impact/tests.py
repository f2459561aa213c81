"""dbt's tests: leaves of the graph, which are asked whether they still run and whether what they test differs."""

from collections.abc import Iterator

from dbt_reach.core.graph import ROWS, Fault, Reads, Relation, Unanalysable
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.generic_tests import plain_reads, tested_columns
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.nodes import NodeWalk
from dbt_reach.impact.step import Step

_ANY_TYPE = ("unique", "not_null")


def affected_tests(walk: NodeWalk) -> Iterator[tuple[Node, Delta]]:
    sides = walk.sides
    if not walk.edits and not sides.displaced:
        return
    for id, test in sides.head.nodes.items():
        if test.resource_type != "test":
            continue
        # A generic test reads nothing but its parents, and most tests have none that differ.
        is_clear = test.attached_node and id not in walk.edits and sides.deltas.keys().isdisjoint(test.parents)
        step = None if is_clear and not sides.placement.renamed else walk.step(id)
        if step and test.config.get("enabled", True) and (delta := _outcome(step)).traces:
            yield test, delta


def _outcome(step: Step) -> Delta:
    delta, upstream = Delta(), step.upstream
    if any(parent.failure or parent.skipped for parent in upstream.parents.values()):
        return delta  # dbt skips it
    reads = plain_reads(step.sides.head, step.node)
    if reads:
        renamed = frozenset((step.sides.key(id), column) for id, column in reads.rows)
        reads = Reads(rows=renamed)
    if step.edit or upstream.reshaped:
        needs_sql = not reads or step.node.test_metadata["name"] not in _ANY_TYPE
        bound_reads, faults = (needs_sql and _by_sql(step)) or (None, _missing_columns(step))
        if faults:
            return step.fail(delta, faults)
        reads = reads or bound_reads
    else:
        reads = reads or step.sides.schemas.reads(step.id)
    if step.edit and not step.edit.old:
        return delta
    if reads:
        trace = upstream.behind([*reads.rows, *reads.lookups, *(i for group in reads.context.values() for i in group)])
    else:
        trace, delta.reason = upstream.anything(), "its SQL is missing or cannot be followed"
        trace = trace and trace.at_table_grain()
    return delta.with_other_rows(trace.into(step.node.label, ROWS)) if trace else delta


def _by_sql(step: Step) -> tuple[Reads, list[Fault]] | None:
    sides, parents = step.sides, step.upstream.parents
    old = sides.base.nodes.get(step.id)
    old_sql = sides.schemas.sql(step.id) if old else None
    node, sql = (step.node, step.edit.new_sql) if step.edit else (old or step.node, old_sql)
    if not sql:
        return None
    try:
        before = sides.bind(old, old_sql, parents, on_head=False, keyed=False) if old and old_sql else None
        after = sides.bind(node, sql, parents, on_head=True, keyed=False)
    except Unanalysable:
        return None
    return after.reads, step.upstream.new_faults(before, after)


def _missing_columns(step: Step) -> list[Fault]:
    sides, parents = step.sides, step.upstream.parents
    faults = []
    for head_id, column in tested_columns(sides.head, step.node):
        id = sides.key(head_id)
        before, after = (sides.relation(id, parents, on_head) for on_head in (False, True))
        fault = Fault("column", column, frozenset([(id, column)]), f"column {column} does not exist")
        ran_before = step.id not in sides.base.nodes or not _lacks(before, column)
        if ran_before and _lacks(after, column) and (id in parents or not sides.is_catalog_lag(fault)):
            faults.append(fault)
    return faults


def _lacks(relation: Relation | None, column: str) -> bool:
    if relation is None or any(name.lower() == column.lower() for name in relation.columns):
        return False
    return relation.rest is None or column in relation.hidden
