"""A read-only session through the team's own dbt adapter. All use of dbt's private interface is here."""

import math
import multiprocessing.dummy
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any

from dbt.adapters.factory import get_adapter_class_by_name
from dbt.config.runtime import load_profile
from dbt.flags import set_flags
from dbt_common.clients import agate_helper
from dbt_common.context import set_invocation_context
from dbt_common.events.event_manager_client import cleanup_event_logger

from dbt_reach.measure.traits import family_of

_BEGINS_READ_ONLY = ("postgres", "redshift")
_POSTGRES_UNSIZED = ("boolean", "smallint", "integer", "bigint", "real", "double precision", "text", "date")
_MOST_DIGITS = 1000
"""Of a PostgreSQL numeric. For one without a size, the driver gives a larger number."""
_DUCKDB_SCALAR = re.compile(r"BOOLEAN|\w*INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|VARCHAR|DATE|TIMESTAMP[ \w]*")


class DbtSession:
    def __init__(self, project_dir: str, profiles_dir: str, target: str | None, seconds: float, max_bytes: int) -> None:
        cleanup_event_logger()  # dbt would print each statement and error
        set_invocation_context(os.environ)
        set_flags(Namespace(PROFILES_DIR=profiles_dir, LOG_CACHE_EVENTS=False))
        profile = load_profile(project_dir, {}, None, target)
        self.adapter_type: str = profile.credentials.type
        self._family = family_of(self.adapter_type)
        _restrict(profile.credentials, self._family, math.ceil(seconds), max_bytes)
        config: Any = SimpleNamespace(
            credentials=profile.credentials,
            profile_name=profile.profile_name,
            target_name=profile.target_name,
            threads=1,
            project_name="dbt_reach",
            query_comment=None,
            cli_vars={},
            target_path="target",
            log_cache_events=False,
            flags={},
            quoting={},
        )
        adapter_class: Any = get_adapter_class_by_name(self.adapter_type)
        # It wants a multiprocessing context for its locks alone, and real ones would start another process.
        self._adapter = adapter_class(config, multiprocessing.dummy)
        self._handle = self._adapter.acquire_connection("dbt-reach").handle
        self._type_names: dict[int, str] = {}
        if self._family == "postgres":
            self._type_names = dict(self._fetch("select cast(oid as bigint), format_type(oid, null) from pg_type", 60))
        elif self._family == "snowflake":
            self._adapter.execute(f"alter session set statement_timeout_in_seconds = {math.ceil(seconds)}")

    def rows(self, sql: str, seconds: float) -> list[list[Any]]:
        return [list(row) for row in self._fetch(sql, seconds)]

    def columns(self, sql: str, seconds: float) -> list[tuple[str, str]]:
        """The names and types of a query that returns no rows."""
        # DuckDB's adapter would flatten structs, and PostgreSQL's names types after the driver's classes.
        if self._family in ("postgres", "duckdb"):
            with self._executed(sql, seconds) as cursor:
                return [(name, self._type_names.get(type) or str(type)) for name, type, *_ in cursor.description]
        with self._read_only(seconds):
            return [(column.name, column.data_type) for column in self._adapter.get_column_schema_from_query(sql)]

    def stored_columns(self, sql: str, seconds: float) -> list[tuple[str, str]]:
        """As `columns`, but a type is empty unless a cast to it surely gives what a table would store."""
        if self._family == "postgres":
            with self._executed(sql, seconds) as cursor:
                return [
                    (each.name, _postgres_type(self._type_names[each.type_code], each)) for each in cursor.description
                ]
        is_known = self._family == "duckdb"
        columns = self.columns(sql, seconds)
        return [(name, type if is_known and _DUCKDB_SCALAR.fullmatch(type) else "") for name, type in columns]

    def seed(self, path: str, config: dict[str, Any]) -> tuple[dict[str, str], list[list[str | None]]]:
        """Each column's name and type as dbt would declare them, and the values as dbt would read them."""
        declared = config.get("column_types") or {}
        table = agate_helper.from_csv(path, text_columns=declared, delimiter=config.get("delimiter") or ",")
        columns = {}
        for index, name in enumerate(table.column_names):
            spelt = self._adapter.quote_seed_column(name, config.get("quote_columns"))
            columns[spelt] = declared.get(name) or self._adapter.convert_type(table, index)
        return columns, [[_as_text(value) for value in row] for row in table.rows]

    def cancel(self) -> None:
        """From another thread."""
        if self._family == "postgres":
            self._handle.cancel()  # the adapter would open a second connection to end this one
        else:
            self._adapter.cancel_open_connections()

    def _fetch(self, sql: str, seconds: float) -> Any:
        if self._family in ("postgres", "duckdb"):
            with self._executed(sql, seconds) as cursor:
                return cursor.fetchall()
        with self._read_only(seconds):
            return self._adapter.execute(sql, fetch=True)[1].rows

    @contextmanager
    def _executed(self, sql: str, seconds: float) -> Iterator[Any]:
        with self._read_only(seconds):
            cursor = self._handle.cursor()
            cursor.execute(sql)
            yield cursor

    @contextmanager
    def _read_only(self, seconds: float) -> Iterator[None]:
        """Each statement gets a transaction of its own: after a rollback, `set transaction read only` does nothing."""
        if self._family not in _BEGINS_READ_ONLY:
            yield
            return
        self._handle.rollback()
        self._handle.autocommit = True
        cursor = self._handle.cursor()
        cursor.execute("begin read only")
        try:
            cursor.execute(f"set local statement_timeout = {math.ceil(seconds * 1000)}")
            yield
        finally:
            with suppress(Exception):  # a lost connection must not hide the first error
                cursor.execute("rollback")


def _restrict(credentials: Any, family: str, seconds: int, max_bytes: int) -> None:
    """Adds the limits that a warehouse takes when connecting. A lower cap in the profile stays."""
    if family == "duckdb":
        credentials.config_options = (credentials.config_options or {}) | {"access_mode": "READ_ONLY"}
        for attachment in credentials.attach or ():
            attachment.read_only = True
    elif family == "bigquery":
        credentials.maximum_bytes_billed = min(credentials.maximum_bytes_billed or max_bytes, max_bytes)
        credentials.job_execution_timeout_seconds = seconds
    elif family == "clickhouse":
        limits = {"readonly": 2, "max_execution_time": seconds, "max_query_size": 2_000_000}
        credentials.custom_settings = {"max_bytes_to_read": max_bytes} | (credentials.custom_settings or {}) | limits
        credentials.check_exchange = False  # the check makes two tables
        credentials.schema = ""  # the adapter would create this database
    elif credentials.type == "trino":
        caps = {"query_max_run_time": f"{seconds}s", "query_max_scan_physical_bytes": f"{max_bytes}B"}
        credentials.session_properties = caps | (credentials.session_properties or {})
    elif family == "sqlserver":
        credentials.query_timeout = seconds


def _postgres_type(name: str, column: Any) -> str:
    """The driver leaves out a timestamp's precision. A cast to varchar(3) would cut a text that the table refuses."""
    if name == "numeric":
        is_sized = column.precision is not None and 0 < column.precision <= _MOST_DIGITS
        return f"numeric({column.precision}, {column.scale})" if is_sized else name
    if name == "character varying":
        return name if column.internal_size in (None, -1) else ""
    return name if name in _POSTGRES_UNSIZED else ""


def _as_text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)
