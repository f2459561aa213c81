"""Render a project as dbt's manifest.json (v12) and catalog.json (v1)."""

import re
from hashlib import sha256
from random import Random
from typing import Any

from benchmarks.speed.workload.project import PACKAGE, Node, Project

Json = dict[str, Any]
DATABASE = "warehouse"
TYPES = {
    "postgres": {
        "int": "integer",
        "num": "numeric",
        "text": "text",
        "time": "timestamp without time zone",
        "bool": "boolean",
    },
    "snowflake": {"int": "NUMBER", "num": "NUMBER", "text": "TEXT", "time": "TIMESTAMP_NTZ", "bool": "BOOLEAN"},
}
PHRASES = [
    "As recorded by the billing system when the row was last synced.",
    "Null until the record has been approved.",
    "Finance uses this in the monthly close.",
    "Backfilled for rows older than the platform migration.",
]
DOCS = {"show": True, "node_color": None}
CONTRACT = {"enforced": False, "alias_types": True}
COMMON_CONFIG = {"enabled": True, "alias": None, "database": None, "tags": [], "meta": {}, "group": None}
MODEL_CONFIG = COMMON_CONFIG | {
    "incremental_strategy": None,
    "persist_docs": {},
    "post-hook": [],
    "pre-hook": [],
    "quoting": {},
    "column_types": {},
    "full_refresh": None,
    "unique_key": None,
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
    "grants": {},
    "packages": [],
    "docs": DOCS,
    "contract": CONTRACT,
    "access": "protected",
}
TEST_CONFIG = COMMON_CONFIG | {
    "schema": "dbt_test__audit",
    "materialized": "test",
    "severity": "ERROR",
    "store_failures": None,
    "store_failures_as": None,
    "where": None,
    "limit": None,
    "fail_calc": "count(*)",
    "warn_if": "!= 0",
    "error_if": "!= 0",
}
TEST_SQL = {
    "not_null": "select {column}\nfrom {model}\nwhere {column} is null",
    "unique": "select {column} as unique_field, count(*) as n_records\nfrom {model}\n"
    "where {column} is not null\ngroup by {column}\nhaving count(*) > 1",
    "accepted_values": "select {column}, count(*) as n_records\nfrom {model}\n"
    "where {column} not in ('open', 'complete', 'void')\ngroup by {column}",
    "relationships": "select child.{column}\nfrom {model} as child\nleft join {to} as parent\n"
    "    on child.{column} = parent.{field}\nwhere child.{column} is not null and parent.{field} is null",
}
CREATED_AT = 1767225600.0


def relation(project: Project, node: Node) -> str:
    parts = (DATABASE, project.schema(node), node.name)
    return ".".join(parts if project.dialect == "snowflake" else (f'"{part}"' for part in parts))


def metadata(kind: str) -> Json:
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}.json",
        "dbt_version": "1.9.4",
        "generated_at": "2026-01-01T00:00:00.000000Z",
        "invocation_id": "00000000-0000-4000-8000-000000000000",
        "env": {},
    }


def documented(node: Node) -> Json:
    """About two thirds of the columns; the choice is stable across pull requests."""
    columns = {}
    for column in node.columns:
        digest = sha256(f"{node.name}.{column.name}".encode()).digest()
        if digest[0] < 170 or column in node.columns[:4]:
            text = f"The {column.name.replace('_', ' ')}. {PHRASES[digest[1] % len(PHRASES)]}"
            columns[column.name] = {
                "name": column.name,
                "description": text,
                "meta": {},
                "data_type": None,
                "constraints": [],
                "quote": None,
                "tags": [],
                "granularity": None,
            }
    return columns


