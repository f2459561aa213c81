"""What dbt does when it builds a node, beyond running its SQL. Each rule reports only what production lacks."""

from dbt_reach.impact.dbt_rules import (
    contracts,
    functions,
    hooks,
    indexes,
    names,
    seeds,
    settings,
    snapshots,
    unit_tests,
)
from dbt_reach.impact.dbt_rules.incremental import incremental_run
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling
from dbt_reach.impact.dbt_rules.withheld import withheld_columns

__all__ = ["Rebuild", "Ruling", "rule_on"]

RULES = (
    settings.materialization,
    settings.strategy_name,
    settings.strategy_settings,
    settings.pasted_sql,
    settings.file_encoding,
    names.table_name,
    names.database,
    names.grants,
    hooks.header,
    hooks.statements,
    indexes.indexes,
    contracts.exact_types,
    incremental_run,
    snapshots.snapshot_run,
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
