"""One state of a project, as production's dbt would see it while it renders."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property

from dbt_reach.core.clock import aware
from dbt_reach.core.graph import EPHEMERAL_PREFIX
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import generated_at
from dbt_reach.dbt.inputs import Inputs
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import naming_macros
from dbt_reach.jinja.dbt_relation import Relation, Style, quote_mark, style_of
from dbt_reach.jinja.ephemeral import without_ctes
from dbt_reach.jinja.macros import Macros
from dbt_reach.jinja.outcomes import Broken

Columns = Mapping[str, str | None]
"""In order, with their types, spelt as the warehouse does."""


class Side:
    """This is production itself. A pull request's side overrides the first three methods."""

    def __init__(self, project: Project, inputs: Inputs, production: Project | None = None) -> None:
        self.project, self.inputs, self.production = project, inputs, production or project
        self.adapter = project.manifest.metadata.adapter_type or project.dialect.name

    def in_production(self, id: str) -> Node:
        """The node whose database, schema and table this one has in production."""
        return self.project.nodes[id]

    def columns(self, id: str) -> Columns | None:
        """None when they are not known."""
        return self.project.catalog_columns(id)

    def is_as_in_production(self, id: str) -> bool:
        """Whether all that it is rendered from is known to be production's."""
        return True

    def compiled_alone(self, id: str) -> str | None:
        """Production's SQL of an ephemeral model, less the ephemeral models that are pasted into it."""
        production = self.production

        def ephemeral_parents(child: str) -> list[str]:
            return [parent for parent in production.nodes[child].parents if parent in production.ephemeral]

        alone: dict[str, str] = {}
        for ancestor in parents_first([id], ephemeral_parents):
            sql = production.nodes[ancestor].sql
            if not sql or ancestor not in self.project.nodes or not (sql := without_ctes(sql, alone)):
                return None
            alone[self.cte_name(ancestor)] = sql
        return alone[self.cte_name(id)]

    @cached_property
    def macros(self) -> Macros:
        return Macros(self.project, self.production, self.inputs.dispatch)

    @cached_property
    def now(self) -> datetime:
        metadata = self.production.manifest.metadata
        if metadata.run_started_at:
            return aware(datetime.fromisoformat(metadata.run_started_at))
        return generated_at(metadata) or datetime(2000, 1, 1, tzinfo=UTC)

    @cached_property
    def style(self) -> Style:
        """How this project writes the name of a table that it builds."""
        built = (node for id, node in self.production.relations.items() if id.startswith("model."))
        name = next((node.relation_name for node in built if node.relation_name), "database.schema.table")
        return style_of(name, quote_mark(self.adapter))

    @cached_property
    def has_naming_macros(self) -> bool:
        return bool(naming_macros(self.production))

    @cached_property
    def default_places(self) -> dict[str, str | None]:
        """The target's database and schema, as far as the models show them. A naming macro can hide both."""
        databases: Counter[str | None] = Counter()
        schemas: Counter[str] = Counter()
        for id, node in self.production.relations.items():
            if not id.startswith(("model.", "seed.")):
                continue
            config = node.config
            if not config.get("database"):
                databases[node.database] += 1
            suffix = f"_{config['schema']}" if config.get("schema") else ""
            if node.schema and node.schema.endswith(suffix):
                schemas[node.schema.removesuffix(suffix)] += 1
        places: dict[str, str | None] = {}
        if databases:
            places["database"] = databases.most_common(1)[0][0]
        if schemas:
            places["schema"] = schemas.most_common(1)[0][0]
        return places

    def relation(self, id: str) -> Relation:
        """What `ref` or `source` gives."""
        if id in self.project.ephemeral:
            return Relation(None, None, self.cte_name(id), self.style._replace(quoted=frozenset()), "cte", _id=id)
        return Relation.of_node(self.in_production(id), id, self.style)

    def function(self, name: str) -> Relation:
        for id, function in (self.project.manifest.functions or {}).items():
            if function.get("name") == name:
                built = (self.production.manifest.functions or {}).get(id, function)
                return Relation(built.get("database"), built.get("schema"), function.get("alias") or name, self.style)
        raise Broken(f"it calls the function {name}, which does not exist")

    @property
    def is_fusion(self) -> bool:
        return self._dbt_version.startswith("2.")

    @property
    def _dbt_version(self) -> str:
        return self.production.manifest.metadata.dbt_version or ""

    def cte_name(self, id: str) -> str:
        node = self.project.nodes[id]
        is_by_name = self._dbt_version.startswith(tuple(f"1.{minor}." for minor in range(9)))
        return EPHEMERAL_PREFIX + (node.name if is_by_name else node.alias or node.name)

    def find_ref(self, name: str, package: str | None, version: object, reader: Node) -> str:
        """The node that `ref` means. The root project's comes before that of the reader's own package."""
        candidates = [node for node in self._by_name.get((None, name), ()) if package in (None, node.package_name)]
        if version is None:
            candidates = [node for node in candidates if str(node.version) == str(node.latest_version)]
        else:
            candidates = [node for node in candidates if str(node.version) == str(version)]
        return self._nearest(candidates, reader, f"it refs {name}{'' if version is None else f' v{version}'}")

    def find_source(self, source: str, table: str, reader: Node) -> str:
        return self._nearest(self._by_name.get((source, table), []), reader, f"it reads the source {source}.{table}")

    def _nearest(self, candidates: list[Node], reader: Node, use: str) -> str:
        if not candidates:
            raise Broken(f"{use}, which does not exist")
        packages = [self.project.name, reader.package_name]
        ranks = {package: rank for rank, package in reversed(list(enumerate(packages)))}
        return min(candidates, key=lambda node: ranks.get(node.package_name, len(packages))).unique_id

    @cached_property
    def _by_name(self) -> dict[tuple[str | None, str], list[Node]]:
        found: dict[tuple[str | None, str], list[Node]] = {}
        for node in self.project.relations.values():
            found.setdefault((node.source_name, node.name), []).append(node)
        return found

    def nodes_at(self, relation: Relation) -> list[str]:
        """The nodes whose table a relation names. One table can be both a seed and a source."""
        parts = (relation.database, relation.schema, relation.identifier)
        name = tuple(str(part).strip('"`').lower() for part in parts if part)
        ids = [relation._id, *self.production.find(name), *self.project.find(name)] if name else []
        return [id for id in dict.fromkeys(ids) if id and id in self.project.locations]