def sql_node(kind: str, name: str, path: str, raw: str, compiled: str, parents: list[Node], macros: list[str]) -> Json:
    return {
        "database": DATABASE,
        "name": name,
        "resource_type": kind,
        "package_name": PACKAGE,
        "path": path,
        "original_file_path": f"models/{path}",
        "fqn": [PACKAGE, *path.removesuffix(".sql").split("/")],
        "alias": name,
        "checksum": {"name": "sha256", "checksum": sha256(raw.encode()).hexdigest()},
        "tags": [],
        "description": "",
        "columns": {},
        "meta": {},
        "group": None,
        "docs": DOCS,
        "patch_path": None,
        "build_path": None,
        "unrendered_config": {},
        "created_at": CREATED_AT,
        "relation_name": None,
        "raw_code": raw,
        "language": "sql",
        "refs": [{"name": p.name, "package": None, "version": None} for p in parents if p.query],
        "sources": [["raw", p.name] for p in parents if not p.query],
        "metrics": [],
        "depends_on": {"macros": macros, "nodes": [p.unique_id for p in parents]},
        "compiled_path": f"target/compiled/{PACKAGE}/models/{path}",
        "compiled": True,
        "compiled_code": compiled,
        "extra_ctes_injected": True,
        "extra_ctes": [],
        "contract": CONTRACT | {"checksum": None},
    }


def model_node(project: Project, model: Node) -> Json:
    relations = {parent.name: relation(project, parent) for parent in model.parents}
    compiled = re.sub(r"{{ (?:ref\(|source\('raw', )'(\w+)'\) }}", lambda m: relations[m[1]], model.sql)
    compiled, calls = re.subn(r"{{ to_dollars\('(.+?)'\) }}", lambda m: project.macro_body.format(m[1]), compiled)
    config = {"materialized": "view" if model.folder == "staging" else "table", "schema": model.folder}
    raw = f"{{{{ config(materialized='{config['materialized']}') }}}}\n\n{model.sql}"
    macros = [f"macro.{PACKAGE}.to_dollars"] if calls else []
    path = f"{model.folder}/{model.name}.sql"
    return sql_node("model", model.name, path, raw, f"\n\n{compiled}", model.parents, macros) | {
        "unique_id": model.unique_id,
        "schema": project.schema(model),
        "config": MODEL_CONFIG | config,
        "description": f"One row per {model.name.split('_')[1]}. {' '.join(PHRASES[:2])}",
        "columns": documented(model),
        "patch_path": f"{PACKAGE}://models/{model.folder}/schema.yml",
        "unrendered_config": config,
        "relation_name": relation(project, model),
        "access": "protected",
        "constraints": [],
        "version": None,
        "latest_version": None,
        "deprecation_date": None,
        "primary_key": [model.columns[0].name],
        "time_spine": None,
    }


def test_node(project: Project, model: Node, kind: str, column: str) -> Json:
    name, parents = f"{kind}_{model.name}_{column}", [model]
    kwargs: Json = {"column_name": column, "model": f"{{{{ get_where_subquery(ref('{model.name}')) }}}}"}
    other = model.parents[0]
    if kind == "accepted_values":
        kwargs["values"] = ["open", "complete", "void"]
    if kind == "relationships":
        kwargs |= {"to": f"ref('{other.name}')", "field": other.columns[0].name}
        parents = [other, model]
    compiled = TEST_SQL[kind].format(
        column=column, model=relation(project, model), to=relation(project, other), field=other.columns[0].name
    )
    raw = f"{{{{ test_{kind}(**_dbt_generic_test_kwargs) }}}}"
    macros = [f"macro.dbt.test_{kind}", "macro.dbt.get_where_subquery"]
    return sql_node("test", name, f"{name}.sql", raw, compiled, parents, macros) | {
        "unique_id": f"test.{PACKAGE}.{name}.{sha256(name.encode()).hexdigest()[:10]}",
        "schema": f"{project.schema_prefix}_dbt_test__audit",
        "original_file_path": f"models/{model.folder}/schema.yml",
        "checksum": {"name": "none", "checksum": ""},
        "config": TEST_CONFIG,
        "column_name": column,
        "file_key_name": f"models.{model.name}",
        "attached_node": model.unique_id,
        "test_metadata": {"name": kind, "kwargs": kwargs, "namespace": None},
    }


def tests(project: Project, model: Node) -> list[Json]:
    key = model.columns[0].name
    text = next((c.name for c in model.columns[:4] if c.kind == "text"), None)
    third = ("accepted_values", text) if text else ("not_null", model.columns[1].name)
    if model.folder == "marts":
        third = ("relationships", key)
    return [test_node(project, model, kind, column) for kind, column in [("unique", key), ("not_null", key), third]]


