"""Which nodes a node's SQL names, whether through `ref` or written out."""

import re
from collections.abc import Callable
from functools import cached_property

from dbt_reach.core.graph import EPHEMERAL_PREFIX, Name
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project, same_table
from dbt_reach.dbt.storage import is_incremental

_WORDS_ONLY = str.maketrans(dict.fromkeys("(),;", " ") | dict.fromkeys('"`[]'))


class References:
    def __init__(self, project: Project, has_sql: Callable[[Node], bool] = lambda node: bool(node.sql)) -> None:
        """`has_sql` is for a project whose SQL is rendered, and so is not in its nodes."""
        self.project = project
        self._has_sql = has_sql

    def declared(self, node: Node) -> list[str]:
        """Its `ref`s and `source`s. An ephemeral model that has no SQL of its own is read where it is pasted."""
        relations, found = self.project.relations, []
        for id in node.parents:
            if id in self.project.ephemeral and not self._has_sql(relations[id]):
                found += self.declared(relations[id])
            elif id in relations:
                found.append(id)
        return found

    def pasted(self, node: Node) -> list[str]:
        """Its parents, and those of the ephemeral models that are pasted into its SQL."""
        found = dict.fromkeys(id for id in node.parents if id in self.project.relations)
        pending = [id for id in found if id in self.project.ephemeral]
        while pending:
            fresh = [id for id in self.project.relations[pending.pop()].parents if id not in found]
            found |= dict.fromkeys(id for id in fresh if id in self.project.relations)
            pending += [id for id in fresh if id in self.project.ephemeral]
        return list(found)

    def by_ref(self, node: Node, name: Name, other_location: Callable[[str], Name | None]) -> str | None:
        """The parent, or the node itself, that a table name means. Under `--defer` a parent has two locations."""
        project = self.project
        if name[0].startswith(EPHEMERAL_PREFIX):
            wanted = name[0].removeprefix(EPHEMERAL_PREFIX)
            ephemeral = (project.relations[id] for id in self.pasted(node) if id in project.ephemeral)
            return next((n.unique_id for n in ephemeral if wanted in _cte_names(n) and self._has_sql(n)), None)
        candidates = [*self.declared(node), node.unique_id]
        for location_of in (project.locations.get, other_location):
            for id in candidates:
                if (location := location_of(id)) and len(name) > 1 and same_table(location, name):
                    return id
        return None

    def by_location(self, node: Node, name: Name) -> str | None:
        """The node whose table a name that was written out means."""
        found = self.project.find(name)
        if len(name) == 1 and node.unique_id in found and not is_incremental(node.config):
            # `select * from patient` in the model `patient` means some table on the search path.
            own_table = self.project.locations[node.unique_id]
            found = [id for id in found if self.project.locations[id] != own_table]
        if len(name) == 1 and len({self.project.locations[id] for id in found}) > 1:
            own = self.project.locations.get(node.unique_id, ())[:-1]
            found = [id for id in found if id in node.parents or self.project.locations[id][:-1] == own]
        return found[0] if found else None

    def written_out(self, node: Node, sql: str) -> list[str]:
        """The nodes that it may read without `ref`. This only says where to look; binding has the last word."""
        text = sql.lower()
        names = self._table_names.keys() & text.translate(_WORDS_ONLY).split()
        by_ref = {self.project.locations.get(id) for id in (*self.pasted(node), node.unique_id)}
        found = []
        for written in sorted(name for name in names if self._table_names[name] not in by_ref):
            id = self.by_location(node, self._table_names[written])
            if id and self.project.locations[id] not in by_ref and ("." in written or _is_table(written, text)):
                found.append(id)
        return found

    @cached_property
    def _table_names(self) -> dict[str, Name]:
        names = (name[start:] for name in self.project.locations.values() for start in range(len(name)))
        return {".".join(name): name for name in names}

    def same_table_as(self, id: str) -> str | None:
        """The model or seed that builds the table which a source declares."""
        location = self.project.locations.get(id)
        first = self.project.find(location)[0] if location else id
        return first if id.startswith("source.") and not first.startswith("source.") else None


def _cte_names(node: Node) -> tuple[str, ...]:
    return node.name.lower(), (node.alias or "").lower(), f"{node.name}_v{node.version}".lower()


def _is_table(word: str, sql: str) -> bool:
    name = rf"""["`\[]?{re.escape(word)}["`\]]?"""
    is_cte = re.search(rf"{name}\s*(\([^()]*\))?\s+as\s*(not\s+)?(materialized\s*)?\(", sql)
    return not is_cte and bool(re.search(rf"\b(from|join)\s+{name}(?![\w.])", sql))
