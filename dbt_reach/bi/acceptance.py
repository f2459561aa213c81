"""Whether a new snapshot may replace the last good one. A poor one would make harmful changes look safe."""

from collections.abc import Mapping
from pathlib import Path

from dbt_reach.bi.snapshot import Snapshot, load_snapshot
from dbt_reach.bi.table_links import Links
from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import Project
from dbt_reach.files import store

MIN_COVERAGE = 0.8
MAX_FALL = 0.25


def last_good(location: store.Location) -> Snapshot | None:
    """The snapshot that is there now, if there is one."""
    if not store.is_url(location) and not Path(location).is_file():  # reading a device or a pipe could hang
        return None
    try:
        return load_snapshot(location)
    except ReachError:
        return None


def objections(
    snapshot: Snapshot, previous: Snapshot | None, project: Project, floor: float | None, max_fall: float
) -> list[str]:
    """Why the snapshot should not be stored. With no `floor` given, a poor one is still better than none."""
    if floor is None:
        floor = MIN_COVERAGE if previous and previous.coverage >= MIN_COVERAGE else 0
    found = shortfall(snapshot, floor, "--fail-under")
    if previous and (falls := sharp_falls(counts(snapshot), counts(previous), max_fall)):
        found += [*falls, "If that is right, run once with --max-fall 1."]
    if previous and _reads_dbt(previous, project) and not _reads_dbt(snapshot, project):
        found.append("No card reads a table of the dbt project.")
    return found


def _reads_dbt(snapshot: Snapshot, project: Project) -> bool:
    try:
        Links(snapshot, project).require_match()
    except ReachError:
        return False
    return True


def counts(snapshot: Snapshot) -> dict[str, int]:
    """What the next snapshot is compared with."""
    return {
        "cards": sum(card.listed for card in snapshot.cards),
        "dashboards": sum(dashboard.kind == "dashboard" for dashboard in snapshot.dashboards),
    }


def shortfall(snapshot: Snapshot, floor: float, setting: str) -> list[str]:
    """A sentence if too few cards resolve. `setting` is the caller's name for the floor."""
    if not any(card.listed for card in snapshot.cards):
        return [f"{snapshot.source.title()} gave no cards. Check the database ids, and what the key's group may see."]
    if snapshot.coverage < floor:
        return [f"{snapshot.coverage:.1%} of the cards resolve, which is below {setting} ({floor:.1%})."]
    return []


def sharp_falls(now: Mapping[str, int], before: Mapping[str, int], max_fall: float) -> list[str]:
    """A sentence for each count that lost more than the share `max_fall`."""
    return [
        f"The number of {name.replace('_', ' ')} fell from {before[name]:,} to {count:,}."
        for name, count in now.items()
        if count < before.get(name, 0) * (1 - max_fall)
    ]
