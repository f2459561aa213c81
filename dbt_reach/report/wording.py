"""The sentences that every form of the report shares. They are plain text, still to be escaped."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dbt_reach.core.graph import Effect, Precision
from dbt_reach.core.phrases import count, series
from dbt_reach.result.reading import affected, is_discovered
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, AffectedNode, Change, Report
from dbt_reach.result.verdict import Verdict

NAMES_IN_A_LINE = 3

_LONGEST_TEXT = 1000


def noun(item: Affected) -> str:
    """What an affected thing is counted as."""
    if isinstance(item, AffectedExposure):
        return item.kind if is_discovered(item) else "exposure"
    return item.kind.replace("_", " ") if isinstance(item, AffectedNode) else "card"


def kind(item: Affected) -> str:
    """What stands before its name. Metabase has models and metrics too, which must not pass for dbt's."""
    if isinstance(item, AffectedCard):
        return f"{item.kind} card" if item.kind in ("model", "metric") else "card"
    return item.kind.replace("_", " ")


def tally(items: Iterable[Affected], adjective: str = "") -> str:
    return series([count(number, adjective + name) for name, number in Counter(map(noun, items)).items()])


def more(items: Iterable[Affected]) -> str:
    return tally(items, "more ")


def effects(items: Sequence[Affected]) -> str:
    """As in "1 dashboard and 2 cards break; 1 model changes"."""
    clauses = []
    for effect in (Effect.BREAKS, Effect.CHANGES):
        if having := [item for item in items if item.effect is effect]:
            clauses.append(f"{tally(having)} {effect if len(having) == 1 else effect.removesuffix('s')}")
    return "; ".join(clauses)


def headline(report: Report) -> str:
    if found := effects(affected(report)):
        return f"{found}."
    return "Nothing that could be checked breaks or changes." if report.gaps else "Nothing breaks or changes."


def subject(change: Change) -> str:
    return dotted(change.model, change.column)


def dotted(model: str | None, column: str | None) -> str:
    return ".".join(filter(None, [model, column]))


def clip(text: str, length: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def status(report: Report) -> list[str]:
    """The lines below the headline."""
    return list(filter(None, [_why(report), _cleared(report), _snapshot(report)]))


def _why(report: Report) -> str | None:
    reasons = report.reasons
    if not (reasons or report.exposures) and {item.effect for item in affected(report)} == {Effect.CHANGES}:
        reasons = ["nothing breaks, and no known dashboard or exposure changes"]
    sentences = [f"Why: {'; '.join(reasons)}."] if reasons else []
    if report.failed != (report.verdict is Verdict.BLOCK):
        sentences.append(f"The gate {'fails' if report.failed else 'passes'}, as --fail-on is {report.fail_on}.")
    return " ".join(sentences)


def _cleared(report: Report) -> str | None:
    """How much was checked and found unaffected."""
    reached = Counter(map(noun, affected(report)))
    checked = report.checked
    totals = {
        "dashboard": checked.dashboards,
        "exposure": checked.exposures,
        "card": checked.cards,
        "model": checked.models,
        "test": checked.tests,
        "metric": checked.metrics,
    }
    parts = [f"{max(total - reached[name], 0):,} of {count(total, name)}" for name, total in totals.items() if total]
    return f"Cleared: {series(parts)}." if parts else None


def _snapshot(report: Report) -> str:
    status = report.snapshot
    if status is None:
        return "No dashboard was checked: there is no Metabase snapshot."
    reached = [item for item in report.exposures if item.source == status.source and item.kind == "dashboard"]
    at_table_grain = sum(item.precision is not Precision.COLUMN for item in reached)
    unresolved = f" ({status.unresolved_cards:,} unresolved)" if status.unresolved_cards else ""
    # Rounded down, so that 100% means every card.
    coverage = int(status.coverage * 100 + 1e-9)
    return (
        f"{status.source.title()}: {count(len(reached), 'dashboard')} reached, {at_table_grain:,} at table grain. "
        f"The snapshot covers {coverage}% of cards{unresolved} and is {_age(status.age_hours)} old"
        f"{': STALE' if status.stale else ''}."
    )


def _age(hours: float) -> str:
    if hours < 1:
        return "under an hour"
    return count(int(hours), "hour") if hours < 48 else count(int(hours / 24), "day")
