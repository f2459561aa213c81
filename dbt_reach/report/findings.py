"""The sections of a report that say what was edited, what that breaks or changes, and whom to tell."""

from collections.abc import Sequence, Sized
from itertools import chain

from dbt_reach.core.graph import Effect, Precision
from dbt_reach.core.phrases import count, plural, some
from dbt_reach.report import wording
from dbt_reach.report.entries import Entry, Section, Span, first, grouped, line
from dbt_reach.result.owners import owner
from dbt_reach.result.reading import affected, first_edits, second_halves_of_renames
from dbt_reach.result.report import (
    Affected,
    AffectedCard,
    AffectedExposure,
    AffectedNode,
    Cause,
    Change,
    ChangeKind,
    Report,
)

_LISTS_IN_A_SECTION = 3
_KINDS = list(ChangeKind)
_PLURAL_VERBS = {"was": "were", "is": "are", "has": "have"}
_UNCERTAIN = "Its file and macros are the same, so a var or a value read while compiling differs."


class Findings:
    def __init__(self, report: Report, limit: int) -> None:
        self._report = report
        self._limit = limit
        self._cards = {card.id: card for card in report.cards}
        self._edit_of = first_edits(report.changes)
        self._fixes_given: set[tuple[int | None, str | None]] = set()

    def edits(self) -> Section:
        changes = self._report.changes
        causes = [(item.effect, item.cause.change) for item in affected(self._report)]
        failing = {self._edit_of[index] for effect, index in causes if effect is Effect.BREAKS and index is not None}
        order = sorted(range(len(changes)), key=lambda i: (i not in failing, _KINDS.index(changes[i].kind)))
        repeats = second_halves_of_renames(changes)
        edits = [changes[index] for index in order if not changes[index].follows and index not in repeats]
        models = grouped(edits, lambda change: change.unique_id)
        entries = first(models, self._limit, self._edited, lambda rest: count(len(rest), "more model"))
        summary = f"{count(len(edits), 'edit')} to {count(len(models), 'model')}"
        return Section("Edits", entries, summary)

    def _edited(self, changes: Sequence[Change]) -> Entry:
        change = changes[0]
        file = [Span(change.file, "path")] if change.file else []
        doubt = [Entry([Span(_UNCERTAIN, "faint")])] if any(change.uncertain for change in changes) else []
        if len(changes) == 1:
            return Entry([Span(wording.subject(change), "code"), Span(change.detail), *file], doubt)
        alike = grouped(changes, lambda change: (change.detail, change.column is None))
        return Entry([Span(change.model, "code"), *file], first(alike, self._limit, self._columns) + doubt)

    def _columns(self, changes: Sequence[Change]) -> Entry:
        change = changes[0]
        if not change.column:
            return line(change.detail)
        if len(changes) == 1:
            return Entry([Span(change.column, "code"), Span(change.detail)])
        verb, _, rest = change.detail.partition(" ")
        names = some((str(change.column) for change in changes), self._limit)
        return line(f"{len(changes):,} columns {_PLURAL_VERBS.get(verb, verb)} {rest}: {names}")

    def affected(self, effect: Effect) -> Section:
        items = [
            item
            for item in (*self._report.nodes, *self._report.cards)
            if item.effect is effect and not self._is_only_edited(item)
        ]
        if effect is Effect.BREAKS:
            items += [item for item in self._report.exposures if item.effect is effect and not self._through(item)]
        causes = grouped(items, lambda item: (item.cause.message, item.cause.fix))
        causes.sort(key=_nearest_first if effect is Effect.BREAKS else _most_cards_first)
        share = self._share(causes)
        entries = first(causes, self._limit, lambda alike: self._cause(alike, share), _more_in_groups)
        return Section(f"What {effect}", entries, wording.tally(items) if effect is Effect.CHANGES else None)

    def _is_only_edited(self, item: Affected) -> bool:
        """The list of edits already says all that there is to say of it."""
        if not isinstance(item, AffectedNode) or item.effect is Effect.BREAKS or item.cause.change is None:
            return False
        change = self._report.changes[item.cause.change]
        return change.unique_id == item.unique_id and not change.follows

    def _share(self, groups: Sized) -> int:
        """How many items each group may list: the fewer the groups, the more."""
        return _LISTS_IN_A_SECTION * self._limit // max(min(len(groups), self._limit), 1)

    def _cause(self, items: Sequence[Affected], limit: int) -> Entry:
        entries = self._fix(items[0].cause)
        for alike in grouped(items, wording.noun):
            entries += self._listed(alike, limit)
        return Entry([Span(items[0].cause.message)], entries)

    def _listed(self, items: Sequence[Affected], limit: int) -> list[Entry]:
        """Cards have links, and broken nodes have files to open; other nodes share a line."""
        if isinstance(items[0], AffectedCard) or items[0].effect is Effect.BREAKS or len(items) == 1:
            return first(items, limit, lambda item: Entry(_named(item)), wording.more)
        # The names that dbt gives to tests are long.
        limit = min(limit, self._limit // 5 + 1 if items[0].kind == "test" else self._limit)
        names = some((item.name for item in items), limit)
        return [Entry([Span(plural(wording.noun(items[0])), "faint"), Span(names)])]

    def _fix(self, cause: Cause) -> list[Entry]:
        """The fix, the first time that an edit calls for it."""
        key = (None if cause.change is None else self._edit_of[cause.change], cause.fix)
        if not cause.fix or key in self._fixes_given:
            return []
        self._fixes_given.add(key)
        return [Entry([Span("Fix:", "strong"), Span(cause.fix)])]

    def exposures(self) -> Section:
        owners = grouped(self._report.exposures, owner)
        owners.sort(key=lambda owned: (-owned[0].effect.rank, not owner(owned[0])))
        share = 2 * min(self._share(owners), self._limit)
        entries = first(owners, self._limit, lambda owned: self._owned(owned, share), self._other_owners)
        nobody_is_known = len(owners) == 1 and not owner(owners[0][0])
        return Section("Whom to tell", entries[0].children if nobody_is_known else entries)

    def _owned(self, exposures: Sequence[AffectedExposure], limit: int) -> Entry:
        name = owner(exposures[0])
        heading = Span(name, "strong") if name else Span("No owner is known", "faint")
        return Entry([heading], first(exposures, limit, self._exposure, wording.more))

    def _other_owners(self, groups: Sequence[Sequence[AffectedExposure]]) -> str:
        owners = (owner(group[0]) or "no known owner" for group in groups)
        return f"{_more_in_groups(groups)}, of {some(owners, self._limit)}"

    def _exposure(self, exposure: AffectedExposure) -> Entry:
        effect = Span(f"{exposure.effect}:", "breaks" if exposure.effect is Effect.BREAKS else "changes")
        cards = some(self._through(exposure), wording.NAMES_IN_A_LINE)
        return Entry([effect, *_named(exposure)], aside=f"through {cards}" if cards else exposure.cause.message)

    def _through(self, exposure: AffectedExposure) -> list[str]:
        """The cards that account for its effect. A dashboard can also break by itself, through a filter."""
        cards = (self._cards[id] for id in exposure.via_cards if id in self._cards)
        return [card.name for card in cards if card.effect is exposure.effect]


def _more_in_groups(groups: Sequence[Sequence[Affected]]) -> str:
    return wording.more(chain(*groups))


def _nearest_first(items: Sequence[Affected]) -> int:
    return min(len(item.cause.path) for item in items)


def _most_cards_first(items: Sequence[Affected]) -> int:
    return -sum(isinstance(item, AffectedCard) for item in items)


def _named(item: Affected) -> list[Span]:
    spans = [Span(wording.kind(item), "faint")]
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
