"""Small dbt artifacts from a few lines of SQL."""

import json
import re
from pathlib import Path

from dbt_reach.dbt.project import load_project

SOURCES = {
    "orders": "id integer, customer_id integer, amount decimal, status varchar, ordered_at timestamp",
    "customers": "id integer, name varchar, email varchar, country varchar",
}
REFERENCE = re.compile(r"\{\{\s*(ref|source)\((?:'raw',\s*)?'(\w+)'\)\s*\}\}")


def artifacts(models, sources=SOURCES, *, schema="analytics", adapter="duckdb", **sections):
    """A manifest, and a catalog of its sources.

    `models` maps a name to SQL with `{{ ref('x') }}` and `{{ source('raw', 'x') }}`, or to a dict of `sql` and any
    keys of the node (`config`, `columns`, `resource_type`...). `sections` are further keys of the manifest.
    """
    specs = {name: {"sql": spec} if isinstance(spec, str) else dict(spec) for name, spec in models.items()}
    places = {("source", name): (f"source.shop.raw.{name}", "raw", name) for name in sources}
    for name, spec in specs.items():
        config = spec["config"] = {"enabled": True, "materialized": "table"} | spec.get("config", {})
        id = f"{spec.get('resource_type', 'model')}.shop.{name}"
        places["ref", name] = (id, "_".join(filter(None, [schema, config.get("schema")])), config.get("alias") or name)

    def relation(key):
        quote = {"bigquery": "`", "databricks": "`", "mysql": "`", "snowflake": ""}.get(adapter, '"')
        return ".".join(f"{quote}{part}{quote}" for part in ("warehouse", *places[key][1:]))

    def entry(key):
        id, in_schema, table = places[key]
        return {
            "unique_id": id,
            "resource_type": id.split(".")[0],
            "name": key[1],
            "package_name": "shop",
            "fqn": id.split(".")[1:],
            "database": "warehouse",
            "schema": in_schema,
            "identifier" if key[0] == "source" else "alias": table,
            "relation_name": relation(key),
        }

    nodes = {}
    for name, spec in specs.items():
        sql = spec.pop("sql", "")
        compiled = REFERENCE.sub(lambda m: relation(m.groups()), sql).replace("{{ this }}", relation(("ref", name)))
        nodes[places["ref", name][0]] = {
            **entry(("ref", name)),
            "path": f"{name}.sql",
            "original_file_path": f"models/{name}.sql",
            "language": "sql",
            "raw_code": sql,
            "compiled_code": compiled,
            "depends_on": {"nodes": [places[key][0] for key in REFERENCE.findall(sql)], "macros": []},
            **spec,
        }
    manifest = {
        "metadata": metadata("manifest/v12") | {"adapter_type": adapter, "project_name": "shop"},
        "nodes": nodes,
        "sources": {places["source", n][0]: entry(("source", n)) | {"source_name": "raw"} for n in sources},
        **sections,
    }
    spelt = str.upper if adapter == "snowflake" else str
    listed = {places["source", name][0]: catalog_entry(spelt(columns)) for name, columns in sources.items() if columns}
    return manifest, {"metadata": metadata("catalog/v1"), "nodes": {}, "sources": listed}


def metadata(kind):
    return {"dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}.json", "generated_at": "2026-01-01T00:00:00Z"}


def catalog_entry(columns):
    pairs = (column.split(" ", 1) for column in columns.split(", "))
    return {"columns": {name: {"name": name, "type": type, "index": i} for i, (name, type) in enumerate(pairs, 1)}}


def write(folder, manifest, catalog=None):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, document in (("manifest", manifest), ("catalog", catalog)):
        if document:
            (folder / f"{name}.json").write_text(json.dumps(document))
    return folder


def project(folder, models, sources=SOURCES, **options):
    folder = write(folder, *artifacts(models, sources, **options))
    return load_project(folder, folder)
