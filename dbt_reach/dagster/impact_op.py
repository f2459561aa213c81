"""The assessment as an op, for a job of the user's own."""

from typing import Any

import dagster as dg
import msgspec

from dbt_reach import api
from dbt_reach.dagster import checks
from dbt_reach.dagster.resources import DbtReachResource
from dbt_reach.dagster.user_errors import explained


@dg.op(name="dbt_reach_impact", out=dg.Out(description="The report, in the form of `impact --format json`."))
def impact_op(dbt_reach: DbtReachResource, manifest: str, catalog: str | None = None) -> dg.Output[dict[str, Any]]:
    """Assesses a manifest against the stored snapshots. Fails, with the report, if the gate is shut."""
    with explained():
        report, _ = dbt_reach.assess(api.load_project(manifest, catalog))
    if shut := checks.why_shut(report):
        raise dg.Failure(f"The gate is shut: {shut}", metadata=checks.summary(report), allow_retries=False)
    return dg.Output(msgspec.json.decode(msgspec.json.encode(report)), metadata=checks.summary(report))
