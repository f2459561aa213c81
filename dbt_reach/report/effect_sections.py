"""The sections that say what breaks, changes or goes stale. Dashboards and cards lead, and each is listed once."""

from collections.abc import Sequence
from itertools import chain

from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import plural, some
from dbt_reach.report import measurements, naming, wording
from dbt_reach.report.entries import Entry, Section, Span, first, grouped
from dbt_reach.report.wording import Fate
from dbt_reach.result.reading import affected, first_edits
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, AffectedNode, Cause, Report

_LISTS_IN_A_SECTION = 3


class Findings:
    def __init__(self, report: Report, limit: int, fix_given: str | None) -> None:
        self._report = report
        self._limit = limit
        self._naming = naming.Naming(report)
        self._edit_of = first_edits(report.changes)
        self._fix_given = fix_given
        self._fixes_listed: set[tuple[int | None, str | None]] = set()
        self._items = [item for item in affected(report) if not measurements.tells_of(item)]

    def breaks(self) -> Section:
        return self._by_cause("What breaks", wording.having(self._items, Fate.BREAKS))

    def changes(self) -> Section:
        items = [item for item in wording.having(self._items, Fate.CHANGES) if not self._is_only_edited(item)]
        return self._by_cause("What changes", items)

    def stale(self) -> Section:
        """One sentence for all of them, since mending the failing model is all that they need."""
        items = wording.having(self._items, Fate.STALE)
        if not items:
            return Section("What goes stale", [])
        failing = list(dict.fromkeys(str(item.stale_behind) for item in items))
        fail = "fails" if len(failing) == 1 else "fail"
        sentence = f"While {some(failing, wording.NAMES_IN_A_LINE)} {fail}, these are not refreshed:"
        lists = [self._in_a_line(alike, self._limit) for alike in grouped(items, wording.noun)]
        return Section("What goes stale", [Entry([Span(sentence)], lists)], wording.tally(items))

    def _is_only_edited(self, item: Affected) -> bool:
        """The list of edits already says all that there is to say of it."""
        if not isinstance(item, AffectedNode) or item.cause.change is None or item.measured:
            return False
        change = self._report.changes[item.cause.change]
        return change.unique_id == item.unique_id and not change.follows

    def _by_cause(self, title: str, items: Sequence[Affected]) -> Section:
        # The report has the most used first, so the causes of dashboards and cards keep their order.
        causes = grouped(items, lambda item: (item.cause.message, item.cause.fix))
        causes.sort(key=lambda alike: len(alike[0].cause.path) if isinstance(alike[0], AffectedNode) else -1)
        # The fewer the causes, the more each may list.
        share = _LISTS_IN_A_SECTION * self._limit
        if len(items) > share:
            share //= min(len(causes), self._limit)
        entries = first(causes, self._limit, lambda alike: self._cause(alike, share), _more_in_groups)
        return Section(title, entries, wording.tally(items), "start")

    def _cause(self, items: Sequence[Affected], limit: int) -> Entry:
        entries = self._fix(items[0].cause)
        rows = _with_cards_under_dashboards(items)
        cards_each = max(limit // max(len(rows), 1), self._limit // 3)
        entries += first(rows, limit, lambda row: self._with_its_cards(row, cards_each), _more_in_groups)
        nodes = [item for item in items if isinstance(item, AffectedNode)]
        for alike in grouped(nodes, wording.noun):
            if alike[0].effect is Effect.BREAKS or len(alike) == 1:  # each has a file to open
                entries += first(alike, limit, lambda node: Entry(self._naming.spans(node)), wording.more)
            else:
                entries.append(self._in_a_line(alike, limit))
        return Entry([Span(items[0].cause.message)], entries)

    def _with_its_cards(self, items: Sequence[Affected], limit: int) -> Entry:
        cards = first(items[1:], limit, lambda card: Entry(self._naming.spans(card, items[0])), wording.more)
        return Entry(self._naming.spans(items[0]), cards, "compact")

    def _in_a_line(self, items: Sequence[Affected], limit: int) -> Entry:
        # The names that dbt gives to tests are long.
        limit = min(limit, self._limit // 5 + 1 if items[0].kind == "test" else self._limit)
        noun = wording.noun(items[0])
        names = first(items, limit, lambda item: Entry([naming.name(item)]))
        return Entry([Span(noun if len(items) == 1 else plural(noun), "faint")], names, "inline")

    def _fix(self, cause: Cause) -> list[Entry]:
        """The fix, the first time that an edit calls for it."""
        key = (None if cause.change is None else self._edit_of[cause.change], cause.fix)
        if not cause.fix or cause.fix == self._fix_given or key in self._fixes_listed:
            return []
        self._fixes_listed.add(key)
        return [Entry([Span("Fix:", "strong"), Span(cause.fix)])]


def _with_cards_under_dashboards(items: Sequence[Affected]) -> list[list[Affected]]:
    """Each dashboard followed by those of its cards that no earlier one has; then each card that is left, alone."""
    cards = {(item.snapshot, item.id): item for item in items if isinstance(item, AffectedCard)}
    position = {key: index for index, key in enumerate(cards)}
    rows: list[list[Affected]] = []
    for item in items:
        if isinstance(item, AffectedExposure):
            own = cards.keys() & {(item.snapshot or 0, id) for id in item.via_cards}
            rows.append([item, *map(cards.pop, sorted(own, key=position.__getitem__))])
    return rows + [[card] for card in cards.values()]


def _more_in_groups(groups: Sequence[Sequence[Affected]]) -> str:
    return wording.more(chain(*groups))
