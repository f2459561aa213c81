"""Sorts the edited keys of a node's config. A key that is in none of these lists counts as a change."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.adapters import keys_of_other_adapters
from dbt_reach.dbt.artifacts import Json, Node, mapping
from dbt_reach.dbt.hooks import HOOK_KEYS
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import storage_of
from dbt_reach.edits.finding import Finding

HARMLESS = frozenset(
    """
    tags meta docs description group access persist_docs labels labels_from_meta static_analysis schema_origin
    freshness loaded_at_field loaded_at_query on_error concurrent_batches
    config_keys_used config_keys_defaults meta_keys_used meta_keys_defaults
    severity store_failures store_failures_as limit
    query_tag query_group snowflake_warehouse databricks_compute compute transient automatic_clustering backup sort_type
    tmp_relation_type
    """.split()
)
"""No query's result depends on these, and no value that dbt accepts makes a build fail."""
_PLACE = ("enabled", "database", "schema", "alias", "target_database", "target_schema")
_BUILD = (
    *("materialized", "full_refresh", "on_schema_change", "on_configuration_change", "contract", "grants", *HOOK_KEYS),
    *("indexes", "sort", "dist", "cluster_by", "clustered_by", "liquid_clustered_by", "partition_by"),
    *("column_types", "quote_columns", "delimiter", "latest_version_pointer", "external_location", "where"),
)
_HISTORY = (
    *("unique_key", "incremental_strategy", "merge_update_columns", "merge_exclude_columns"),
    *("event_time", "batch_size", "lookback", "begin"),
    *("strategy", "updated_at", "check_cols", "hard_deletes", "invalidate_hard_deletes", "snapshot_meta_column_names"),
)
_HAVE_RULES = frozenset((*_PLACE, *_BUILD, *_HISTORY))
_RAW_SQL = ("sql_header", "incremental_predicates", "predicates", "dbt_valid_to_current", "partitions", "ttl")
"""SQL that dbt pastes into its own statements. `dbt.storage` counts these where they apply."""
_DEFAULTS: Json = {"on_schema_change": "ignore", "on_configuration_change": "apply", "lookback": 1, "delimiter": ","}
_THRESHOLD = re.compile(r"\s*((=|!=|<>|[<>]=?)\s*[\d.]+|(not\s+)?between\s+[\d.]+\s+and\s+[\d.]+)\s*", re.IGNORECASE)


class _Shape(msgspec.Struct):
    """The keys that we cannot read in any other shape than dbt's."""

    materialized: str | None = None
    database: str | None = None
    schema: str | None = None
    target_schema: str | None = None
    alias: str | None = None
    incremental_strategy: str | None = None
    on_schema_change: str | None = None
    column_types: dict[str, str] | None = None
    contract: dict[str, Any] | None = None
    grants: dict[str, Any] | None = None
    snapshot_meta_column_names: dict[str, str | None] | None = None


_SHAPE = msgspec.json.Decoder(_Shape | None)


def require_config_shape(project: Project, node: Node) -> None:
    try:
        _SHAPE.decode(node.raw_config)
    except msgspec.ValidationError as error:
        raise ReachError(
            f"{project.origin}: the config of {node.unique_id} is not as dbt writes it ({error}). Compile it again."
        ) from None


def edited_keys(base: Project, old: Node, head: Project, new: Node) -> list[str]:
    """Those that are not harmless. A key that is left at its default equals one that is absent.

    `quoting` is left out too: it shows in the name of the node's table.
    """
    if old.raw_config == new.raw_config:
        return []
    before, after = old.config, new.config
    keys = [
        key
        for key in before | after
        if key not in HARMLESS and key != "quoting" and _plain(before.get(key), key) != _plain(after.get(key), key)
    ]
    if keys and base.manifest.metadata.dbt_version != head.manifest.metadata.dbt_version:
        # Another version of dbt knows other keys, and fills in its defaults for them.
        written = mapping(old.unrendered_config) | mapping(new.unrendered_config)
        jinja = old.template + new.template
        keys = [key for key in keys if (key in before and key in after) or key in written or key in jinja]
    return keys


def _plain(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        value = {name: item for name, item in value.items() if item is not None}
    return _DEFAULTS.get(key) if value is None or value in ({}, [], "") else value


def config_findings(base: Project, old: Node, head: Project, new: Node, keys: list[str]) -> Iterator[Finding]:
    """What the edited keys mean that neither `dbt.storage` nor a rule of `impact.dbt_rules` will say."""
    unknown = [key for key in keys if key not in _HAVE_RULES and not _is_threshold(key, new.config.get(key))]
    if unknown and new.config.get("materialized") in ("table", "view", "incremental", "ephemeral", "seed", "snapshot"):
        # A materialization of the project's own may read any key.
        unknown = [key for key in unknown if key not in keys_of_other_adapters(head)]
    if not unknown:
        return
    stored = {key for project, node in ((base, old), (head, new)) for key, _ in storage_of(project, node).settings}
    for key in unknown:
        if key in _RAW_SQL:
            if key in stored and new.config.get(key):
                yield Finding(unchecked=f"the config `{key}` was edited, and its SQL is not checked.")
        elif key not in stored:
            yield Finding(
                None if new.resource_type == "test" else f"had its config `{key}` edited",
                f"the config `{key}` was edited, and dbt-reach has no rule for it.",
            )


def _is_threshold(key: str, value: object) -> bool:
    return key in ("warn_if", "error_if") and _THRESHOLD.fullmatch(str(value)) is not None
