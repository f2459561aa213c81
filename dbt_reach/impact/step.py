"""One dbt node's turn in the walk: all that is known when it comes up, and the means to bind it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from dbt_reach.core.graph import Bound, Fault, FaultKind, Name, Relation, Unanalysable
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.binding import bind_node, outside
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import generated_columns
from dbt_reach.edits.edit import Edit
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.lines import SourceLines
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.trace import Trace
from dbt_reach.impact.upstream import Upstream


@dataclass(frozen=True)
class Step:
    id: str
    node: Node
    """As the head has it, unless it was deleted."""
    edit: Edit | None
    upstream: Upstream
    earlier: ProjectDelta
    """Has every ancestor of this node."""
    see_through: bool = False
    """Bind it even if unedited, since an edit downstream reads around it on one side."""
    indirect: Trace | None = None
    """What differs in the nodes that it reads through a view or a wildcard, which binding takes for other tables."""

    @property
    def sides(self) -> Sides:
        return self.earlier.sides

    @property
    def refs(self) -> Mapping[str, Delta]:
        """The differing parents that dbt itself knows it to have."""
        declared = {self.sides.key(id) for id in self.node.parents}
        return {id: delta for id, delta in self.upstream.parents.items() if id in declared}

    @cached_property
    def lines(self) -> SourceLines:
        return SourceLines(self.sides.base.nodes.get(self.id), self.node, self.sides.head, self.sides.checkout)

    def parent(self, id: str, on_head: bool) -> Relation | None:
        if id in self.upstream.parents:
            return self.upstream.relation(id, on_head)
        return self.earlier.unchanged(id)

    def bind(
        self,
        node: Node,
        sql: str,
        on_head: bool,
        keyed: bool,
        generated: Mapping[str, bool] | None = None,
        own_table: Relation | None = None,
    ) -> Bound:
        """Binds either side's node against either side's parents. Raises `Unanalysable`."""
        sides = self.sides

        def lookup(name: Name, open_own_table: Relation) -> Relation | None:
            parent = sides.parent_named(node, name)
            if parent is None:
                return outside(name)
            return (own_table or open_own_table) if parent == self.id else self.parent(parent, on_head)

        project = sides.head if sides.is_of_head(node) else sides.base
        keys_of = self.upstream.keys_of(on_head, sides.keys.of) if keyed else None
        bound = bind_node(project, node, sql, lookup, lambda: sides.schemas.listed_types(self.id), keys_of, generated)
        real_faults = frozenset(fault for fault in bound.faults if not self._is_false_alarm(fault, project, node))
        return replace(bound, faults=real_faults)

    def try_bind(self, node: Node | None, sql: str | None, on_head: bool) -> Bound | None:
        if not node or not sql:
            return None
        try:
            return self.bind(node, sql, on_head, keyed=True)
        except Unanalysable:
            return None

    def _is_false_alarm(self, fault: Fault, project: Project, node: Node) -> bool:
        """Whether a column that seems to be missing is there in the warehouse."""
        parents = self.upstream.parents
        if any(id in parents and column in parents[id].lost for id, column in fault.inputs):
            return False
        if self.sides.is_catalog_lag(fault, parents):
            return True
        # A macro wrote this name after asking the warehouse, so it is there whatever the catalog says.
        return fault.kind == FaultKind.COLUMN and bool(generated_columns(project, node, [fault.subject]))
