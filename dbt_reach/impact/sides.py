"""Production's dbt project beside the pull request's: which node is which, and who builds which table."""

import re
from collections.abc import Container, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path

from dbt_reach.core.graph import Fault, FaultKind, Name
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.checkout import checkout_of
from dbt_reach.dbt.project_functions import defined_functions
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.edits.edit import Edits
from dbt_reach.impact.keys import ProductionKeys
from dbt_reach.jinja.mentions import Mentions


class Sides:
    """Facts that hold before any change is followed. Nodes go by the base's id, where they have one."""

    def __init__(self, edits: Edits, schemas: Schemas, now: datetime, refused: Mapping[str, str]) -> None:
        self.edits = edits
        self.schemas = schemas
        self.base, self.head = edits.base, edits.head
        self.placement = edits.placement
        self.now = now
        self.refused = refused
        self.keys = ProductionKeys(schemas, edits)
        self.mentions = Mentions(self.head)
        self._called_in_production: dict[str, bool] = {}

    def key(self, head_id: str) -> str:
        """The id that a node of the head goes by."""
        return self.placement.renamed.get(head_id, head_id)

    @cached_property
    def head_nodes(self) -> dict[str, Node]:
        return {self.key(id): node for id, node in self.head.nodes.items()}

    def node(self, id: str) -> Node:
        """As the head has it, unless it was deleted."""
        return self.head_nodes.get(id) or self.base.nodes[id]

    def builder(self, id: str) -> str | None:
        """The node that builds this node's table in production now: itself, unless it is a source."""
        return self.schemas.references.same_table_as(id) if id.startswith("source.") else id

    def occupant(self, id: str) -> str | None:
        """The node that will build the table which this node has in production now."""
        occupant = self.placement.occupants.get(self.base.locations.get(id, ()))
        return occupant and self.key(occupant)

    @cached_property
    def checkout(self) -> Path | None:
        return checkout_of(self.head)

    def knows_function(self, name: str) -> bool:
        """Whether the project defines it, or SQL that runs in production calls it."""
        if name in self._defined_functions:
            return True
        if name not in self._called_in_production:
            call = re.compile(rf"""(?<![\w$]){re.escape(name)}["`\]]?\s*\(""")
            texts = ((node.sql or "").lower() for node in self.base.nodes.values())
            self._called_in_production[name] = any(name in sql and call.search(sql) for sql in texts)
        return self._called_in_production[name]

    @cached_property
    def _defined_functions(self) -> Container[str]:
        return defined_functions(self.head)

    def parent_named(self, node: Node, name: Name, is_edited: bool) -> str | None:
        """The node that a table name means in production's SQL of `node` or, if `is_edited`, in the head's."""
        base, head = self.schemas.references, self.edits.head_references
        if not is_edited:
            return base.by_ref(node, name, lambda _: None) or base.by_location(node, name)
        found = head.by_ref(node, name, lambda id: self.base.locations.get(self.key(id)))
        found = found or base.by_location(node, name) or head.by_location(node, name)
        return found and self.key(found)

    def is_catalog_lag(self, fault: Fault, differing: Container[str] = ()) -> bool:
        """Whether a column is missing only from the catalog. `differing` has the parents that the change reaches."""
        if fault.kind == FaultKind.COLUMN and self._is_documented_on_source(fault):
            return True
        # A parent that differs was bound from its SQL, so no catalog is to blame for what it lacks.
        if any(id in differing for id, _ in fault.inputs):
            return False
        return self.schemas.is_catalog_lag(fault)

    def _is_documented_on_source(self, fault: Fault) -> bool:
        """A source's new column is known only from the YAML, until the next catalog."""
        for id, _ in fault.inputs:
            source = self.head.nodes.get(id) if id.startswith("source.") else None
            if source and fault.subject.lower() in map(str.lower, source.documented_columns):
                return True
        return False
