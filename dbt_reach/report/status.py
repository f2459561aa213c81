"""What an answer rests on: how much was cleared, how much was not checked, and how old the snapshots are."""

from collections import Counter

from dbt_reach.core.phrases import count, series
from dbt_reach.report import wording
from dbt_reach.result.reading import affected
from dbt_reach.result.report import BaseStatus, Report, SnapshotStatus


def counts(report: Report) -> str:
    reached = Counter(map(wording.noun, affected(report)))
    reached["model"] += reached["snapshot"]
    checked = report.checked
    totals = {
        "dashboard": checked.dashboards,
        "exposure": checked.exposures,
        "card": checked.cards,
        "model": checked.models,
        "test": checked.tests,
        "metric": checked.metrics,
    }
    unchecked = Counter(
        dashboard=checked.dashboards_not_checked, card=checked.cards_not_checked, model=len(unchecked_models(report))
    )
    cleared = [
        f"{max(total - reached[name] - unchecked[name], 0):,} of {count(total, name)}"
        for name, total in totals.items()
        if total
    ]
    sentences = [f"Cleared: {series(cleared)}."] if cleared else []
    if unchecked.total():
        sentences.append(
            f"Not checked: {series([count(number, name) for name, number in unchecked.items() if number])}."
        )
    return " ".join(sentences)


def unchecked_models(report: Report) -> dict[str, str]:
    """The models that a gap is about and that are not listed as affected, each with the gap's message."""
    listed = {node.unique_id for node in report.nodes}
    return {
        id: gap.message
        for gap in report.gaps
        for id in gap.subjects
        if id.startswith(("model.", "snapshot.")) and id not in listed
    }


def snapshots(report: Report) -> str:
    sentences = [_dbt_snapshot(report.dbt_snapshot)] if report.dbt_snapshot else []
    statuses = report.snapshots or list(filter(None, [report.snapshot]))
    if not statuses:
        return " ".join(["No dashboard was checked: there is no Metabase snapshot.", *sentences])
    sentences += map(_bi_snapshot, statuses)
    if (reading := report.checked.cards_reading_dbt) is not None:
        sentences.append(f"{count(reading, 'card')} {'reads' if reading == 1 else 'read'} dbt.")
    return " ".join(sentences)


def _dbt_snapshot(status: BaseStatus) -> str:
    is_fresh = 0 <= status.age_hours < 1 and not status.stale
    return f"Production's dbt artifacts are {'from the last hour' if is_fresh else _age(status)}."


def _bi_snapshot(status: SnapshotStatus) -> str:
    sentence = f"The {(status.label or status.source).title()} snapshot is {_age(status)}"
    if status.coverage >= 1:
        return f"{sentence}."
    coverage = int(status.coverage * 100 + 1e-9)  # rounded down, so that it never reads as every card
    return f"{sentence}, and covers {coverage}% of cards ({status.unresolved_cards:,} unresolved)."


def _age(status: SnapshotStatus | BaseStatus) -> str:
    hours = status.age_hours
    if hours < 0:
        return f"dated in the future, {status.generated_at:%Y-%m-%d %H:%M} (check the clock)"
    if hours < 1:
        age = "under an hour"
    elif hours < 48:
        age = count(int(hours), "hour")
    else:
        age = count(int(hours / 24), "day")
    return f"{age} old (STALE)" if status.stale else f"{age} old"
