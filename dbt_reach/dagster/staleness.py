"""The `staleness` checks. They read the store, so they still run and fail when the refresh has stopped."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import dagster as dg

from dbt_reach.dagster.asset_keys import DBT_SNAPSHOT, METABASE_SNAPSHOT
from dbt_reach.dagster.resources import DbtReachResource
from dbt_reach.dagster.user_errors import explained
from dbt_reach.deployment.layout import Store
from dbt_reach.deployment.snapshots import Snapshots

NAME = "staleness"


def _build_check(asset: dg.AssetKey, snapshots_of: Callable[[Store], Snapshots]) -> dg.AssetChecksDefinition:
    # A check that does not block leaves its run green when it fails, and nobody is alerted.
    @dg.asset_check(asset=asset, name=NAME, blocking=True)
    def staleness(dbt_reach: DbtReachResource) -> dg.AssetCheckResult:
        """The stored snapshot is recent."""
        with explained():
            latest = snapshots_of(dbt_reach.open_store()).latest()
        if latest is None:
            return dg.AssetCheckResult(passed=False, description="There is no snapshot. Run refresh_snapshots.")
        hours = (datetime.now(UTC) - latest.generated_at) / timedelta(hours=1)
        return dg.AssetCheckResult(
            passed=hours <= dbt_reach.stale_after_hours,
            description=f"The snapshot is {hours:,.1f} hours old; the limit is {dbt_reach.stale_after_hours:g}.",
            metadata={"age_hours": round(hours, 2)},
        )

    return staleness


staleness_checks = [
    _build_check(DBT_SNAPSHOT, lambda store: store.dbt),
    _build_check(METABASE_SNAPSHOT, lambda store: store.metabase),
]
