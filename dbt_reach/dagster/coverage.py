"""The `coverage` check, which keeps a poor extract from replacing the last good snapshot."""

from collections.abc import Mapping

import dagster as dg
from pydantic import Field

from dbt_reach.bi import acceptance
from dbt_reach.deployment.snapshots import Pointer, Snapshots
from dbt_reach.files import store

NAME = "coverage"


class RefreshConfig(dg.Config):
    max_fall: float = Field(
        default=acceptance.MAX_FALL,
        ge=0,
        le=1,
        description="The share of a count that may go between snapshots. Launch one run with 1 after a real clean-up.",
    )


def check_spec(asset: dg.AssetKey, description: str) -> dg.AssetCheckSpec:
    return dg.AssetCheckSpec(NAME, asset=asset, blocking=True, description=description)


def falls(counts: dict[str, int], snapshots: Snapshots, config: RefreshConfig) -> list[str]:
    last_good = snapshots.latest()
    found = acceptance.sharp_falls(counts, last_good.counts if last_good else {}, config.max_fall)
    return [*found, "If that is right, launch this job once with `max_fall: 1`."] if found else []


def refusal(problems: list[str], figures: Mapping[str, float]) -> dg.AssetCheckResult:
    description = " ".join([*problems, "This extract was not stored."])
    return dg.AssetCheckResult(check_name=NAME, passed=False, description=description, metadata=figures)


def published(
    snapshots: Snapshots, pointer: Pointer, figures: Mapping[str, float], *checks: dg.AssetCheckResult
) -> dg.MaterializeResult[None]:
    return dg.MaterializeResult(
        metadata={**figures, "path": dg.MetadataValue.path(store.shown(snapshots.location(pointer)))},
        data_version=dg.DataVersion(pointer.digest),
        check_results=checks,
    )
