"""The lines below the headline: what was done, what is at stake, what to do, and why the verdict is what it is."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dbt_reach.core.phrases import count, plural, sentence, series, some
from dbt_reach.report import edit_list, measurements, status, wording
from dbt_reach.report.entries import Entry, Span, line
from dbt_reach.report.wording import Fate
from dbt_reach.result.owners import owner
from dbt_reach.result.reading import affected
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, ChangeKind, Report
from dbt_reach.result.verdict import Verdict

_MENTIONS = 6
_LONGEST_NAME = 80
_STAKES = {Fate.BREAKS: "will fail", Fate.CHANGES: "may show other data", Fate.STALE: "will not be refreshed"}
_FAN_OUT = "Check that the join matches at most one row: if it matches more, sums and counts grow."
_MEASURE = "Check that this is meant: `dbt-reach measure` shows how far the numbers move."


def lead(report: Report) -> list[Entry]:
    """At most five lines, the last of them rare."""
    labelled = {
        "Edit:": _edit(report),
        "At stake:": _sentences(_stakes(report)),
        "To do:": _to_do(report),
        "Why:": _sentences(_why(report)),
        "The gate is edited:": _sentences(report.gate_files),
    }
    return [Entry([Span(label, "strong"), *spans]) for label, spans in labelled.items() if spans]


def basis(report: Report) -> list[Entry]:
    """At most two lines."""
    return [line(text) for text in (status.counts(report), status.snapshots(report)) if text]


def main_fix(report: Report) -> str | None:
    """The fix that mends the most."""
    fixes = Counter(item.cause.fix for item in wording.having(affected(report), Fate.BREAKS) if item.cause.fix)
    return fixes.most_common(1)[0][0] if fixes else None


def _sentences(sentences: Sequence[str]) -> list[Span]:
    return [Span(" ".join(sentences))] if sentences else []


def _edit(report: Report) -> list[Span]:
    edits = edit_list.edits(report)
    if not edits:
        return []
    spans = edit_list.told(edits[0])
    if edits[0].uncertain:
        spans.append(Span(f"({edit_list.NOT_REALLY_EDITED})", "faint"))
    if len(edits) > 1:
        spans.append(Span(f"(and {count(len(edits) - 1, 'more edit')})", "faint"))
    return spans


def _stakes(report: Report) -> list[str]:
    items = affected(report)
    moved = [item for item in measurements.moved(report) if isinstance(item, AffectedCard)]
    clauses = []
    for fate, outcome in _STAKES.items():
        found = wording.having(items, fate)
        if fate is Fate.CHANGES and moved:
            clauses.append(f"{moved[0].name} moves most ({measurements.figure(moved[0])})")
        elif names := _foremost(found, with_nodes=fate is Fate.BREAKS):
            clauses.append(f"{names} {outcome}")
    return [f"{'; '.join(clauses)}."] if clauses else []


def _foremost(items: Sequence[Affected], with_nodes: bool) -> str | None:
    """The first dashboards and exposures; failing those the cards, and failing those the dbt nodes."""
    containers: list[Affected] = [item for item in items if isinstance(item, AffectedExposure)]
    chosen = containers or [item for item in items if isinstance(item, AffectedCard)]
    if not chosen and with_nodes:
        chosen = sorted(items, key=wording.is_minor)
    if not chosen:
        return None
    named, rest = chosen[:2], chosen[2:]
    parts = [wording.clip(item.name, _LONGEST_NAME) for item in named]
    kinds = [wording.kind(item) for item in named]
    if kinds == ["dashboard", "dashboard"] or kinds == ["card", "card"]:
        parts[0] = f"{plural(kinds[0])} {parts[0]}"
    else:
        parts = [f"{kind} {part}" for kind, part in zip(kinds, parts, strict=True)]
    return series([*parts, f"{len(rest):,} more"] if rest else parts)


def _to_do(report: Report) -> list[Span]:
    steps = list(_steps(report))
    owners = [owner(item) for item in report.exposures if wording.fate(item) is not Fate.SAME]
    if told := list(dict.fromkeys(filter(None, owners))):
        steps.append(f"Tell {some(told, wording.NAMES_IN_A_LINE)}.")
    approval = _approval(report)
    if report.remedies and not approval:
        steps.append('See "How to go on".')
    return _sentences(steps) + approval


def _steps(report: Report) -> Iterator[str]:
    """The one thing that matters most."""
    items = affected(report)
    broken = wording.having(items, Fate.BREAKS)
    blocking = [gap for gap in report.gaps if gap.blocks]
    failing = [backfill for backfill in report.backfills if backfill.fails]
    changing = [item for item in wording.having(items, Fate.CHANGES) if isinstance(item, AffectedExposure)]
    if fix := main_fix(report):
        mended = next(item for item in broken if item.cause.fix == fix)
        if not _only_misses_what_was_removed(report, mended):
            yield _fault(mended)  # "Did you mean total?" says nothing without it
        yield fix
    elif broken:
        yield _fault(next((item for item in broken if not isinstance(item, AffectedExposure)), broken[0]))
    elif blocking:
        yield blocking[0].message
    elif failing:
        yield f"Give {failing[0].name} a full refresh when this is deployed: {failing[0].reason.removesuffix('.')}."
    elif any(change.multiplies_rows for change in report.changes) and wording.having(items, Fate.CHANGES):
        yield _FAN_OUT
    elif changing:
        yield "Check that these moves are meant." if any(item.measured for item in items) else _MEASURE
    elif report.gaps:
        yield f"Look over what was not checked. {report.gaps[0].message}"


def _only_misses_what_was_removed(report: Report, item: Affected) -> bool:
    """Then the line on the edit has already told its cause."""
    change = None if item.cause.change is None else report.changes[item.cause.change]
    return bool(change and change.kind is ChangeKind.REMOVED and item.cause.message.startswith("Reads "))


def _fault(item: Affected) -> str:
    reason = measurements.figure(item) if measurements.tells_of(item) else item.cause.message
    return f"Mend {wording.kind(item)} {item.name}. {sentence(str(reason)).removesuffix('.')}."


def _approval(report: Report) -> list[Span]:
    waiting = [signoff for signoff in report.signoffs if not signoff.approved]
    approvers = list(dict.fromkeys(name for signoff in waiting for name in signoff.approvers))
    if not approvers:
        return []
    spans = [Span("Get an approval from")]
    for name in approvers[:_MENTIONS]:
        spans += [Span(name, "mention"), Span("or" if len(waiting) == 1 else "/")]
    return [*spans, Span(f"{len(approvers) - _MENTIONS:,} more")] if len(approvers) > _MENTIONS else spans[:-1]


def _why(report: Report) -> list[str]:
    reasons = report.reasons
    fates = set(map(wording.fate, affected(report)))
    if not (reasons or report.exposures) and fates == {Fate.CHANGES}:
        reasons = ["nothing breaks, and no known dashboard or exposure changes"]
    sentences = [f"{'; '.join(reasons)}."] if reasons else []
    if report.failed != (report.verdict is Verdict.BLOCK):
        sentences.append(f"The gate {'fails' if report.failed else 'passes'}, as --fail-on is {report.fail_on}.")
    return sentences
