"""Names that tell several BI snapshots apart."""

from collections import Counter
from collections.abc import Iterable

from dbt_reach.bi.snapshot import Snapshot


def snapshot_labels(snapshots: Iterable[Snapshot]) -> list[str]:
    """Each one's source, numbered from the second of a kind: `metabase`, `metabase-2`."""
    seen: Counter[str] = Counter()
    labels = []
    for snapshot in snapshots:
        seen[snapshot.source] += 1
        number = seen[snapshot.source]
        labels.append(snapshot.source if number == 1 else f"{snapshot.source}-{number}")
    return labels
