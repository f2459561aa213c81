"""Incremental models and materialized views keep what they have, so new logic or columns may need a full refresh."""

from dbt_reach.core.graph import ROWS, Fault, FaultKind
from dbt_reach.core.phrases import some
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.storage import is_incremental
from dbt_reach.edits.edit import Edits
from dbt_reach.impact.dbt_rules.incremental import schema_mode
from dbt_reach.impact.dbt_rules.kept import keeps_view
from dbt_reach.impact.dbt_rules.rebuild import stays_in_place
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.failures import told
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.result.report import Backfill


def backfills(found: ProjectDelta) -> list[Backfill]:
    sides = found.sides
    curable = {id: fault for id, delta in found.deltas.items() if (fault := _cured_by_full_refresh(delta))}
    needed = []
    for id, delta in found.deltas.items():
        old, new = sides.base.nodes.get(id), sides.head_nodes.get(id)
        if not old or not new:
            continue
        # The fault is about its own next run or load, or else about a column that a parent withholds.
        own = curable.get(id)
        if own and own.message.startswith("its next "):
            needed.append(Backfill(new.unique_id, new.label, True, own.message.partition(", as ")[2] or own.message))
        elif not delta.is_not_built and _keeps_its_data(sides.edits, old, new):
            readers = [
                sides.head_nodes[other].label for other, fault in curable.items() if fault.subject in delta.added
            ]
            if reason := _reason(new, delta, readers):
                needed.append(Backfill(new.unique_id, new.label, bool(readers) and _withholds_columns(new), reason))
    return needed


def _cured_by_full_refresh(delta: Delta) -> Fault | None:
    failure = delta.failure
    if failure and failure.fault and failure.fault.kind is FaultKind.CONFIG and "--full-refresh" in (failure.fix or ""):
        return failure.fault
    return None


def _keeps_its_data(edits: Edits, old: Node, new: Node) -> bool:
    text = bytes(new.raw_config)
    if b"materialized_view" in text:  # a refresh takes in its parents' new data, so only its own edit is held back
        edit = edits.by_id.get(old.unique_id)
        return edit is not None and edit.old_sql != edit.new_sql and keeps_view(edits, old, new)
    if b"incremental" not in text or not (is_incremental(old.config) and is_incremental(new.config)):
        return False
    return stays_in_place(edits, old, new) and new.config.get("full_refresh") is not True


def _withholds_columns(node: Node) -> bool:
    return not is_incremental(node.config) or schema_mode(node.config) == "ignore"


def _reason(node: Node, delta: Delta, failing_readers: list[str]) -> str | None:
    added = some(delta.added, 3)
    outcome = f", so {some(failing_readers, 3)} will fail" if failing_readers else ""
    if not is_incremental(node.config):
        return f"dbt only refreshes a materialized view, which keeps its old query{outcome}"
    withheld = f"its table will not gain {added}, as on_schema_change is ignore{outcome}"
    if failing_readers and _withholds_columns(node):
        return withheld
    if differing := [name for name in delta.traces if name not in delta.lost]:
        trace = delta.traces[ROWS if ROWS in differing else differing[0]]
        return f"its stored rows keep the old logic, though {told(trace.change)}"
    if not added:
        return None
    return withheld if _withholds_columns(node) else f"{added} will be null in its stored rows"
