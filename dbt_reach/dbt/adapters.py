"""All that we believe of each dbt adapter, one row each: how it builds tables. `core.dialects` has its SQL."""

from dataclasses import dataclass, replace
from typing import Literal

from dbt_reach.core.dialects import dialect_of, is_known
from dbt_reach.dbt.artifacts import Json
from dbt_reach.dbt.project import Project


@dataclass(frozen=True)
class Adapter:
    """The defaults are for an adapter that we know nothing of, and so refuse nothing."""

    # Incremental models
    strategies: tuple[str, ...] | None = None
    """Those of dbt's own strategies that it has."""
    default_strategy: str | None = None
    microbatch_key: Literal["required", "refused"] | None = None
    """What it makes of a `unique_key` on a microbatch model."""
    names_delete_target: bool = True
    """In `delete+insert`, predicates can call the table `DBT_INTERNAL_DEST`."""
    overwrites_by_position: bool = False
    """`insert_overwrite` fills the table with `select *`."""
    overwrites_whole_table: bool = False
    """With no `partition_by`, `insert_overwrite` replaces every row."""
    assignment: Literal["same_family", "or_to_text", "tries_cast"] | None = None
    """Which values an INSERT takes for a column of another type."""

    # Other tables
    layout_keys: tuple[str, ...] = ("partition_by", "cluster_by", "sort")
    """The config keys whose columns it puts in CREATE TABLE."""
    has_indexes: bool = False
    has_index_types: bool = False
    has_grants: bool = True
    privileges: tuple[str, ...] | None = None
    keeps_materialized_views: bool = False
    """It only refreshes an existing one, whatever its SQL says now."""
    drops_dependants: bool = False
    """Rebuilding a table or view drops the views on it, materialized ones too."""
    truncates_seeds: bool = False
    """It loads a seed into the existing table, instead of making a new one."""
    loads_seeds_by_position: bool = False
    quotes_seed_columns: bool = True

    # Names and statements
    longest_name: int | None = None
    minds_table_case: bool = False
    refuses_near_names: bool = False
    """It stops at an existing table whose name differs only in case from the one that it is to build."""
    has_one_database: bool = False
    refuses_byte_order_mark: bool = False
    vacuums_outside_transactions: bool = False
    analyses_only_tables: bool = False


_COMMON = ("append", "delete+insert", "merge", "microbatch")
_POSTGRES = Adapter(
    strategies=_COMMON,
    default_strategy="delete+insert",
    microbatch_key="required",
    assignment="or_to_text",
    layout_keys=(),
    has_indexes=True,
    has_index_types=True,
    privileges=("select", "insert", "update", "delete", "truncate", "references", "trigger", "maintain", "all"),
    keeps_materialized_views=True,
    drops_dependants=True,
    truncates_seeds=True,
    longest_name=63,
    minds_table_case=True,
    refuses_near_names=True,
    has_one_database=True,
    refuses_byte_order_mark=True,
    vacuums_outside_transactions=True,
)
_SPARK = Adapter(default_strategy="append", layout_keys=("partition_by", "clustered_by"), overwrites_whole_table=True)
_ADAPTERS = {
    "bigquery": Adapter(
        strategies=("merge", "insert_overwrite", "microbatch"),
        default_strategy="merge",
        assignment="same_family",
        layout_keys=("partition_by", "cluster_by"),
        keeps_materialized_views=True,
        minds_table_case=True,
        refuses_near_names=True,
        refuses_byte_order_mark=True,
    ),
    "databricks": replace(_SPARK, default_strategy="merge", layout_keys=(*_SPARK.layout_keys, "liquid_clustered_by")),
    "duckdb": Adapter(
        strategies=_COMMON,
        default_strategy="delete+insert",
        microbatch_key="refused",
        assignment="tries_cast",
        layout_keys=(),
        has_indexes=True,
        has_grants=False,
        truncates_seeds=True,
        loads_seeds_by_position=True,
        refuses_near_names=True,
        analyses_only_tables=True,
        names_delete_target=False,
    ),
    "postgres": _POSTGRES,
    "redshift": Adapter(
        strategies=_COMMON,
        default_strategy="delete+insert",
        assignment="tries_cast",
        layout_keys=("sort", "dist"),
        keeps_materialized_views=True,
        drops_dependants=True,
        truncates_seeds=True,
        longest_name=127,
        vacuums_outside_transactions=True,
    ),
    "snowflake": Adapter(
        strategies=(*_COMMON, "insert_overwrite"),
        default_strategy="merge",
        overwrites_by_position=True,
        overwrites_whole_table=True,
        assignment="tries_cast",
        layout_keys=("cluster_by",),
        truncates_seeds=True,
        quotes_seed_columns=False,
        minds_table_case=True,
    ),
    "spark": _SPARK,
    "trino": Adapter(default_strategy="append", assignment="same_family"),
}
_UNKNOWN = Adapter()

_OF_LAKES = ("file_format", "tblproperties", "location_root", "buckets", "table_properties")
_OWN_KEYS = {
    "bigquery": ("kms_key_name", "grant_access_to"),
    "databricks": _OF_LAKES,
    "duckdb": ("table_properties",),
    "postgres": ("unlogged",),
    "redshift": ("bind",),
    "snowflake": ("secure", "copy_grants", "target_lag"),
    "spark": _OF_LAKES,
}
"""Config keys that, of these adapters, only those that list them read."""

BUILT_IN_STRATEGIES = (*_COMMON, "insert_overwrite")


def adapter_name(project: Project) -> str:
    """The manifest's, unless `--adapter` named one with another dialect."""
    name = (project.manifest.metadata.adapter_type or "").lower()
    return name if is_known(name) and dialect_of(name) is project.dialect else project.dialect.name


def adapter_of(project: Project) -> Adapter:
    return _ADAPTERS.get(adapter_name(project), _UNKNOWN)


def keys_of_other_adapters(project: Project) -> set[str]:
    """The config keys that belong to other adapters. A package for many warehouses sets them all."""
    name = adapter_name(project)
    if name not in _OWN_KEYS:
        return set()
    return {key for keys in _OWN_KEYS.values() for key in keys} - set(_OWN_KEYS[name])


def strategy_of(adapter: Adapter, config: Json) -> str | None:
    """How an incremental model's new rows reach its table. With no key to match on, they are just added."""
    strategy = config.get("incremental_strategy")
    if strategy in (None, "default"):
        strategy = adapter.default_strategy
    if strategy in ("merge", "delete+insert") and not config.get("unique_key"):
        return "append"
    return strategy and str(strategy)
