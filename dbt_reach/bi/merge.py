"""One consumer can be declared, in the manifest and in a BI snapshot at once. It is reported once."""

from collections.abc import Sequence

from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.exposures import DASHBOARD_KEY, dbt_exposures
from dbt_reach.dbt.project import Project


def merged_exposures(project: Project, declared: Sequence[Consumer], snapshot: Snapshot | None) -> list[Consumer]:
    """The declared exposures, then those of dbt's that repeat neither one of them nor a dashboard of the snapshot."""
    names = {exposure.name for exposure in declared}
    dashboards = {dashboard.id for dashboard in snapshot.dashboards} if snapshot else set()

    def is_repeat(exposure: Consumer) -> bool:
        return exposure.name in names or str(exposure.meta.get(DASHBOARD_KEY)) in dashboards

    return [*declared, *(exposure for exposure in dbt_exposures(project) if not is_repeat(exposure))]
