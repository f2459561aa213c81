"""The keys that the definitions share with one another, and with a user's own."""

import dagster as dg

GROUP = "dbt_reach"

DBT_SNAPSHOT = dg.AssetKey([GROUP, "dbt_snapshot"])
METABASE_SNAPSHOT = dg.AssetKey([GROUP, "metabase_snapshot"])
IMPACT_REPORT = dg.AssetKey([GROUP, "impact_report"])
MEASURED_REPORT = dg.AssetKey([GROUP, "measured_report"])
DEPLOY_GATE = dg.AssetKey([GROUP, "deploy_gate"])
METABASE_SYNC = dg.AssetKey([GROUP, "metabase_sync"])

PULL_REQUESTS = dg.DynamicPartitionsDefinition(name="pull_request")

COMMIT_TAG = "dbt_reach/commit"
"""The run tag that says which commit a run is about. Without it, a run is about the pull request's newest."""
