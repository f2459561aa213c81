"""What the pull request did, the most harmful edit first."""

from collections.abc import Sequence

from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import count
from dbt_reach.report import wording
from dbt_reach.report.entries import Entry, Section, Span, first, grouped
from dbt_reach.result.reading import affected, first_edits, second_halves_of_renames
from dbt_reach.result.report import Change, ChangeKind, Report

NOT_REALLY_EDITED = "Not edited itself: a var, or a value read while compiling, differs."

_KINDS = list(ChangeKind)
_PLURAL_VERBS = {"was": "were", "is": "are", "has": "have"}


def edits(report: Report) -> list[Change]:
    """What breaks something leads, then what someone really edited, then what is behind the most used item."""
    changes = report.changes
    edit_of = first_edits(changes)
    failing: set[int] = set()
    position: dict[int, int] = {}
    for item in affected(report):
        if item.cause.change is not None:
            index = edit_of[item.cause.change]
            position.setdefault(index, len(position))
            if item.effect is Effect.BREAKS:
                failing.add(index)

    def harm(index: int) -> tuple[bool, bool, int, int]:
        change = changes[index]
        return index not in failing, change.uncertain, _KINDS.index(change.kind), position.get(index, len(position))

    repeats = second_halves_of_renames(changes)
    own = [index for index, change in enumerate(changes) if not change.follows and index not in repeats]
    return [changes[index] for index in sorted(own, key=harm)]


def told(change: Change) -> list[Span]:
    return [Span(wording.subject(change), "code", about=change), Span(wording.deed(change)), *_file(change)]


def section(listed: Sequence[Change], limit: int) -> Section:
    """Empty for a single edit, of which the report's first lines tell everything."""
    models = grouped(listed, lambda change: change.unique_id) if len(listed) > 1 else []
    entries = first(models, limit, lambda changes: _model(changes, limit), lambda rest: count(len(rest), "more model"))
    return Section("Edits", entries, f"{count(len(listed), 'edit')} to {count(len(models), 'model')}")


def _model(changes: Sequence[Change], limit: int) -> Entry:
    doubt = [Entry([Span(NOT_REALLY_EDITED, "faint")])] if any(change.uncertain for change in changes) else []
    if len(changes) == 1:
        return Entry(told(changes[0]), doubt)
    alike = grouped(changes, lambda change: (wording.deed(change), change.column is None))
    entries = first(alike, limit, lambda same: _columns(same, limit))
    return Entry([Span(changes[0].model, "code"), *_file(changes[0])], entries + doubt)


def _columns(changes: Sequence[Change], limit: int) -> Entry:
    change, deed = changes[0], wording.deed(changes[0])
    if not change.column:
        return Entry([Span(deed, about=change)])
    if len(changes) == 1:
        return Entry([Span(change.column, "code", about=change), Span(deed)])
    verb, _, rest = deed.partition(" ")
    shared = f" {_PLURAL_VERBS[verb]} {rest}" if verb in _PLURAL_VERBS else f", each of which {deed}"
    names = first(changes, limit, lambda each: Entry([Span(str(each.column), "code", about=each)]))
    return Entry([Span(f"{len(changes):,} columns{shared}:")], names, "inline")


def _file(change: Change) -> list[Span]:
    return [Span(wording.place(change.file, change.line), "path")] if change.file else []
