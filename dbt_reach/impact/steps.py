"""Which dbt nodes need a look, in what order, and which of their parents differ."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from dbt_reach.core.graph import Name, Relation
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.stand_ins import StandIns
from dbt_reach.impact.step import Step
from dbt_reach.impact.trace import Trace, merged
from dbt_reach.impact.upstream import Upstream

_MOST_BYPASSED = 100
"""Past this many models, a rewiring counts as a change without a closer look."""


class Parents(NamedTuple):
    by_ref: list[str]
    """On either side. These are followed wherever their tables move."""
    by_table: list[str]
    """Those whose table's name is written out."""
    stand_ins: Sequence[Name] = ()
    """Views and wildcards through which it reads other nodes."""


class Steps:
    def __init__(self, found: ProjectDelta, stand_ins: StandIns) -> None:
        self._found, self._sides, self._stand_ins = found, found.sides, stand_ins
        self._edits = found.sides.edits.by_id
        self._parents: dict[str, Parents] = {}

    def in_order(self, ids: Iterable[str]) -> Iterable[str]:
        return parents_first(ids, self._must_come_before)

    def step(self, id: str) -> Step | None:
        """None when neither the node nor any parent differs."""
        by_ref, by_table, stand_ins = self._parents_of(id)
        deltas = self._found.deltas
        parents = {parent: deltas[parent] for parent in by_ref if parent in deltas}
        for parent in by_table:
            if delta := self._found.at_table(parent):
                parents[parent] = delta
        edit, is_bypassed = self._edits.get(id), id in self._bypassed
        indirect = self._through(stand_ins) if stand_ins else None
        if not (parents or edit or is_bypassed or indirect):
            return None
        node = self._sides.node(id)
        return Step(id, node, edit, Upstream(node.label, parents), self._found, is_bypassed, indirect)

    def _through(self, stand_ins: Sequence[Name]) -> Trace | None:
        deltas = (self._stand_ins.delta(name, Relation.opaque(".".join(name), None), self._found) for name in stand_ins)
        return merged(trace for delta in deltas if delta for trace in delta.traces.values())

    def _must_come_before(self, id: str) -> list[str]:
        by_ref, by_table, stand_ins = self._parents_of(id)
        earlier = [*by_ref, *by_table]
        for name in stand_ins:
            earlier += [
                node
                for node in self._stand_ins.nodes_behind(name)
                if node in self._sides.head_nodes or node in self._edits
            ]
        for table in by_table:
            earlier += filter(None, [self._sides.builder(table), self._sides.occupant(table)])
        return earlier

    def _parents_of(self, id: str) -> Parents:
        if id not in self._parents:
            parents = self._of_source(id) if id.startswith("source.") else self._of_query(id)
            if id in self._sides.base.relations and (stand_ins := self._stand_ins.read_by(id)):
                parents = parents._replace(stand_ins=stand_ins)
            self._parents[id] = parents
        return self._parents[id]

    def _of_source(self, id: str) -> Parents:
        """A source whose table a seed or a model builds reads that table."""
        edit = self._edits.get(id)
        stays_in_place = not edit or (edit.old and edit.new and not edit.contents)
        is_built = stays_in_place and (self._sides.builder(id) or self._sides.occupant(id))
        return Parents([], [id] if is_built else [])

    def _of_query(self, id: str) -> Parents:
        sides, edit = self._sides, self._edits.get(id)
        base, head = sides.schemas.references, sides.edits.head_references
        by_ref: list[str] = []
        named: list[str] = []
        if id in sides.base.nodes:
            by_ref += base.declared(sides.base.nodes[id])
            named += sides.schemas.parents(id)
        if edit and edit.new:
            sql = edit.new_sql or ""
            by_ref += map(sides.key, head.declared(edit.new))
            # A new node has no table in production yet, so to name its table is as good as a ref.
            by_ref += [new for new in head.written_out(edit.new, sql) if sides.key(new) not in sides.base.nodes]
            named += base.written_out(edit.new, sql)
        return Parents(by_ref, [parent for parent in named if parent not in by_ref and parent != id])

    @cached_property
    def _bypassed(self) -> set[str]:
        """The models that lie on only one side's way to a node that drops a parent, or a table that changes hands.

            before: orders -> stg_orders -> raw.orders        after: orders -> raw.orders

        An unedited model is normally opaque, and then `orders` would seem to read other data. So `stg_orders` is
        bound, and its fingerprints show that it only passes `raw.orders` on.
        """
        base, head = self._sides.base, self._sides.head
        found: set[str] = set()
        for old, new in self._rewired():
            on_one_side = self._ancestors(old, base) ^ self._ancestors(new, head)
            if len(on_one_side) <= _MOST_BYPASSED:
                found |= on_one_side
        return {id for id in found if id in base.nodes and base.nodes[id].sql}

    def _rewired(self) -> Iterable[tuple[Node, Node]]:
        sides = self._sides
        for edit in self._edits.values():
            if edit.old and edit.new and edit.new.resource_type != "test":
                dropped_parents = set(edit.old.parents) - set(map(sides.key, edit.new.parents))
                if dropped_parents:
                    yield edit.old, edit.new
        for id in self._found.displaced:
            if id in sides.base.nodes and (heir := sides.occupant(id)):
                yield sides.base.nodes[id], sides.node(heir)

    def _ancestors(self, node: Node, project: Project) -> set[str]:
        def parents_of(id: str) -> list[str]:
            return [parent for parent in project.nodes[id].parents if parent in project.relations]

        return {self._sides.key(id) for id in parents_first([node.unique_id], parents_of)}
