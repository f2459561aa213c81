"""Incremental models keep what they stored, so new logic or a new schema may need a full refresh."""

import re
from collections.abc import Iterable

from dbt_reach.core.graph import ROWS
from dbt_reach.core.phrases import some
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.storage import is_incremental
from dbt_reach.edits.edit import Edit
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.failures import told
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.result.report import Backfill, ChangeKind


def backfills(found: ProjectDelta) -> list[Backfill]:
    sides = found.sides
    needed = []
    for id, delta in found.deltas.items():
        old, new = sides.base.nodes.get(id), sides.head_nodes.get(id)
        if old and new and (backfill := _backfill(old, new, delta, sides.edits.by_id.values())):
            needed.append(backfill)
    return needed


def _backfill(old: Node, new: Node, delta: Delta, edits: Iterable[Edit]) -> Backfill | None:
    if delta.is_not_built or b"incremental" not in bytes(new.raw_config):
        return None
    config = new.config
    if not (is_incremental(config) and is_incremental(old.config)):
        return None
    mode = config.get("on_schema_change") or "ignore"
    retyped = [
        name
        for name, trace in delta.traces.items()
        if trace.is_own_edit and trace.change.kind is ChangeKind.TYPE_CHANGED
    ]
    lost, added = some(sorted(delta.lost), 3), some(delta.added, 3)
    differing = [name for name in delta.traces if name not in delta.lost]

    def needed(reason: str, fails: bool = False) -> Backfill:
        return Backfill(new.unique_id, new.label, fails, reason)

    if mode == "fail" and (lost or added or retyped):
        return needed(f"its columns change ({lost or added or some(retyped, 3)}) and on_schema_change is fail", True)
    if mode == "ignore" and lost:
        return needed(f"its table still has {lost}, which its SQL no longer gives", True)
    if mode == "ignore" and added and (readers := _readers(new, delta, edits)):
        return needed(f"its table will not gain {added}, as on_schema_change is ignore, so {readers} will fail", True)
    if differing:
        trace = delta.traces[ROWS if ROWS in differing else differing[0]]
        return needed(f"its stored rows keep the old logic, though {told(trace.change)}")
    if added and mode == "ignore":
        return needed(f"its table will not gain {added}, as on_schema_change is ignore")
    return needed(f"{added} will be null in its stored rows") if added else None


def _readers(model: Node, delta: Delta, edits: Iterable[Edit]) -> str:
    """The edited children that newly name one of its new columns."""

    def names(sql: str | None) -> set[str]:
        return delta.added.keys() & re.findall(r"\w+", (sql or "").lower())

    children = (edit for edit in edits if names(edit.new_sql) - names(edit.old_sql))
    return some((edit.new.label for edit in children if edit.new and model.unique_id in edit.new.parents), 3)