def source_node(project: Project, source: Node) -> Json:
    never = {"count": None, "period": None}
    return {
        "database": DATABASE,
        "schema": "raw",
        "name": source.name,
        "resource_type": "source",
        "package_name": PACKAGE,
        "path": "models/sources.yml",
        "original_file_path": "models/sources.yml",
        "unique_id": source.unique_id,
        "fqn": [PACKAGE, "raw", source.name],
        "source_name": "raw",
        "source_description": "",
        "loader": "",
        "identifier": source.name,
        "quoting": dict.fromkeys(["database", "schema", "identifier", "column"]),
        "loaded_at_field": None,
        "freshness": {"warn_after": never, "error_after": never, "filter": None},
        "external": None,
        "description": "",
        "columns": {},
        "meta": {},
        "source_meta": {},
        "tags": [],
        "config": {"enabled": True},
        "patch_path": None,
        "unrendered_config": {},
        "relation_name": relation(project, source),
        "created_at": CREATED_AT,
    }


def macros(project: Project) -> Json:
    """The project's one real macro, and filler as heavy as dbt's built-in ones."""
    rng = Random(0)
    line = "  {% if relation.schema %}{{ adapter.quote(relation.schema) }}.{% endif %}\n"
    names = [f"test_{kind}" for kind in TEST_SQL] + ["get_where_subquery"] + [f"builtin_{i}" for i in range(450)]
    bodies = {("dbt", name): line * rng.randint(1, 11) for name in names}
    bodies[PACKAGE, "to_dollars"] = project.macro_body.format("{{ value }}")
    return {
        f"macro.{package}.{name}": {
            "name": name,
            "resource_type": "macro",
            "package_name": package,
            "path": f"macros/{name}.sql",
            "original_file_path": f"macros/{name}.sql",
            "unique_id": f"macro.{package}.{name}",
            "macro_sql": f"{{% macro {name}(value) %}}{body}{{% endmacro %}}",
            "depends_on": {"macros": []},
            "description": "",
            "meta": {},
            "docs": DOCS,
            "patch_path": None,
            "arguments": [],
            "created_at": CREATED_AT,
            "supported_languages": None,
        }
        for (package, name), body in bodies.items()
    }


def manifest(project: Project) -> Json:
    entries = [entry for model in project.models for entry in (model_node(project, model), *tests(project, model))]
    nodes = {entry["unique_id"]: entry for entry in entries}
    sources = {node.unique_id: source_node(project, node) for node in project.nodes if not node.query}
    parent_map = {key: node["depends_on"]["nodes"] for key, node in nodes.items()} | {key: [] for key in sources}
    child_map: dict[str, list[str]] = {key: [] for key in parent_map}
    for child, parents in parent_map.items():
        for parent in parents:
            child_map[parent].append(child)
    about = {"project_name": PACKAGE, "send_anonymous_usage_stats": False, "adapter_type": project.dialect}
    empty = "docs exposures metrics groups selectors disabled group_map saved_queries semantic_models unit_tests"
    return {
        "metadata": metadata("manifest/v12") | about,
        "nodes": nodes,
        "sources": sources,
        "macros": macros(project),
        "parent_map": parent_map,
        "child_map": child_map,
        **{key: {} for key in empty.split()},
    }


def catalog(project: Project) -> Json:
    stored, types = project.stored, TYPES[project.dialect]
    stats = {
        "has_stats": {"id": "has_stats", "label": "Has Stats?", "value": False, "include": False, "description": ""}
    }
    result: Json = {"metadata": metadata("catalog/v1"), "nodes": {}, "sources": {}, "errors": None}
    for node in project.nodes:
        result["nodes" if node.query else "sources"][node.unique_id] = {
            "metadata": {
                "type": "VIEW" if node.folder == "staging" else "BASE TABLE",
                "schema": stored(project.schema(node)),
                "name": stored(node.name),
                "database": stored(DATABASE),
                "comment": None,
                "owner": "transformer",
            },
            "columns": {
                stored(c.name): {"type": types[c.kind], "index": i, "name": stored(c.name), "comment": None}
                for i, c in enumerate(node.columns, 1)
            },
            "stats": stats,
            "unique_id": node.unique_id,
        }
    return result
