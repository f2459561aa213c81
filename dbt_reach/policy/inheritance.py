"""Column meta that is inherited along lineage, for `inferred_meta`."""

from functools import cached_property
from typing import Any

from dbt_reach.core.graph import Input
from dbt_reach.dbt.artifacts import Json
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.policy.context import column_meta
from dbt_reach.policy.operators import ABSENT, lookup


class Inheritance:
    """Binds a model only when a rule asks about one of its columns."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._schemas = Schemas(project)
        self._values: dict[str, dict[Input, Any]] = {}
        self._sources: dict[str, dict[str, list[Input]]] = {}
        self._in_use: dict[str, bool] = {}

    def value(self, id: str, column: str, key: str) -> Any:
        """The column's own value, else whether that of a parent is truthy, else `ABSENT` if one is unknown."""
        if not self._is_used(key):
            return ABSENT
        values = self._values.setdefault(key, {})
        # A loop of our own, because a chain of models can be deeper than Python's stack.
        pending, opened = [(id, column)], set()
        while pending:
            current = pending[-1]
            if current in values:
                pending.pop()
            elif (own := lookup(self._own.get(current[0], {}).get(current[1], {}), key)) is not ABSENT:
                values[current] = own
            elif current in opened:
                values[current] = _fold([values.get(parent, ABSENT) for parent in self._parents(*current)])
            else:
                opened.add(current)
                pending.extend(parent for parent in self._parents(*current) if parent not in opened)
        return values[id, column]

    def _is_used(self, key: str) -> bool:
        if key not in self._in_use:
            metas = (meta for columns in self._own.values() for meta in columns.values())
            self._in_use[key] = any(lookup(meta, key) is not ABSENT for meta in metas)
        return self._in_use[key]

    @cached_property
    def _own(self) -> dict[str, dict[str, Json]]:
        return {id: column_meta(bytes(node.raw_columns)) for id, node in self._project.relations.items()}

    def _parents(self, id: str, column: str) -> list[Input]:
        if id not in self._sources:
            reads = self._schemas.reads(id) if id in self._project.relations else None
            self._sources[id] = {
                name.lower(): [(parent, source.lower()) for parent, source in inputs if parent != id]
                for name, inputs in (reads.values if reads else {}).items()
            }
        return self._sources[id].get(column, [])


def _fold(parents: list[Any]) -> Any:
    if any(value is not ABSENT and value for value in parents):
        return True
    return ABSENT if not parents or any(value is ABSENT for value in parents) else False
