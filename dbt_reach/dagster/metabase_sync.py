"""The step after a deploy that has Metabase read the warehouse's columns again."""

from collections.abc import Sequence

import dagster as dg

from dbt_reach.dagster.asset_keys import GROUP, METABASE_SYNC
from dbt_reach.dagster.resources import MetabaseResource


def build_metabase_sync(deploy: Sequence[dg.AssetKey]) -> dg.AssetsDefinition:
    @dg.asset(key=METABASE_SYNC, deps=deploy, group_name=GROUP, kinds={"metabase"})
    def metabase_sync(dbt_reach_metabase: MetabaseResource) -> dg.MaterializeResult[None]:
        """Starts Metabase's schema sync, so that its cards see the deployed columns before the next scheduled one."""
        dbt_reach_metabase.sync()
        return dg.MaterializeResult(metadata={"databases": dg.MetadataValue.json(dbt_reach_metabase.database_ids)})

    return metabase_sync
