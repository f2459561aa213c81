"""One dbt node's turn in the walk."""

from collections.abc import Mapping
from dataclasses import dataclass

from dbt_reach.core.graph import Bound, Fault, Unanalysable
from dbt_reach.dbt.artifacts import Node
from dbt_reach.edits.finder import Edit
from dbt_reach.impact.delta import Delta, Trace
from dbt_reach.impact.ledger import Ledger
from dbt_reach.impact.propagation import Upstream
from dbt_reach.impact.schema_changes import change_of
from dbt_reach.impact.sides import Sides
from dbt_reach.result.report import ChangeKind


@dataclass(frozen=True)
class Step:
    id: str
    node: Node
    """As the head has it, unless it was deleted."""
    edit: Edit | None
    upstream: Upstream
    sides: Sides
    ledger: Ledger
    see_through: bool = False
    """Bind it even if unedited, since an edit downstream reads around it on one side."""

    @property
    def refs(self) -> Mapping[str, Delta]:
        """The differing parents that dbt itself knows it to have."""
        declared = {self.sides.key(id) for id in self.node.parents}
        return {id: delta for id, delta in self.upstream.parents.items() if id in declared}

    def try_bind(self, node: Node | None, sql: str | None, on_head: bool) -> Bound | None:
        try:
            return self.sides.bind(node, sql, self.upstream.parents, on_head, keyed=True) if node and sql else None
        except Unanalysable:
            return None

    def fail(self, delta: Delta, faults: list[Fault], own: Trace | None = None) -> Delta:
        """Blames the parents where they explain a fault, and else the node's own edit."""
        failure = self.ledger.caused_upstream(faults, self.upstream, is_edited=bool(self.edit))
        if failure is None:
            own = own or self.ledger.record(change_of(self.node, None, ChangeKind.LOGIC_CHANGED, "was edited"))
            failure = self.ledger.caused_by_edit(faults[0], own)
        return delta.fail(failure)
