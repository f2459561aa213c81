"""What `measure` found, the largest moves first. Totals appear only if they were asked for, and so are stored."""

from collections.abc import Sequence

from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import count, some
from dbt_reach.report import naming, wording
from dbt_reach.report.entries import Entry, Section, Span, first
from dbt_reach.report.wording import Fate
from dbt_reach.result.measured import ColumnMove, Measured, Outcome, by_size
from dbt_reach.result.reading import affected
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, AffectedNode, Report


def tells_of(item: Affected) -> bool:
    """Whether it is listed here, and not under its cause."""
    is_measured = item.measured is not None and item.measured.outcome is not Outcome.NOT_MEASURED
    return is_measured and item.effect is Effect.CHANGES and not item.stale_behind


def moved(report: Report) -> list[Affected]:
    """The cards and dbt nodes that did not come out the same: what fails, then cards, each by the size of its move."""
    items: list[Affected] = [item for item in (*report.cards, *report.nodes) if tells_of(item)]
    items = [item for item in items if wording.fate(item) is not Fate.SAME]
    items.sort(key=lambda item: by_size(item.measured))
    return sorted(items, key=lambda item: (wording.fate(item) is not Fate.BREAKS, isinstance(item, AffectedNode)))


def section(report: Report, limit: int) -> Section:
    names = naming.Naming(report)
    items = [item for item in affected(report) if tells_of(item)]
    same = wording.having(items, Fate.SAME)
    containers = [item for item in items if isinstance(item, AffectedExposure) and wording.fate(item) is not Fate.SAME]
    moving = {
        (card.snapshot, card.id) for card in report.cards if card.measured and card.measured.outcome is Outcome.DIFFERS
    }
    differing = moved(report)
    cards = [item for item in differing if not isinstance(item, AffectedNode) or wording.fate(item) is Fate.BREAKS]
    nodes = differing[len(cards) :]

    def container(item: AffectedExposure) -> Entry:
        own = sum((item.snapshot, id) in moving for id in set(item.via_cards))
        told = f"{count(own, 'card')} {'differs' if own == 1 else 'differ'}" if own else figure(item)
        return Entry(names.spans(item), figure=told)

    entries = first(cards, 2 * limit, _entry, wording.more)
    if same:
        entries.append(_same(same, limit))
    entries += first(containers, limit, container, wording.more)
    entries += first(nodes, limit, _entry, wording.more)
    return Section("Measured on today's data", entries, wording.tally(items), "start")


def _entry(item: Affected) -> Entry:
    assert item.measured
    spans = [naming.name(item)]
    if not isinstance(item, AffectedCard):
        spans.insert(0, Span(wording.kind(item), "faint"))
    elif item.use.personal:
        spans.append(Span("(personal)", "faint"))
    return Entry(spans, figure=figure(item), move=signed_move(item.measured))


def _same(items: Sequence[Affected], limit: int) -> Entry:
    sentence = f"{wording.tally(items)} {wording.verb(Fate.SAME, len(items))}"
    if len(items) > limit:
        return Entry([Span(sentence)])
    return Entry([Span(f"{sentence}:")], [Entry([naming.name(item)]) for item in items], "inline")


def figure(item: Affected) -> str | None:
    """As in "12 of 24 rows differ; revenue -8.1%"."""
    measured = item.measured
    if measured is None:
        return None
    parts = _differences(measured) if measured.outcome is Outcome.DIFFERS else [_outcome(measured)]
    if measured.outcome is Outcome.DIFFERS and "test" in item.kind and measured.rows_before is not None:
        parts = [f"failing rows: {measured.rows_before:,} -> {measured.rows_after:,}"]
    text = "; ".join(filter(None, [*parts, measured.reason])) or "differs"
    return f"{text} (after a full refresh)" if measured.full_refresh else text


def _outcome(measured: Measured) -> str:
    if measured.outcome is Outcome.FAILS and measured.rows_before is not None and measured.rows_after is not None:
        return f"will fail: {count(measured.rows_before, 'row')} -> {measured.rows_after:,}"
    return {
        Outcome.FAILS: "will fail",
        Outcome.SAME: "the same on today's data",
        Outcome.EMPTY: "returns no rows on either side, which shows nothing",
        Outcome.NOT_MEASURED: "not measured",
    }[measured.outcome]


def _differences(measured: Measured) -> list[str]:
    before, after, differing = measured.rows_before, measured.rows_after, measured.rows_differing
    parts = []
    if before is not None and after is not None and before != after:
        move = measured.rows_move
        parts.append(f"rows {percent(move)}" if move else f"0 rows -> {after:,}")
    elif before == differing == 1:
        parts.append("its one row differs")
    elif before and differing:
        parts.append(f"{differing:,} of {count(before, 'row')} {'differs' if differing == 1 else 'differ'}")
    totals = [column for column in measured.columns if column.move or column.from_zero]
    parts += [f"{column.name} {total(column)}" for column in totals[: wording.NAMES_IN_A_LINE]]
    named = {column.name for column in totals[: wording.NAMES_IN_A_LINE]}
    if others := [column.name for column in measured.columns if column.name not in named]:
        parts.append(f"{'also ' if named else ''}in {some(others, wording.NAMES_IN_A_LINE)}")
    return parts


def total(column: ColumnMove) -> str:
    move = "differs"
    if column.from_zero:
        move = "from zero"
    elif column.move:
        move = percent(column.move)
    if column.total_after is None:
        return move
    return f"{move} ({_number(column.total_before or 0)} -> {_number(column.total_after)})"


def percent(move: float) -> str:
    if abs(move) < 0.0005:
        return f"{'up' if move > 0 else 'down'} under 0.1%"
    return f"{move * 100:+,.1f}%"


def _number(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1 else f"{value:.3g}"


def signed_move(measured: Measured) -> float | None:
    """The largest relative move, of the row count or of a total."""
    moves = [move for move in (measured.rows_move, *(column.move for column in measured.columns)) if move]
    return max(moves, key=abs, default=None) if measured.outcome is Outcome.DIFFERS else None
