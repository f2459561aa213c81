"""What a reviewer reads, in order, as nested lines that the terminal and Markdown each draw in their own way."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from dbt_reach.graph import Effect, Precision
from dbt_reach.impact.result import Affected, AffectedCard, AffectedExposure, Backfill, Change, Gap, Report
from dbt_reach.policy.result import Hit, Override
from dbt_reach.report import wording

T = TypeVar("T")

_NAMES_IN_A_LINE = 4


class Span(NamedTuple):
    text: str
    style: Literal["plain", "code", "strong", "faint", "breaks", "changes"] = "plain"
    url: str | None = None


@dataclass(frozen=True)
class Entry:
    spans: Sequence[Span]
    children: Sequence["Entry"] = ()


@dataclass(frozen=True)
class Section:
    title: str
    entries: Sequence[Entry]
    detail: bool = False
    """Whether a reader in a hurry can skip it."""


def sections(report: Report, limit: int) -> list[Section]:
    """`limit` bounds the length of each list."""
    outline = _Outline(report, limit)
    found = [
        Section("Edits", outline.edits()),
        Section("What breaks", outline.affected(Effect.BREAKS)),
        Section("What changes", outline.affected(Effect.CHANGES), detail=True),
        Section("Needs a full refresh", outline.first(report.backfills, _backfill)),
        Section("Policy", outline.policy()),
        Section("Overrides", outline.first(list(_overrides(report)), lambda entry: entry)),
        Section("Not checked", outline.first(report.gaps, _gap)),
        Section("Notes", outline.first(report.notes, _line), detail=True),
        Section("Whom to tell", outline.first(report.exposures, outline.exposure)),
    ]
    return [section for section in found if section.entries]


def _line(text: str) -> Entry:
    return Entry([Span(text)])


class _Outline:
    def __init__(self, report: Report, limit: int) -> None:
        self.report = report
        self.limit = limit
        self.cards = {card.id: card for card in report.cards}

    def first(self, items: Sequence[T], entry: Callable[[T], Entry]) -> list[Entry]:
        entries = [entry(item) for item in items[: self.limit]]
        if rest := items[self.limit :]:
            entries.append(Entry([Span(f"and {len(rest):,} more", "faint")]))
        return entries

    def edits(self) -> list[Entry]:
        return self.first([change for change in self.report.changes if not change.follows], _change)

    def affected(self, effect: Effect) -> list[Entry]:
        items = [item for item in (*self.report.cards, *self.report.nodes) if item.effect is effect]
        return self.first(items, _item)

    def exposure(self, exposure: AffectedExposure) -> Entry:
        spans = [Span(exposure.effect, exposure.effect.value), Span(" "), *_name(exposure)]
        if owner := wording.owner(exposure):
            spans.append(Span(f": {owner}"))
        return Entry(spans)

    def policy(self) -> list[Entry]:
        verdict = self.report.policy_verdict
        if verdict is None:
            return []
        by_rule = defaultdict(list)
        for hit in sorted(verdict.hits, key=lambda hit: -hit.decision.rank):
            by_rule[hit.rule_id, hit.decision].append(hit)
        return self.first(list(by_rule.values()), self._rule) + self.first(verdict.warnings, _line)

    def _rule(self, hits: list[Hit]) -> Entry:
        hit = hits[0]
        return Entry([Span(f"{hit.decision} "), Span(hit.rule_id, "code")])


def _change(change: Change) -> Entry:
    return Entry([Span(wording.subject(change), "code"), Span(f" {change.detail}")])


def _name(item: Affected) -> list[Span]:
    url = item.url if isinstance(item, AffectedCard | AffectedExposure) else None
    grain = [Span(" (table grain)", "faint")] if item.precision is not Precision.COLUMN else []
    return [Span(f"{item.kind} ", "faint"), Span(item.name, "strong", url), *grain]


def _item(item: Affected) -> Entry:
    return Entry(_name(item), [_line(text) for text in (item.cause.message, item.cause.fix) if text])


def _backfill(backfill: Backfill) -> Entry:
    return Entry([Span(backfill.name, "code"), Span(f": {backfill.reason}")])


def _gap(gap: Gap) -> Entry:
    return Entry([Span(gap.message)], [_line(wording.some(gap.subjects, _NAMES_IN_A_LINE))] if gap.subjects else [])


def _overrides(report: Report) -> Iterator[Entry]:
    def entry(override: Override, outcome: str) -> Entry:
        target = ".".join(filter(None, [override.model, override.column]))
        return Entry([Span(f"{override.verb} on "), Span(target, "code"), Span(f" {outcome}: {override.reason}")])

    yield from (entry(override, "applied") for override in report.overrides)
    yield from (entry(override, "lowered nothing") for override in report.ineffective_overrides)
    yield from (entry(override, "is stale and was ignored") for override in report.stale_overrides)
    yield from map(_line, report.override_warnings)
