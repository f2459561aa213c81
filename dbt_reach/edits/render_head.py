"""The pull request as production will see it once it is merged: with production's names, and its own new columns."""

from collections.abc import Callable

import msgspec

from dbt_reach.core.graph import Name, Relation, Unanalysable
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.binding import bind_node, outside
from dbt_reach.dbt.checkout import digest_of, seed_file
from dbt_reach.dbt.inputs import Inputs
from dbt_reach.dbt.references import References
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render_causes import Causes
from dbt_reach.jinja.side import Columns, Side


class HeadSide(Side):
    def __init__(
        self, placement: Placement, inputs: Inputs, causes: Causes, sql_of: Callable[[Node], str | None]
    ) -> None:
        """`sql_of` gives a node's SQL on the head, from which its columns follow."""
        super().__init__(placement.head, inputs, placement.base)
        self._placement, self._causes, self._sql_of = placement, causes, sql_of
        self._references = References(placement.head, lambda node: bool(sql_of(node)))
        self._columns: dict[str, Columns | None] = {}

    def in_production(self, id: str) -> Node:
        """Production's node if it has the same table. A node that moves keeps the name that its readers know."""
        new, old = self.project.nodes[id], self.production.nodes.get(self._placement.renamed.get(id, id))
        if old is None:
            return new
        was, will_be = self.production.locations.get(old.unique_id), self._placement.production.get(id)
        if was == will_be:
            return old
        if was and will_be and was[-1] == will_be[-1] and new.resource_type != "source":
            return msgspec.structs.replace(new, relation_name=old.relation_name)
        return new

    def columns(self, id: str) -> Columns | None:
        for ancestor in parents_first([id], self._parents_to_work_out):
            if ancestor not in self._columns:
                self._columns[ancestor] = None  # the answer inside a cycle
                self._columns[ancestor] = self._work_out(self.project.nodes[ancestor])
        return self._columns[id]

    def is_as_in_production(self, id: str) -> bool:
        return id in self.production.ephemeral and self._causes.is_surely_unedited(id)

    def _parents_to_work_out(self, id: str) -> list[str]:
        if id in self._columns or not self._causes.is_below_an_edit(id):
            return []
        return [parent for parent in self.project.nodes[id].parents if parent in self.project.relations]

    def _work_out(self, node: Node) -> Columns | None:
        id = node.unique_id
        listed = None if id in self.production.ephemeral else self.production.catalog_columns(id)
        if listed and not self._causes.is_below_an_edit(id):
            return listed
        if node.resource_type == "source":
            is_in_place = self._placement.production.get(id) == self.production.locations.get(id)
            return self.project.catalog_columns(id) or (listed if is_in_place else None)
        found = self._seed_columns(node) if node.resource_type == "seed" else self._query_columns(node)
        if found is None:
            return None
        # The catalog has the warehouse's own spelling of each name and type.
        spelt = {self.project.dialect.stored(name): (name, type) for name, type in (listed or {}).items()}
        return dict(spelt.get(name) or (self._spelt(name), type) for name, type in found.items())

    def _spelt(self, name: str) -> str:
        return name.upper() if self.project.dialect.case == "folds_upper" and name.islower() else name

    def _seed_columns(self, seed: Node) -> Columns | None:
        data = seed_file(self.project, seed)
        digest = digest_of(seed, data) if data else None
        if digest is None:
            return None
        return dict.fromkeys(self.project.dialect.written(column.name, False) for column in digest.columns)

    def _query_columns(self, node: Node) -> Columns | None:
        sql = self._sql_of(node)
        if sql is None:
            return None

        def lookup(name: Name, own: Relation) -> Relation | None:
            references = self._references
            id = references.by_ref(node, name, self.production.locations.get) or references.by_location(node, name)
            if id is None:
                return outside(name)
            if id == node.unique_id:
                return own
            columns = self.columns(id) or {}
            return Relation.opaque(id, {self.project.dialect.stored(n): type for n, type in columns.items()} or None)

        try:
            bound = bind_node(self.project, node, sql, lookup, lambda: self.production.catalog_types(node.unique_id))
        except Unanalysable:
            return None
        return bound.relation.types if bound.relation.rest is None else None
