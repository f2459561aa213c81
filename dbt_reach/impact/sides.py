"""The dbt project's relations before and after the pull request, as far as the walk has come."""

from collections.abc import Callable, Container, Mapping
from dataclasses import replace

from dbt_reach.core.graph import ROWS, Bound, Fault, Input, Keys, Name, Relation
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.binding import bind_node, outside
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.references import References
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.templates import generated_columns
from dbt_reach.edits.placement import Placement
from dbt_reach.impact.delta import Delta, Trace
from dbt_reach.impact.difference import compare
from dbt_reach.impact.propagation import inherited


class Sides:
    """Nodes go by the base's id, where they have one."""

    def __init__(self, schemas: Schemas, placement: Placement, head_references: References) -> None:
        self.schemas, self.placement, self.head_references = schemas, placement, head_references
        self.base, self.head = schemas.project, placement.head
        self.deltas: dict[str, Delta] = {}
        self.unchanged: dict[str, Relation] = {}
        """Nodes that were bound and found the same, with fingerprints that see through them to their parents."""
        self.displaced: dict[str, Trace] = {}
        """For each node whose table comes or goes, that change."""
        self.everywhere: Trace | None = None
        """An edit that may alter any table that dbt builds."""
        self._at_table: dict[str, Delta] = {}

    def key(self, head_id: str) -> str:
        return self.placement.renamed.get(head_id, head_id)

    def builder(self, id: str) -> str | None:
        """The node that builds this node's table in production now: itself, unless it is a source."""
        return self.schemas.references.same_table_as(id) if id.startswith("source.") else id

    def occupant(self, id: str) -> str | None:
        """The node that will build the table which this node has in production now."""
        occupant = self.placement.occupants.get(self.base.locations.get(id, ()))
        return occupant and self.key(occupant)

    def at_table(self, id: str) -> Delta | None:
        """What happens for those who know a node by its table's name, and so do not follow it when it moves."""
        delta = self._known_at_table(id)
        if not self.everywhere or not self.builder(id):
            return delta
        return (delta or inherited({}, lambda: self.before(id))).with_other_rows(self.everywhere)

    def _known_at_table(self, id: str) -> Delta | None:
        builder, occupant = self.builder(id), self.occupant(id)
        if builder not in self.displaced and occupant in (builder, None):
            # A source that is dropped or pointed elsewhere leaves its table as it is.
            has_left = not builder and self.placement.production.get(id) != self.base.locations.get(id)
            return None if has_left else self.deltas.get(builder or id)
        if id not in self._at_table:
            trace = self.displaced.get(builder or "") or self.displaced[occupant or ""]
            self._at_table[id] = self.taken_over(self.before(builder or id), occupant, trace)
        return self._at_table[id]

    def taken_over(self, before: Relation, occupant: str | None, trace: Trace) -> Delta:
        after = self.after(occupant) if occupant else None
        if after is None:
            return Delta(lambda: (before, None), dict.fromkeys([ROWS, *before.columns], trace), reshaped=True)
        difference = compare(before, replace(after, id=before.id))
        traces = dict.fromkeys([*difference.changed, *difference.removed], trace)
        added = dict.fromkeys(difference.added, trace)
        sides = difference.before, difference.after
        return Delta(lambda: sides, traces, frozenset(difference.removed), added, True, lambda: trace)

    def before(self, id: str) -> Relation:
        delta = self.deltas.get(id)
        return (delta and delta.before) or self.unchanged.get(id) or self.schemas.relation(id)

    def after(self, id: str) -> Relation | None:
        return self.deltas[id].after if id in self.deltas else self.before(id)

    def relation(self, id: str, parents: Mapping[str, Delta], on_head: bool) -> Relation | None:
        """A parent, as the query that has these differing parents reads it."""
        delta = parents.get(id)
        if delta is None:
            if id not in self.base.relations:
                return Relation.opaque(id, None)
            return self.unchanged.get(id) or self.schemas.relation(id)
        relation = delta.after if on_head else delta.before
        return relation if relation is None or relation.id == id else replace(relation, id=id)

    def keys_of(
        self, parents: Mapping[str, Delta], on_head: bool, base_keys: Callable[[str], Keys]
    ) -> Callable[[str], Keys]:
        def keys(id: str) -> Keys:
            return parents[id].head_keys(lambda: base_keys(id)) if on_head and id in parents else base_keys(id)

        return keys

    def bind(
        self,
        node: Node,
        sql: str,
        parents: Mapping[str, Delta],
        on_head: bool,
        keyed: bool,
        generated: Mapping[str, bool] | None = None,
    ) -> Bound:
        """Binds either side's node against either side's parents. Raises `Unanalysable`."""
        is_new = self.base.nodes.get(node.unique_id) is not node
        id = self.key(node.unique_id)

        def lookup(name: Name, own: Relation) -> Relation | None:
            parent = self._parent(node, name, is_new)
            if parent is None:
                return outside(name)
            return own if parent == id else self.relation(parent, parents, on_head)

        keys_of = self.keys_of(parents, on_head, self.schemas.keys) if keyed else None
        project = self.head if is_new else self.base
        bound = bind_node(project, node, sql, lookup, lambda: self.schemas.listed_types(id), keys_of, generated)
        doubtful = (fault for fault in bound.faults if not any(_explains(parents, input) for input in fault.inputs))
        lagging = {f for f in doubtful if self.is_catalog_lag(f, parents) or _is_generated(f, project, node)}
        return replace(bound, faults=bound.faults - lagging)

    def is_catalog_lag(self, fault: Fault, parents: Container[str] = ()) -> bool:
        """A source's new column is known only from the YAML, until the next catalog."""
        sources = (self.head.nodes.get(id) for id, _ in fault.inputs if id.startswith("source."))
        documented = {name.lower() for source in sources if source for name in source.documented_columns}
        if fault.kind == "column" and fault.subject.lower() in documented:
            return True
        # A parent that differs was bound from its SQL, so no catalog is to blame for what it lacks.
        return not any(id in parents for id, _ in fault.inputs) and self.schemas.is_catalog_lag(fault)

    def _parent(self, node: Node, name: Name, is_new: bool) -> str | None:
        references = self.schemas.references
        if not is_new:
            return references.by_ref(node, name, lambda _: None) or references.by_location(node, name)
        head = self.head_references
        found = head.by_ref(node, name, lambda id: self.base.locations.get(self.key(id)))
        found = found or references.by_location(node, name) or head.by_location(node, name)
        return found and self.key(found)


def _explains(parents: Mapping[str, Delta], input: Input) -> bool:
    return input[0] in parents and input[1] in parents[input[0]].lost


def _is_generated(fault: Fault, project: Project, node: Node) -> bool:
    """A macro wrote this name after asking the warehouse, so the column is there whatever the catalog says."""
    return fault.kind == "column" and bool(generated_columns(project, node, [fault.subject]))
