"""Marks the page's boxes with what the report says of each: edits, effects, measurements and doubts."""

from collections.abc import Iterable, Mapping
from difflib import unified_diff
from itertools import islice

from dbt_reach.core.graph import ROWS, Effect, Precision
from dbt_reach.core.phrases import count, sentence
from dbt_reach.dbt.project import Project
from dbt_reach.explore.lineage.items import Items
from dbt_reach.report import edit_list, measurements, status, wording
from dbt_reach.report.page_data import Box, Figure, Finding, Packer, ShownChange
from dbt_reach.report.page_ids import id_of, point_of
from dbt_reach.result.reading import first_edits, second_halves_of_renames
from dbt_reach.result.report import Affected, Report

_LONGEST_DIFF = 400


def mark_changes(report: Report, boxes: Mapping[str, Box], base: Project, head: Project) -> None:
    for change in report.changes:
        shown = boxes[change.unique_id]
        if change.column:
            shown.marks[change.column] = change.kind
        if not change.follows and not shown.edited:
            shown.edited = True
            _mark_difference(shown, change.unique_id, base, head)


def shown_changes(report: Report, packer: Packer) -> list[ShownChange]:
    repeats = second_halves_of_renames(report.changes)
    return [
        ShownChange(
            point=packer.point(point_of(report, change)),
            text=wording.deed(change),
            kind="renamed" if index in repeats else change.kind,
            is_edit=not change.follows,
            file=wording.place(change.file, change.line) if change.file and not change.follows else None,
            doubt=edit_list.NOT_REALLY_EDITED if change.uncertain else None,
        )
        for index, change in enumerate(report.changes)
    ]


def _mark_difference(shown: Box, id: str, base: Project, head: Project) -> None:
    """Of the file; or of the compiled SQL, when what changed is a macro that it calls, or a var."""
    old, new = (_source(id, project) for project in (base, head))
    if old == new:
        shown.is_compiled_diff = True
        old, new = ((id in project.nodes and project.nodes[id].sql) or "" for project in (base, head))
    lines = list(islice(unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=2), 2, None))
    rest = len(lines) - _LONGEST_DIFF
    shown.diff = lines[:_LONGEST_DIFF] + ([f"@@ and {rest:,} more lines"] if rest > 0 else [])


def _source(id: str, project: Project) -> str:
    if id in project.nodes:
        return project.nodes[id].template
    macro = (project.manifest.macros or {}).get(id)
    return (macro and macro.macro_sql) or ""


def mark_effects(report: Report, boxes: Mapping[str, Box], affected: Mapping[str, Affected]) -> None:
    edit_of = first_edits(report.changes)

    def edits(nearest: int | None, changes: Iterable[int]) -> list[int]:
        ordered = changes if nearest is None else (nearest, *changes)
        return list(dict.fromkeys(edit_of[index] for index in ordered))

    for position, (id, item) in enumerate(affected.items()):
        shown = boxes[id]
        reaching = sorted({index for route in item.routes for index in route.changes})
        finding = Finding(wording.fate(item), position, _cause(item), item.cause.path, item.cause.fix)
        finding.edits, finding.figures = edits(item.cause.change, reaching), _figures(item)
        for route in item.routes if shown.has_columns else ():
            known = finding.edits_by_column.get(route.column or ROWS, [])
            finding.edits_by_column[route.column or ROWS] = edits(route.cause, [*known, *route.changes])
            if route.column:
                shown.marks.setdefault(route.column, route.effect)
        shown.finding = finding
        if shown.file and item.effect is Effect.BREAKS:
            shown.file = wording.place(shown.file, item.cause.line)


def _cause(item: Affected) -> list[str]:
    sentences = [item.cause.message]
    if item.precision is not Precision.COLUMN and not item.stale_behind:
        sentences.append("Only the tables that it reads are known, so it may be spared.")
    return sentences


def _figures(item: Affected) -> list[Figure]:
    if not item.measured:
        return []
    whole = Figure("", sentence(measurements.figure(item) or ""), measurements.signed_move(item.measured))
    return [whole, *(Figure(column.name, measurements.total(column), column.move) for column in item.measured.columns)]


def mark_remarks(report: Report, boxes: Mapping[str, Box]) -> None:
    for backfill in report.backfills:
        if backfill.unique_id in boxes:
            boxes[backfill.unique_id].remarks.append(f"It {wording.backfill(backfill)}.")
    for card in report.repaired:
        boxes[id_of(report, card)].remarks.append(f"This change repairs it. Today: {card.fault.removesuffix('.')}.")


def mark_unchecked(report: Report, boxes: Mapping[str, Box], items: Items) -> None:
    for id, message in status.unchecked_models(report).items():
        if id in boxes:
            boxes[id].unchecked = message
    for card in report.not_checked:
        boxes[id_of(report, card)].unchecked = f"It {card.reason}."
    for id, record in items.records.items():
        if getattr(record, "precision", None) is Precision.UNRESOLVED and not boxes[id].unchecked:
            boxes[id].unchecked = "The snapshot does not know what it reads."
    for id in items.records:
        if unchecked := sum(bool(boxes[card].unchecked) and not boxes[card].finding for card in items[id].cards):
            boxes[id].unchecked = f"It shows {count(unchecked, 'card')} that could not be checked."
