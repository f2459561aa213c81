"""Stand-ins for dbt's `adapter`, `target` and `flags`. They answer from the artifacts, and never connect."""

from collections.abc import Callable
from typing import Any

from dbt_reach.dbt.artifacts import Node
from dbt_reach.jinja.dbt_column import Column
from dbt_reach.jinja.dbt_relation import Relation, RelationClass
from dbt_reach.jinja.library import QUERIES_THE_WAREHOUSE
from dbt_reach.jinja.macros import Definition
from dbt_reach.jinja.outcomes import Broken, Declined, StandIn, Unknown
from dbt_reach.jinja.render_job import Mode, Trace
from dbt_reach.jinja.side import Columns, Side

UNKNOWN_TARGET = "it reads target.name, which is not known (dbt-extract --target-name)"


class Adapter(StandIn):
    _name = "adapter"
    execute = get_column_schema_from_query = Unknown(QUERIES_THE_WAREHOUSE)

    def __init__(
        self, side: Side, node: Node, mode: Mode, trace: Trace, callable_of: Callable[[Definition], Callable[..., Any]]
    ) -> None:
        self._side, self._node, self._mode, self._trace, self._callable_of = side, node, mode, trace, callable_of
        self.Relation = RelationClass(side.style)

    def type(self) -> str:
        return self._side.adapter

    def quote(self, identifier: str) -> str:
        return self._side.style.quote(identifier)

    def dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Callable[..., Any]:
        found = self._side.macros.dispatch(macro_name, macro_namespace, self._node.package_name)
        if found is None:
            raise Broken(f"it dispatches to {macro_name}, which does not exist for {self._side.adapter}")
        return self._callable_of(found)

    def get_relation(self, database: str | None, schema: str | None, identifier: str | None) -> Relation | None:
        if not self._mode.execute:
            return None
        named = self.Relation.create(database, schema, identifier)
        ids = self._side.nodes_at(named)
        if self._node.unique_id in ids and not self._mode.incremental:
            return None
        if not any(self._exists(id) for id in ids):
            self._trace.guesses.add(f"it asks whether {named} exists")
            return None
        is_view = self._side.project.nodes[ids[0]].config.get("materialized") == "view"
        return self._side.relation(ids[0]).incorporate(type="view" if is_view else "table")

    def _exists(self, id: str) -> bool:
        """dbt builds a model before its readers, but only the catalog shows that a source's table is there."""
        return not id.startswith("source.") or self._side.columns(id) is not None

    def get_columns_in_relation(self, relation: object) -> list[Column]:
        if not self._mode.execute:
            return []
        if not isinstance(relation, Relation):
            raise Declined(f"it lists the columns of {relation}, which is no relation")
        ids = self._side.nodes_at(relation)
        columns: Columns | None
        if self._node.unique_id in ids:
            # Its own table is as production has it, until this run alters it.
            columns = self._side.production.catalog_columns(self._node.unique_id)
        else:
            columns = next(filter(None, map(self._side.columns, ids)), None)
        if columns is None:
            raise Declined("it lists the columns of a table that the catalog lacks")
        return [Column(name, type, self._side.adapter) for name, type in columns.items()]


class _Settings(StandIn):
    """dbt's is a dict, so a key can be read in three ways."""

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key)


class Target(_Settings):
    _name = "target"

    def __init__(self, side: Side, trace: Trace) -> None:
        self._side, self._trace = side, trace
        self.type = side.adapter

    @property
    def name(self) -> str:
        if self._side.inputs.target_name is None:
            raise Declined(UNKNOWN_TARGET)
        return self._side.inputs.target_name

    @property
    def database(self) -> str | None:
        return self._place("database")

    @property
    def schema(self) -> str | None:
        return self._place("schema")

    target_name = name
    dbname = project = catalog = database
    dataset = schema

    def _place(self, part: str) -> str | None:
        reason = f"it reads target.{part}, which no artifact records"
        if part not in self._side.default_places:
            raise Declined(reason)
        if self._side.has_naming_macros:
            self._trace.guesses.add(reason)
        return self._side.default_places[part]


class Flags(_Settings):
    _name = "flags"
    EMPTY = STORE_FAILURES = False

    def __init__(self, mode: Mode, trace: Trace) -> None:
        self._mode, self._trace = mode, trace

    @property
    def WHICH(self) -> str:
        self._trace.flags.add("WHICH")
        return self._mode.command

    @property
    def FULL_REFRESH(self) -> bool:
        self._trace.flags.add("FULL_REFRESH")
        return self._mode.full_refresh
