"""The words that every form of the report shares. They are plain text, still to be escaped."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import count, series
from dbt_reach.result.measured import Outcome
from dbt_reach.result.reading import affected, is_discovered
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, AffectedNode, Backfill, Change, Report

NAMES_IN_A_LINE = 3

_LONGEST_TEXT = 1000
_MINOR_NOUNS = ("test", "unit test", "metric", "saved query")


class Fate(StrEnum):
    """An effect as a reviewer is told it, the worst first. The last three are all the effect `changes`."""

    BREAKS = "breaks"
    CHANGES = "changes"
    STALE = "stale"
    SAME = "same"


_VERBS = {
    Fate.BREAKS: ("breaks", "break"),
    Fate.CHANGES: ("changes", "change"),
    Fate.STALE: ("goes stale", "go stale"),
    Fate.SAME: ("is the same on today's data", "are the same on today's data"),
}


def fate(item: Affected) -> Fate:
    outcome = item.measured.outcome if item.measured else None
    if item.effect is Effect.BREAKS or outcome is Outcome.FAILS:
        return Fate.BREAKS
    if item.stale_behind:
        return Fate.STALE
    return Fate.SAME if outcome is Outcome.SAME else Fate.CHANGES


def having(items: Iterable[Affected], wanted: Fate) -> list[Affected]:
    return [item for item in items if fate(item) is wanted]


def verb(of: Fate, subjects: int) -> str:
    singular, plural = _VERBS[of]
    return singular if subjects == 1 else plural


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


def is_minor(item: Affected) -> bool:
    """Tests and metrics stay out of the first lines, unless there is nothing else to tell."""
    return noun(item) in _MINOR_NOUNS


def tally(items: Iterable[Affected], adjective: str = "") -> str:
    return series([count(number, adjective + name) for name, number in Counter(map(noun, items)).items()])


def more(items: Iterable[Affected]) -> str:
    return tally(items, "more ")


def effects(items: Sequence[Affected]) -> str:
    """As in "1 dashboard and 2 cards break; 1 model changes"."""
    return "; ".join(_clauses(items))


def _clauses(items: Sequence[Affected]) -> Iterator[str]:
    for each in Fate:
        if found := having(items, each):
            yield f"{tally(found)} {verb(each, len(found))}"


def headline(report: Report) -> str:
    leading = _leading(report)
    broken = having(leading, Fate.BREAKS)
    clauses = list(_clauses(broken))
    if not broken and (failing := sum(backfill.fails for backfill in report.backfills)):
        clauses.append(f"the next run of {count(failing, 'model')} will fail")
    if any(gap.blocks for gap in report.gaps):
        clauses.append("could not check everything")
    clauses += _clauses([item for item in leading if fate(item) is not Fate.BREAKS])
    if clauses:
        return f"{'; '.join(clauses)}."
    some_unchecked = report.gaps or any(card.within_reach for card in report.not_checked)
    nothing = f"Nothing {'that could be checked ' if some_unchecked else ''}breaks or changes"
    if repaired := len(report.repaired):
        return f"{nothing}; {count(repaired, 'broken card')} {'is' if repaired == 1 else 'are'} repaired."
    return f"{nothing}."


def _leading(report: Report) -> list[Affected]:
    """What the headline counts."""
    items = affected(report)
    major = [item for item in items if not is_minor(item)]
    if not having(major, Fate.BREAKS):
        major += having(filter(is_minor, items), Fate.BREAKS)  # or the block would go unexplained
    if not major:
        return items
    # Models that go stale or came out the same add nothing; nor do those that change, alone beside a break.
    counted = {Fate.BREAKS, Fate.CHANGES}
    if having(major, Fate.BREAKS) and not having([*report.exposures, *report.cards], Fate.CHANGES):
        counted.remove(Fate.CHANGES)
    shown = [item for item in major if not isinstance(item, AffectedNode) or fate(item) in counted]
    return shown or major


def subject(change: Change) -> str:
    return dotted(change.model, change.column)


def deed(change: Change) -> str:
    """What follows the name of what was edited: the clause where it is known."""
    return change.clause or change.detail


def backfill(found: Backfill) -> str:
    """What follows the model's name."""
    outcome = "needs a full refresh, or a run will fail" if found.fails else "may need a full refresh"
    return f"{outcome}: {found.reason.removesuffix('.')}"


def dotted(model: str | None, column: str | None) -> str:
    return ".".join(filter(None, [model, column]))


def place(file: str, line: int | None) -> str:
    return f"{file}:{line}" if line else file


def clip(text: str, length: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
