"""What dbt does when it builds a node, beyond running its SQL. Each rule reports only what production lacks."""

from dbt_reach.impact.dbt_rules import (
    config_names,
    contracts,
    functions,
    hooks,
    indexes,
    refused_config,
    seeds,
    snapshot_runs,
    unit_tests,
)
from dbt_reach.impact.dbt_rules.incremental import incremental_run
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling
from dbt_reach.impact.dbt_rules.withheld import withheld_columns

__all__ = ["Rebuild", "Ruling", "rule_on"]

RULES = (
    refused_config.materialization,
    refused_config.strategy_name,
    refused_config.strategy_settings,
    refused_config.pasted_sql,
    refused_config.file_encoding,
    config_names.table_name,
    config_names.database,
    config_names.grants,
    hooks.header,
    hooks.statements,
    indexes.indexes,
    contracts.exact_types,
    incremental_run,
    snapshot_runs.snapshot_run,
    seeds.seed_run,
    withheld_columns,
    functions.calls,
    unit_tests.fixtures,
)
"""For a model, seed or snapshot."""


def rule_on(rebuild: Rebuild) -> Ruling:
    ruling = Ruling()
    kind = rebuild.new.resource_type
    if kind == "test":
        withheld_columns(rebuild, ruling)
    elif kind != "source":
        for rule in RULES:
            rule(rebuild, ruling)
    return ruling
