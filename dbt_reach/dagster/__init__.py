"""dbt-reach as Dagster assets, checks, jobs and sensors. Needs the `dagster` extra.

Modules here must not use `from __future__ import annotations`: Dagster reads the annotations of its functions.
"""

from dbt_reach.dagster.asset_keys import COMMIT_TAG, DEPLOY_GATE, PULL_REQUESTS
from dbt_reach.dagster.component import DbtReachComponent
from dbt_reach.dagster.dashboard_translator import DashboardData, DashboardTranslator
from dbt_reach.dagster.definitions import build_dbt_reach_defs
from dbt_reach.dagster.gating import gated
from dbt_reach.dagster.impact_op import impact_op
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource, SlackResource, WarehouseResource

__all__ = [
    "COMMIT_TAG",
    "DEPLOY_GATE",
    "PULL_REQUESTS",
    "DashboardData",
    "DashboardTranslator",
    "DbtReachComponent",
    "DbtReachResource",
    "MetabaseResource",
    "SlackResource",
    "WarehouseResource",
    "build_dbt_reach_defs",
    "gated",
    "impact_op",
]
