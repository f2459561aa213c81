"""One dbt node's turn in the walk: all that is known when it comes up, and the means to bind it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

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


class Definition(NamedTuple):
    """A node with its SQL, as one side defines it. Either can be bound against either side's parents."""

    node: Node
    sql: str
    is_edited: bool
    """It is the head's. The node alone cannot tell, since one that is equal on both sides may be one object."""


@dataclass(frozen=True)
class Step:
    id: str
    node: Node
    """As the head has it, unless it was deleted."""
    edit: Edit | None
    upstream: Upstream
    earlier: ProjectDelta
    """Has every ancestor of this node."""
    is_bypassed: bool = False
    """An edit downstream reads around it on one side, so it is bound even if unedited. See `Steps._bypassed`."""
    indirect: Trace | None = None
    """What differs in the nodes that it reads through a view or a wildcard, which binding takes for other tables."""
    is_open: bool = False
    """It is a pivot, and is tried as if it had any further column. See `allowing_for_pivots`."""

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

    @property
    def old_definition(self) -> Definition | None:
        """Production's. For an edited node, its SQL is in the incremental mode in which the head was compiled."""
        node = self.sides.base.nodes.get(self.id)
        sql = node and ((self.edit and self.edit.old_sql) or self.sides.schemas.sql(self.id))
        return Definition(node, sql, is_edited=False) if node and sql else None

    @property
    def new_definition(self) -> Definition | None:
        """The one that will run: the head's if it is edited, and else production's. None if that has no SQL."""
        if self.edit is None:
            return self.old_definition
        node, sql = self.edit.new, self.edit.new_sql
        return Definition(node, sql, is_edited=True) if node and sql else None

    def bind(
        self,
        definition: Definition,
        *,
        on_head: bool,
        keyed: bool,
        generated: Mapping[str, bool] | None = None,
        own_table: Relation | None = None,
    ) -> Bound:
        """`on_head` says which side's parents it reads. Raises `Unanalysable`."""
        node, sql, is_edited = definition
        sides = self.sides

        def lookup(name: Name, open_own_table: Relation) -> Relation | None:
            parent = sides.parent_named(node, name, is_edited)
            if parent is None:
                return outside(name)
            return (own_table or open_own_table) if parent == self.id else self.parent(parent, on_head)

        project = sides.head if is_edited else sides.base
        keys_of = self.upstream.keys_of(on_head, sides.keys.of) if keyed else None
        bound = bind_node(project, node, sql, lookup, lambda: sides.schemas.listed_types(self.id), keys_of, generated)
        real_faults = frozenset(fault for fault in bound.faults if not self._is_false_alarm(fault, project, node))
        return replace(bound, faults=real_faults)

    def try_bind(self, definition: Definition | None, *, on_head: bool) -> Bound | None:
        if definition is None:
            return None
        try:
            return self.bind(definition, on_head=on_head, keyed=True)
        except Unanalysable:
            return None

    def _is_false_alarm(self, fault: Fault, project: Project, node: Node) -> bool:
        """Whether a column that seems to be missing is there in the warehouse."""
        parents = self.upstream.parents
        if any(id in parents and column in parents[id].lost for id, column in fault.inputs):
            return False
        if self.is_open and fault.kind == FaultKind.CONFIG:
            return True
        if self.sides.is_catalog_lag(fault, parents):
            return True
        # A macro wrote this name after asking the warehouse, so it is there whatever the catalog says.
        return fault.kind == FaultKind.COLUMN and bool(generated_columns(project, node, [fault.subject]))
