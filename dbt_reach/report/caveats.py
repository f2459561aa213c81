"""The sections beside the findings: what was not checked, repairs, backfills, retirements and notes."""

from collections.abc import Sequence

from dbt_reach.core.phrases import count, series, some
from dbt_reach.report import wording
from dbt_reach.report.entries import Entry, Section, Span, first, line
from dbt_reach.result.report import Assumption, Backfill, Gap, NotChecked, Repaired, Report
from dbt_reach.result.verdict import Reader, Retirement


def not_checked(report: Report, limit: int) -> Section:
    gaps = sorted(report.gaps, key=lambda gap: not gap.blocks)
    near = [card for card in report.not_checked if card.within_reach]
    far = [card for card in report.not_checked if not card.within_reach]
    near_names = {card.name for card in near}
    entries = first(gaps, limit, lambda gap: _gap(gap, near_names, limit))
    entries += first(near, limit, _unchecked_card, _more_cards)
    if far:
        heading = f"{count(len(far), 'card')} that nothing ties to this change:"
        entries.append(Entry([Span(heading)], first(far, limit // 3 + 1, _unchecked_card, _more_cards)))
    sizes = {"gap": len(gaps), "card": len(report.not_checked)}
    summary = series([count(size, noun) for noun, size in sizes.items() if size])
    return Section("Not checked", entries, summary, "start" if gaps or near else "never")


def _gap(gap: Gap, listed_below: set[str], limit: int) -> Entry:
    said = {word.strip(".,;:()`") for word in gap.message.split()} | listed_below
    names = [_short_name(subject) for subject in gap.subjects if subject not in listed_below]
    names = [name for name in names if name not in said]
    verdict = [Span("Could not check:", "breaks")] if gap.blocks else []
    return Entry([*verdict, Span(gap.message)], [line(some(names, limit))] if names else [])


def _short_name(subject: str) -> str:
    """`model.shop.orders` is `orders`; the name of a table outside dbt stays whole."""
    kind, *rest = subject.split(".", 2)
    is_node = len(rest) == 2 and kind in ("model", "snapshot", "seed", "source", "test", "unit_test", "macro")
    return rest[1] if is_node else subject


def _unchecked_card(card: NotChecked) -> Entry:
    spans = [*_card(card), Span(card.reason)]
    if unnamed := [table for table in card.tables if table not in card.reason]:
        spans.append(Span(f"(tables: {some(unnamed, 2 * wording.NAMES_IN_A_LINE)})", "faint"))
    return Entry(spans)


def _card(card: NotChecked | Repaired) -> list[Span]:
    return [Span("card", "faint"), Span(card.name, "name", card.url, card)]


def _more_cards(cards: Sequence[object]) -> str:
    return count(len(cards), "more card")


def repairs(report: Report, limit: int) -> Section:
    def entry(card: Repaired) -> Entry:
        return Entry([*_card(card), Span(f"runs again. Today: {card.fault.removesuffix('.')}.")])

    entries = first(report.repaired, limit, entry, _more_cards)
    return Section("What it repairs", entries, count(len(report.repaired), "broken card"), "whole")


def backfills(report: Report, limit: int) -> Section:
    def entry(backfill: Backfill) -> Entry:
        return Entry([Span(backfill.name, "code"), Span(wording.backfill(backfill))])

    listed = sorted(report.backfills, key=lambda backfill: not backfill.fails)
    return Section("Backfills", first(listed, limit, entry), count(len(listed), "model"))


def retirements(report: Report, limit: int) -> Section:
    def reader(found: Reader) -> Entry:
        return Entry([Span(found.kind.replace("_", " "), "faint"), Span(found.name, "name", found.url)])

    def entry(model: Retirement) -> Entry:
        readers = "and these still read it:" if model.readers else "and nothing known reads it."
        spans = [Span(model.name, "code"), Span(f"is deprecated from {model.date}, {readers}")]
        return Entry(spans, first(model.readers, 2 * limit, reader))

    entries = first(report.retirements, limit, entry)
    return Section("Retiring", entries, count(len(report.retirements), "model"), "start")


def notes(report: Report, limit: int) -> Section:
    texts = [*map(_assumption, report.relies_on), *report.notes]
    return Section("Notes", first(texts, limit, line), count(len(texts), "note"), "never" if report.cards else "whole")


def _assumption(assumed: Assumption) -> str:
    key = series(assumed.columns)
    return f"The join to {assumed.model} keeps the rows, as the test {assumed.test} holds it unique on {key}."
