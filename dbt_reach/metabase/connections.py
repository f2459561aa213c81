"""Where a Metabase database points in the warehouse, engine by engine."""

import re
from collections.abc import Iterable
from pathlib import PureWindowsPath

from dbt_reach.bi.snapshot import Connection, Snapshot, Table
from dbt_reach.core.dialects import Dialect
from dbt_reach.metabase import replies
from dbt_reach.metabase.extract_settings import Settings

_DATABASE_KEYS = {
    "athena": ("catalog",),
    "bigquery": ("project-id", "billing-project-id", "project-id-from-credentials"),
    "bigquery-cloud-sdk": ("project-id", "billing-project-id", "project-id-from-credentials"),
    "databricks": ("catalog",),
    "motherduck": ("dbname",),
    "postgres": ("dbname", "db"),
    "presto-jdbc": ("catalog",),
    "redshift": ("db", "dbname"),
    "snowflake": ("db", "dbname"),
    "sqlserver": ("db",),
    "starburst": ("catalog",),
}
_SCHEMA_KEYS = {
    "athena": "dbname",
    "clickhouse": "dbname",
    "mysql": "dbname",
    "presto-jdbc": "schema",
    "sparksql": "dbname",
    "starburst": "schema",
}
_DEFAULT_SCHEMAS = {
    "athena": "default",
    "clickhouse": "default",
    "databricks": "default",
    "duckdb": "main",
    "motherduck": "main",
    "postgres": "public",
    "redshift": "public",
    "snowflake": "public",
    "sparksql": "default",
    "sqlserver": "dbo",
}
_CATALOG_IN_SCHEMA = ("databricks", "duckdb", "motherduck", "starburst")
_SCHEMA_OPTION = re.compile(r"(?:^|[&;?])(?:currentSchema|schema|ConnSchema)=([^&;]+)", re.IGNORECASE)


def describe_databases(
    snapshot: Snapshot, databases: Iterable[replies.Database], dialect: Dialect, settings: Settings
) -> None:
    """Gives the snapshot its connections and tables."""
    for database in databases:
        connection = connection_of(database, dialect, settings)
        snapshot.connections.append(connection)
        snapshot.tables += [describe_table(table, database, connection) for table in database.tables or ()]


def describe_table(table: replies.Table, database: replies.Database, connection: Connection) -> Table:
    fields = sorted((f for f in table.fields or () if not f.is_nested), key=lambda field: field.database_position or 0)
    return Table(
        connection=connection.id,
        name=full_name(written_name(table, database.engine), connection),
        columns={field.name: field.database_type for field in fields},
        kind="table" if table.is_surely_stored else None,
    )


def connection_of(database: replies.Database, dialect: Dialect, settings: Settings) -> Connection:
    engine = database.engine or ""
    details = {key: value.strip() for key, value in (database.details or {}).items() if isinstance(value, str)}
    name = settings.dbt_databases.get(database.id) or _database(engine, details)
    schemas = settings.search_paths.get(database.id) or _search_path(engine, details)
    return Connection(
        id=str(database.id),
        dialect=dialect.name,
        database=name.strip('"').lower() if name else None,
        search_path=[schema.strip('" ').lower() for schema in schemas],
    )


def written_name(table: replies.Table, engine: str | None) -> tuple[str, ...]:
    """The name by which a query on the table's own connection reads it."""
    if not table.schema:
        return (table.name,)
    return (*(table.schema.split(".", 1) if engine in _CATALOG_IN_SCHEMA else [table.schema]), table.name)


def full_name(written: tuple[str, ...], connection: Connection) -> list[str]:
    parts = [part.lower() for part in written]
    if len(parts) == 1:
        return [*connection.search_path[:1], *parts]
    return [connection.database, *parts] if connection.database and len(parts) == 2 else parts


def _database(engine: str, details: dict[str, str]) -> str | None:
    if file := details.get("database_file"):
        # The file's name may be followed by options, a MotherDuck token among them.
        stem = PureWindowsPath(file.partition("?")[0].removeprefix("md:")).stem
        return None if stem == ":memory:" else stem
    return next((details[key] for key in _DATABASE_KEYS.get(engine, ()) if details.get(key)), None)


def _search_path(engine: str, details: dict[str, str]) -> list[str]:
    if option := _SCHEMA_OPTION.search(details.get("additional-options", "")):
        return re.split(",|%2C", option[1], flags=re.IGNORECASE)
    if named := details.get(_SCHEMA_KEYS.get(engine, "")):
        return re.split(r"[,\s]+", named)[:1] if engine == "clickhouse" else [named]
    return [_DEFAULT_SCHEMAS[engine]] if engine in _DEFAULT_SCHEMAS else []
