"""An impact report as the page's data."""

import sys
from collections.abc import Iterable, Mapping

from dbt_reach.core.escape import web_address
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.explore.lineage.items import Item, Items
from dbt_reach.explore.lineage.links import LinkIndex
from dbt_reach.report import edit_list, opening, page_findings, page_links, wording
from dbt_reach.report.entries import Entry
from dbt_reach.report.outline import sections
from dbt_reach.report.page_data import Box, Figure, Packer, Page, ShownEntry, ShownReport, ShownSpan, box
from dbt_reach.report.page_ids import id_of, point_of
from dbt_reach.result.reading import affected
from dbt_reach.result.report import Affected, NotChecked, Repaired, Report

_FAR_AWAY = "it lies outside this change's reach in a large project. `dbt-reach lineage --format html` has its columns"


def impact_data(report: Report, before: LinkIndex, head: Project) -> Page:
    after = LinkIndex(Items(Schemas(head)))
    reached = {id_of(report, item): item for item in affected(report)}
    boxes = _boxes(report, reached, before.items, after.items)
    page_findings.mark_changes(report, boxes, before.items.project, head)
    page_findings.mark_effects(report, boxes, reached)
    page_findings.mark_remarks(report, boxes)
    page_findings.mark_unchecked(report, boxes, before.items)

    origins = page_links.origins(report, before)
    travelled = page_links.travelled(report, boxes, reached, before, after) | origins
    involved = {*reached, *(change.unique_id for change in report.changes)}
    by_column = page_links.followed_by_column(boxes, involved, before) | {link.target[0] for link in origins}
    links = page_links.production_links(boxes, by_column, before) | page_links.new_links(report, before, after)
    for id in sorted({link.source[0] for link in links | travelled} - boxes.keys()):
        boxes[id] = box(before.items, before.items[id])  # a table outside dbt

    packer = Packer(boxes)
    packed_links, packed_travelled = packer.links(links), packer.links(travelled)
    for id, shown in boxes.items():
        items = before.items if id in before.items.listed else after.items
        shown.columns = packer.names([*_columns(items, id, id in by_column), *shown.marks] if shown.has_columns else [])
        shown.described = packer.descriptions(head if id in head.nodes else before.items.project, id)
        shown.links, shown.travelled = packed_links.get(id, []), packed_travelled.get(id, [])
        shown.coarse = before.coarse.get(id) if id in by_column or not shown.links else _FAR_AWAY
    return Page(
        project=report.project,
        headline=wording.headline(report),
        items=list(boxes.values()),
        roots=[packer.point(point_of(report, change)) for change in edit_list.edits(report)],
        notes=[],
        left_out="Tests that the change does not reach are not on this page.",
        report=_report(report, packer),
        words=packer.words,
    )


def _boxes(report: Report, reached: Mapping[str, Affected], before: Items, after: Items) -> dict[str, Box]:
    """The head describes what both sides have, since a dbt snapshot keeps no descriptions."""
    named = {*reached, *(change.unique_id for change in report.changes)}
    sides = {id: side for side in (before, after) for id in side.listed}
    boxes = {id: box(side, side[id]) for id, side in sides.items() if side[id].kind != "test" or id in named}
    # What lineage does not know, such as a macro or a unit test, has only what the report says of it.
    subjects: list[Affected | NotChecked | Repaired] = [*reached.values(), *report.not_checked, *report.repaired]
    for subject in subjects:
        if (id := id_of(report, subject)) not in boxes:
            boxes[id] = box(after, Item(id, id, subject.kind, subject.name, getattr(subject, "url", None)))
            boxes[id].file = getattr(subject, "file", None)
    for change in report.changes:
        if (id := change.unique_id) not in boxes:
            boxes[id] = box(after, Item(id, id, id.partition(".")[0], change.model))
            boxes[id].file = change.file
    return boxes


def _columns(items: Items, id: str, is_bound: bool) -> Iterable[str]:
    if is_bound or id not in items.project.relations:
        return items.columns(id)
    return items.schemas.listed_types(id) or items.project.nodes[id].documented_columns


def _report(report: Report, packer: Packer) -> ShownReport:
    def shown(entry: Entry) -> ShownEntry:
        spans = [
            ShownSpan(text, style, web_address(url), packer.point(point_of(report, about)) if about else None)
            for text, style, url, about in entry.spans
        ]
        figure = Figure("", entry.figure, entry.move) if entry.figure else None
        return ShownEntry(spans, list(map(shown, entry.children)), entry.layout == "inline", list(entry.paste), figure)

    return ShownReport(
        verdict=report.verdict,
        lead=list(map(shown, opening.lead(report))),
        basis=list(map(shown, opening.basis(report))),
        sections=[(part.title, part.summary, list(map(shown, part.entries))) for part in sections(report, sys.maxsize)],
        changes=page_findings.shown_changes(report, packer),
    )
