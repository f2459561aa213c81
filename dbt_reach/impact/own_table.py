"""An incremental model reads its own table, whose columns are left open while its SQL is first bound."""

from dbt_reach.core.graph import Fault, FaultKind, Relation
from dbt_reach.dbt.storage import OWN_TABLE, is_incremental
from dbt_reach.impact.difference import Difference
from dbt_reach.impact.step import Definition, Step


def own_table_faults(step: Step, difference: Difference) -> list[Fault]:
    """`where id > (select max(idd) from {{ this }})` names a column that the table has on neither side."""
    new = step.new_definition if step.edit else None
    if new is None or not _names_itself(step, new.sql):
        return []
    if difference.after.rest is not None or difference.before.rest is not None:
        return []
    listed = step.sides.schemas.listed_types(step.id) if step.id in step.sides.base.nodes else None
    names = [*(listed or ()), *difference.before.columns, *difference.after.columns]
    table = Relation.opaque(OWN_TABLE, dict.fromkeys(names))
    faults = _missing_columns(step, new, table)
    if faults and (old := step.old_definition):
        known = {fault.subject for fault in _missing_columns(step, old, table)}
        return [fault for fault in faults if fault.subject not in known]
    return faults


def _names_itself(step: Step, sql: str) -> bool:
    location = step.sides.placement.production.get(step.node.unique_id)
    return location is not None and is_incremental(step.node.config) and location[-1] in sql.lower()


def _missing_columns(step: Step, definition: Definition, table: Relation) -> list[Fault]:
    bound = step.bind(definition, on_head=definition.is_edited, keyed=False, own_table=table)
    faults = (fault for fault in bound.faults if fault.kind == FaultKind.COLUMN)
    own = (fault for fault in faults if any(id == OWN_TABLE for id, _ in fault.inputs))
    # With no inputs, so that it is not put down to an outer table, or to that table's catalog.
    return sorted((fault._replace(inputs=frozenset()) for fault in own), key=lambda fault: fault.message)
