"""What the policy and the report's formats both ask of a report."""

from collections.abc import Sequence

from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, Assessment, Change


def affected(report: Assessment) -> list[Affected]:
    return [*report.exposures, *report.cards, *report.nodes]


def bi_tool(report: Assessment) -> str:
    return report.snapshot.source if report.snapshot else "metabase"


def is_discovered(exposure: AffectedExposure) -> bool:
    """Whether it comes from a BI snapshot, rather than from what people wrote."""
    return exposure.source not in ("dbt", "declared")


def card_key(report: Assessment, card: AffectedCard) -> str:
    """How a policy's hits list it."""
    return f"{_snapshot_label(report, card.snapshot) or card.source}.card.{card.id}"


def exposure_key(exposure: AffectedExposure, report: Assessment | None = None) -> str:
    """How a policy's hits list it. Without the report, two snapshots of one source cannot be told apart."""
    if not is_discovered(exposure):
        return exposure.name
    label = report and _snapshot_label(report, exposure.snapshot)
    return f"{label or exposure.source}.{exposure.kind}.{exposure.id}"


def _snapshot_label(report: Assessment, index: int | None) -> str | None:
    if index is None or index >= len(report.snapshots):
        return None
    return report.snapshots[index].label


def second_halves_of_renames(changes: Sequence[Change]) -> set[int]:
    """A rename is a removal, which tells all of it, and an addition. These are the indexes of the additions."""
    new_names = {(change.unique_id, change.renamed_to) for change in changes if change.renamed_to}
    return {index for index, change in enumerate(changes) if (change.unique_id, change.column) in new_names}


def first_edits(changes: Sequence[Change]) -> list[int]:
    """For each change, the index of the first edit that leads to it: its own, if it is an edit."""
    found: dict[int, int] = {}
    for start in range(len(changes)):
        trail, index = set(), start
        while index not in found and index not in trail:
            trail.add(index)
            index = next(iter(changes[index].follows), index)
        found.update(dict.fromkeys(trail, found.get(index, index)))
    return [found[index] for index in range(len(changes))]
