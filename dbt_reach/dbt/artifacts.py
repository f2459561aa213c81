"""The keys that we read from dbt's manifest (v4 to v12, and Fusion) and catalog.

Bulky or rarely needed values stay undecoded until they are asked for, which is most of the speed of a small run.
"""

from typing import Any
from zlib import crc32

import msgspec
from msgspec import Raw

Json = dict[str, Any]
_NULL = Raw(b"null")


class _Record(msgspec.Struct, omit_defaults=True, gc=False):
    pass


def as_mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """dbt takes one value wherever it takes a list."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def mapping(raw: Raw) -> Json:
    return as_mapping(msgspec.json.decode(raw))


def merged_meta(item: Json) -> Json:
    """`meta` overlaid by `config.meta`: dbt moved it in 1.10."""
    return as_mapping(item.get("meta")) | as_mapping(as_mapping(item.get("config")).get("meta"))


class Metadata(_Record):
    dbt_schema_version: str
    generated_at: str | None = None
    invocation_id: str | None = None
    adapter_type: str | None = None
    project_name: str | None = None
    project_id: str | None = None
    dbt_version: str | None = None
    quoting: Json | None = None
    run_started_at: str | None = None


class DependsOn(_Record):
    nodes: tuple[str, ...] | None = None
    macros: tuple[str, ...] | None = None


class Checksum(_Record):
    name: str | None = None
    checksum: str | None = None


class Node(_Record):
    """A model, seed, snapshot, test or source."""

    unique_id: str
    resource_type: str
    name: str
    package_name: str | None = None
    fqn: Raw = _NULL
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    relation_name: str | None = None
    unrendered_database: str | None = None
    unrendered_schema: str | None = None
    deferred: bool | None = None
    path: str | None = None
    original_file_path: str | None = None
    patch_path: str | None = None
    language: str | None = None
    raw_code: str | None = None
    raw_sql: str | None = None
    compiled_code: str | None = None
    compiled_sql: str | None = None
    checksum: Checksum | None = None
    depends_on: DependsOn | None = None
    version: str | int | float | None = None
    latest_version: str | int | float | None = None
    source_name: str | None = None
    loader: str | None = None
    description: str | None = None
    column_name: str | None = None
    attached_node: str | None = None
    constraints: list[Json] | None = None
    external: Json | None = None
    time_spine: Json | None = None
    file_key_name: str | None = None
    quoting: Json | None = None
    access: str | None = None
    deprecation_date: str | None = None
    raw_test_metadata: Raw = msgspec.field(default=_NULL, name="test_metadata")
    raw_config: Raw = msgspec.field(default=_NULL, name="config")
    unrendered_config: Raw = _NULL
    raw_columns: Raw = msgspec.field(default=_NULL, name="columns")
    raw_meta: Raw = msgspec.field(default=_NULL, name="meta")
    raw_tags: Raw = msgspec.field(default=_NULL, name="tags")

    def __post_init__(self) -> None:
        # Undecoded values point into the whole file, and would keep it in memory.
        self.fqn, self.unrendered_config = self.fqn.copy(), self.unrendered_config.copy()
        self.raw_config, self.raw_columns = self.raw_config.copy(), self.raw_columns.copy()
        self.raw_meta, self.raw_tags = self.raw_meta.copy(), self.raw_tags.copy()
        self.raw_test_metadata = self.raw_test_metadata.copy()

    @property
    def template(self) -> str:
        return self.raw_code or self.raw_sql or ""

    @property
    def sql(self) -> str | None:
        """None for a Python model, and for anything that was not compiled."""
        return None if self.language == "python" else self.compiled_code or self.compiled_sql or None

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.depends_on.nodes or ())) if self.depends_on else ()

    @property
    def macros(self) -> tuple[str, ...]:
        """The ids of the macros that it calls itself."""
        return (self.depends_on and self.depends_on.macros) or ()

    @property
    def is_external(self) -> bool:
        """DuckDB's external sources have a file path or a function call in place of a table's name."""
        return any(mark in (self.relation_name or "") for mark in "'(")

    @property
    def label(self) -> str:
        """What people call it."""
        if self.source_name:
            return f"{self.source_name}.{self.name}"
        return self.name if self.version in (None, "") else f"{self.name}.v{self.version}"

    @property
    def config(self) -> Json:
        return mapping(self.raw_config)

    @property
    def test_metadata(self) -> Json:
        return mapping(self.raw_test_metadata)

    @property
    def documented_columns(self) -> dict[str, Json]:
        """What the YAML says, by the name written there. It is documentation, not a schema."""
        return {name: as_mapping(column) for name, column in mapping(self.raw_columns).items()}

    @property
    def meta(self) -> Json:
        return merged_meta({"meta": mapping(self.raw_meta), "config": self.config})

    @property
    def tags(self) -> list[str]:
        tags = [*as_list(msgspec.json.decode(self.raw_tags)), *as_list(self.config.get("tags"))]
        return list(dict.fromkeys(map(str, tags)))


class Macro(_Record):
    macro_sql: str | None = None
    original_file_path: str | None = None
    depends_on: DependsOn | None = None

    @property
    def macros(self) -> tuple[str, ...]:
        """The ids of the macros that it calls itself."""
        return (self.depends_on and self.depends_on.macros) or ()


class Manifest(_Record):
    metadata: Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node] | None = None
    macros: dict[str, Macro] | None = None
    exposures: dict[str, Json] | None = None
    metrics: dict[str, Json] | None = None
    semantic_models: dict[str, Json] | None = None
    saved_queries: dict[str, Json] | None = None
    functions: dict[str, Json] | None = None
    unit_tests: dict[str, Json] | None = None
    groups: dict[str, Json] | None = None
    disabled: Raw = _NULL
    stored_prose: str | None = None
    """In a dbt snapshot, which drops descriptions: what `prose_digest` gave for the whole manifest."""

    def __post_init__(self) -> None:
        self.disabled = self.disabled.copy()

    def prose_digest(self) -> str:
        """Of its nodes' descriptions and documented columns."""
        if self.stored_prose:
            return self.stored_prose
        digest = 0
        for id, node in sorted(self.nodes.items()):
            if node.resource_type != "analysis":
                digest = crc32(msgspec.json.encode([id, node.description, node.documented_columns]), digest)
        return f"{digest:08x}"


class CatalogColumn(_Record):
    type: str | None = None
    index: int | float | None = None


class CatalogEntry(_Record):
    columns: Raw = _NULL

    def __post_init__(self) -> None:
        self.columns = self.columns.copy()


class Catalog(_Record):
    metadata: Metadata
    nodes: dict[str, CatalogEntry] | None = None
    sources: dict[str, CatalogEntry] | None = None
