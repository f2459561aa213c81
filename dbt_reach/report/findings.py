"""The sections of a report that say what was edited, what that breaks or changes, and whom to tell."""

from collections.abc import Sequence
from itertools import chain

from dbt_reach.graph import Effect, Precision
from dbt_reach.impact.result import Affected, AffectedCard, AffectedExposure, AffectedNode, Change, Report
from dbt_reach.report import wording
from dbt_reach.report.entries import Entry, Section, Span, first, grouped, line


class Findings:
    def __init__(self, report: Report, limit: int) -> None:
        self._report = report
        self._limit = limit
        self._cards = {card.id: card for card in report.cards}
        self._edit_of = wording.first_edits(report.changes)

    def edits(self) -> Section:
        changes = self._report.changes
        new_names = {(change.unique_id, change.renamed_to) for change in changes if change.renamed_to}
        harm = {
            self._edit_of[item.cause.change]: item.effect.rank + 1
            for item in sorted(wording.affected(self._report), key=lambda item: item.effect.rank)
            if item.cause.change is not None
        }
        edits = [
            change
            for index, change in sorted(enumerate(changes), key=lambda pair: -harm.get(pair[0], 0))
            if not change.follows and (change.unique_id, change.column) not in new_names
        ]
        models = grouped(edits, lambda change: change.unique_id)
        entries = first(models, self._limit, self._edited, lambda rest: wording.count(len(rest), "more model"))
        return Section(
            "Edits", entries, f"{wording.count(len(edits), 'edit')} to {wording.count(len(models), 'model')}"
        )

    def _edited(self, changes: Sequence[Change]) -> Entry:
        change = changes[0]
        file = [Span(change.file, "path")] if change.file else []
        if len(changes) == 1:
            return Entry([Span(wording.subject(change), "code"), Span(change.detail), *file])
        alike = grouped(changes, lambda change: (change.detail, change.column is None))
        return Entry([Span(change.model, "code"), *file], first(alike, self._limit, self._columns))

    def _columns(self, changes: Sequence[Change]) -> Entry:
        change = changes[0]
        if len(changes) == 1:
            return Entry([Span(change.column or change.model, "code"), Span(change.detail)])
        names = wording.some((change.column or change.model for change in changes), self._limit)
        return line(f"Each of {len(changes):,} columns {change.detail}: {names}")

    def affected(self, effect: Effect) -> Section:
        items = [item for item in (*self._report.nodes, *self._report.cards) if item.effect is effect]
        causes = grouped(items, lambda item: (item.cause.message, item.cause.fix))
        entries = first(causes, self._limit, self._cause, lambda rest: wording.tally(chain(*rest)))
        return Section(f"What {effect}", entries, wording.tally(items) if effect is Effect.CHANGES else None)

    def _cause(self, items: Sequence[Affected]) -> Entry:
        cause = items[0].cause
        fix = [Entry([Span("Fix:", "strong"), Span(cause.fix)])] if cause.fix else []
        listed = first(items, self._limit, lambda item: Entry(_named(item)), wording.tally)
        return Entry([Span(cause.message)], [*listed, *fix])

    def exposures(self) -> Section:
        return Section("Whom to tell", first(self._report.exposures, 2 * self._limit, self._exposure, self._owners))

    def _exposure(self, exposure: AffectedExposure) -> Entry:
        spans = [Span(exposure.effect, "breaks" if exposure.effect is Effect.BREAKS else "changes"), *_named(exposure)]
        if owner := wording.owner(exposure):
            spans.append(Span(f"— {owner}"))
        cards = [self._cards[id] for id in exposure.via_cards if id in self._cards]
        if names := [card.name for card in cards if card.effect is exposure.effect]:
            return Entry(spans, [Entry([Span(f"through {wording.some(names, wording.NAMES_IN_A_LINE)}", "faint")])])
        return Entry(spans, [line(" ".join(filter(None, [exposure.cause.message, exposure.cause.fix])))])

    def _owners(self, exposures: Sequence[AffectedExposure]) -> str:
        owners = dict.fromkeys(filter(None, map(wording.owner, exposures)))
        return wording.tally(exposures) + (f" — {wording.some(owners, self._limit)}" if owners else "")


def _named(item: Affected) -> list[Span]:
    spans = [Span(item.kind.replace("_", " "), "faint")]
    if isinstance(item, AffectedCard | AffectedExposure):
        spans.append(Span(item.name, "strong", item.url))
    else:
        spans.append(Span(item.name, "code"))
    if isinstance(item, AffectedNode) and item.file and item.effect is Effect.BREAKS:
        spans.append(Span(item.file, "path"))
    if isinstance(item, AffectedCard) and not item.dashboards:
        spans.append(Span("(on no dashboard)", "faint"))
    if item.precision is not Precision.COLUMN:
        spans.append(Span("(table grain)", "faint"))
    return spans
