"""How each warehouse treats names. Kept free of sqlglot, which a run that parses nothing never imports."""

from dataclasses import dataclass
from typing import Literal

from dbt_reach.core.errors import ReachError


@dataclass(frozen=True)
class Dialect:
    name: str
    """As sqlglot knows it."""
    case: Literal["ignored", "folds_lower", "folds_upper", "exact"] = "ignored"
    checks_unused_ctes: bool = False
    reuses_aliases: bool = True
    """Whether a select item's alias can be used in later items and in WHERE."""

    def stored(self, name: str) -> str:
        """Our name for a column that the warehouse spells exactly so. An ordinary one is lower case everywhere."""
        if self.case == "ignored":
            return name.lower()
        if self.case == "folds_upper" and (name.isupper() or name.islower()):
            return name.swapcase()
        return name

    def written(self, name: str, quoted: bool) -> str:
        """Our name for the column that an identifier in SQL means."""
        return self.stored(name) if quoted or self.case == "exact" else name.lower()


_DIALECTS = [
    Dialect("athena", checks_unused_ctes=True, reuses_aliases=False),
    Dialect("bigquery", checks_unused_ctes=True, reuses_aliases=False),
    Dialect("clickhouse", "exact"),
    Dialect("databricks", checks_unused_ctes=True),
    Dialect("doris"),
    Dialect("dremio"),
    Dialect("duckdb"),
    Dialect("exasol", "folds_upper"),
    Dialect("fabric", reuses_aliases=False),
    Dialect("hive", reuses_aliases=False),
    Dialect("materialize", "folds_lower", checks_unused_ctes=True, reuses_aliases=False),
    Dialect("mysql", reuses_aliases=False),
    Dialect("oracle", "folds_upper", reuses_aliases=False),
    Dialect("postgres", "folds_lower", checks_unused_ctes=True, reuses_aliases=False),
    Dialect("presto", checks_unused_ctes=True, reuses_aliases=False),
    Dialect("redshift", checks_unused_ctes=True),
    Dialect("risingwave", "folds_lower", checks_unused_ctes=True, reuses_aliases=False),
    Dialect("singlestore"),
    Dialect("snowflake", "folds_upper"),
    Dialect("spark", checks_unused_ctes=True),
    Dialect("sqlite"),
    Dialect("starrocks"),
    Dialect("teradata"),
    Dialect("trino", checks_unused_ctes=True, reuses_aliases=False),
    Dialect("tsql", reuses_aliases=False),
]
_ADAPTERS = {
    "alloydb": "postgres",
    "fabricspark": "spark",
    "glue": "spark",
    "greenplum": "postgres",
    "mariadb": "mysql",
    "sqlserver": "tsql",
    "synapse": "tsql",
    "tidb": "mysql",
    "timescaledb": "postgres",
    "vertica": "postgres",
}
_BY_NAME = {dialect.name: dialect for dialect in _DIALECTS}


def is_known(adapter: str) -> bool:
    return adapter.lower() in _BY_NAME | _ADAPTERS


def dialect_of(adapter: str) -> Dialect:
    """The dialect for a dbt adapter's name, or for a dialect's own."""
    name = adapter.lower()
    if dialect := _BY_NAME.get(_ADAPTERS.get(name, name)):
        return dialect
    known = ", ".join(sorted(_BY_NAME | _ADAPTERS))
    raise ReachError(f"the adapter {adapter!r} has no known SQL dialect. Pass --adapter with the closest of: {known}")
