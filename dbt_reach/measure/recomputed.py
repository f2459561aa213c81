"""Which nodes are recomputed, and which node a table's name means. Ids are production's, where a node has one."""

import re
from collections.abc import Iterable
from enum import Enum

from dbt_reach.core.graph import Name
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project, same_table
from dbt_reach.dbt.references import References
from dbt_reach.edits.edit import Edits
from dbt_reach.measure.not_measured import NotMeasurable
from dbt_reach.result.report import Affected, Assessment, Change, ChangeKind

_TAKES_ALL_COLUMNS = re.compile(r"\*(?!\s*\))|\bcolumns\s*\(|^\s*from\b(?!.*\bselect\b)", re.IGNORECASE | re.DOTALL)


class Side(Enum):
    BASE = "b"
    HEAD = "h"
    BASE_AGAIN = "c"
    """A second run of the base, which shows whether a result is steady."""


BOTH = (Side.BASE, Side.HEAD)


class Scope:
    """Everything else is read from production's tables, where both sides find the same rows."""

    def __init__(self, edits: Edits, report: Assessment) -> None:
        self.edits = edits
        self._changes = report.changes
        self._head_ids = {old: new for new, old in edits.placement.renamed.items()}
        self._references = {Side.BASE: References(edits.base), Side.HEAD: edits.head_references}
        self.reached = {self.key(node.unique_id): node for node in report.nodes}
        self.reshaped = {
            self.key(change.unique_id) for change in report.changes if change.kind is not ChangeKind.LOGIC_CHANGED
        }
        """The nodes that gain, lose or retype a column."""
        self.recomputed = self._with_star_readers({*self.reached, *(self.key(c.unique_id) for c in report.changes)})

    def key(self, id: str) -> str:
        return self.edits.placement.renamed.get(id, id)

    def project(self, side: Side) -> Project:
        return self.edits.head if side is Side.HEAD else self.edits.base

    def find(self, id: str, side: Side) -> Node | None:
        return self.project(side).nodes.get(self._head_ids.get(id, id) if side is Side.HEAD else id)

    def node(self, id: str, side: Side) -> Node:
        if node := self.find(id, side):
            return node
        raise NotMeasurable(f"{self.label(id)} exists on one side only")

    def label(self, id: str) -> str:
        node = self.find(id, Side.HEAD) or self.find(id, Side.BASE)
        return node.label if node else id.rpartition(".")[2]

    def stored_name(self, id: str) -> str | None:
        node = self.find(id, Side.BASE) or self.find(id, Side.HEAD)
        return node.relation_name if node else None

    def parents(self, id: str) -> list[str]:
        """On either side, with the parents of the ephemeral models that are pasted into it."""
        nodes = ((side, self.find(id, side)) for side in BOTH)
        ids = (parent for side, node in nodes if node for parent in self._references[side].pasted(node))
        return list(dict.fromkeys(map(self.key, ids)))

    def pasted(self, id: str) -> list[str]:
        return [parent for parent in self.parents(id) if any(parent in self.project(side).ephemeral for side in BOTH)]

    def is_edited(self, id: str) -> bool:
        """Whether its SQL may differ between the sides."""
        return any(node in self.edits.by_id for node in (id, *self.pasted(id)))

    def in_build_order(self, ids: Iterable[str]) -> list[str]:
        wanted = dict.fromkeys(ids)
        return [id for id in parents_first(wanted, self.parents) if id in wanted]

    def changes_behind(self, item: Affected) -> list[Change]:
        """The changes that arrive at it, and all that they follow from."""
        arriving = (str(index) for route in item.routes for index in route.changes)
        indexes = parents_first(arriving, lambda index: map(str, self._changes[int(index)].follows))
        return [self._changes[int(index)] for index in indexes]

    def edits_behind(self, item: Affected) -> set[str]:
        return {self.key(change.unique_id) for change in self.changes_behind(item) if not change.follows}

    def differing_columns(self, id: str) -> set[str]:
        routes = self.reached[id].routes if id in self.reached else ()
        return {route.column.lower() for route in routes if route.column}

    def named_in(self, id: str, side: Side, name: Name) -> str | None:
        """The node that a table's name means in the SQL of `id`."""
        # Where it is not edited, production's SQL runs on both sides.
        side = Side.HEAD if side is Side.HEAD and self.is_edited(id) else Side.BASE
        references, node = self._references[side], self.node(id, side)
        found = references.by_ref(node, name, self.edits.placement.production.get if side is Side.HEAD else _nowhere)
        found = found or references.by_location(node, name)
        if found:
            return self.key(references.same_table_as(found) or found)
        return self.occupant(name) if side is Side.HEAD and len(name) > 1 else None

    def occupant(self, table: Name) -> str | None:
        """The node that builds one of production's tables once the pull request is merged."""
        occupants = self.edits.placement.occupants.items()
        return next((self.key(id) for location, id in occupants if same_table(location, table)), None)

    def _with_star_readers(self, differing: set[str]) -> set[str]:
        """A `select *` passes on a new order of columns, which the report shows only where it comes to matter."""
        base = self.edits.base
        recomputed = set(differing)
        for id in self.in_build_order(base.relations):
            node = base.relations[id]
            keeps_its_order = node.resource_type == "snapshot" or node.config.get("materialized") == "incremental"
            if not keeps_its_order and not recomputed.isdisjoint(self.parents(id)):
                head = self.find(id, Side.HEAD) or node
                if _TAKES_ALL_COLUMNS.search(head.sql or head.template) or templates.lists_columns(base, node):
                    recomputed.add(id)
        return recomputed


def _nowhere(_id: str) -> None:
    return None
