"""One consumer can be declared, in the manifest and in a BI snapshot at once. It is reported once."""

from collections.abc import Sequence

from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.exposures import DASHBOARD_KEY, dbt_exposures
from dbt_reach.dbt.project import Project


def merged_exposures(project: Project, declared: Sequence[Consumer], *snapshots: Snapshot | None) -> list[Consumer]:
    """The declared exposures, then those of dbt's that repeat neither one of them nor a dashboard of a snapshot."""
    names = {exposure.name for exposure in declared}
    dashboards = [
        (snapshot.base_url, {dashboard.id for dashboard in snapshot.dashboards}) for snapshot in snapshots if snapshot
    ]

    def is_repeat(exposure: Consumer) -> bool:
        if exposure.name in names:
            return True
        id = str(exposure.meta.get(DASHBOARD_KEY))
        servers = [base_url for base_url, ids in dashboards if id in ids]
        if len(dashboards) == 1:
            return bool(servers)
        # Two servers give out the same ids, so its address must say which is meant.
        return any((exposure.url or "").startswith(base_url.rstrip("/") + "/") for base_url in servers)

    return [*declared, *(exposure for exposure in dbt_exposures(project) if not is_repeat(exposure))]
