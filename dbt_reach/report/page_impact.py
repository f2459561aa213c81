"""An impact report as the page's data: the links along which the change travels, and where its columns come from."""

from collections.abc import Mapping
from difflib import unified_diff
from itertools import islice

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Input, Precision
from dbt_reach.core.progress import progress
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.explore.lineage.items import Item, Items, dashboard_id, exposure_id
from dbt_reach.explore.lineage.links import VALUE_LABELS, Label, Link, LinkIndex, table_links
from dbt_reach.explore.lineage.walk import walk
from dbt_reach.report import wording
from dbt_reach.report.page_data import Box, Page, box, page
from dbt_reach.result.owners import owner
from dbt_reach.result.reading import card_key, first_edits, is_discovered, second_halves_of_renames
from dbt_reach.result.report import Affected, AffectedExposure, ChangeKind, Report

_LONGEST_DIFF = 400


def impact_data(report: Report, before: LinkIndex, head: Project) -> Page:
    base, after = before.items.project, LinkIndex(Items(Schemas(head)))
    affected = _affected_by_id(report)
    boxes = {id: box(side.items, item) for side in (before, after) for id, item in side.items.listed.items()}
    boxes = {id: shown for id, shown in boxes.items() if shown.kind != "test" or id in affected}
    for exposure in report.exposures:
        if exposure.source == "declared":
            id = exposure_id(exposure.name)
            boxes[id] = box(after.items, Item(id, id, "exposure", exposure.name, exposure.url))
    for change in report.changes:
        boxes.setdefault(change.unique_id, box(after.items, after.items[change.unique_id]))
    for id in affected:
        boxes.setdefault(id, box(before.items, before.items[id]))
    _mark_changes(report, boxes, base, head)
    _mark_effects(report, boxes, affected)
    links = _travelled(report, boxes, affected, before, after) | _origins(report, before)
    for id in sorted({link.source[0] for link in links} - boxes.keys()):
        boxes[id] = box(before.items, before.items[id])

    edits = sorted((change for change in report.changes if not change.follows), key=lambda change: not change.breaking)
    roots = [(change.unique_id, change.column or EVERY_COLUMN) for change in edits]
    notes = [*report.notes]
    data = page(report.project, wording.headline(report), boxes, links, roots, notes)
    data.verdict, data.gaps = report.verdict, [gap.message for gap in report.gaps]
    return data


def _affected_by_id(report: Report) -> dict[str, Affected]:
    found: dict[str, Affected] = {node.unique_id: node for node in report.nodes}
    found |= {card_key(report, card): card for card in report.cards}
    for exposure in report.exposures:
        id = dashboard_id(exposure.source, exposure.id) if is_discovered(exposure) else exposure_id(exposure.name)
        found[id] = exposure
    return found


def _mark_changes(report: Report, boxes: Mapping[str, Box], base: Project, head: Project) -> None:
    repeats = second_halves_of_renames(report.changes)
    for index, change in enumerate(report.changes):
        shown = boxes[change.unique_id]
        if index not in repeats:
            shown.changes.append(f"{wording.subject(change)} {change.detail}")
        if change.column:
            shown.marks[change.column] = change.kind
        if not change.follows and not shown.edited:
            shown.edited, shown.diff = True, _difference(change.unique_id, base, head)


def _mark_effects(report: Report, boxes: Mapping[str, Box], affected: Mapping[str, Affected]) -> None:
    index = {id: position for position, id in enumerate(boxes)}
    edits = first_edits(report.changes)
    for id, item in affected.items():
        shown = boxes[id]
        shown.effect, shown.path, shown.fix = item.effect, item.cause.path, item.cause.fix
        shown.cause = [item.cause.message]
        if item.precision is not Precision.COLUMN:
            shown.cause.append("Only the tables that it reads are known, so it may be spared.")
        if shown.has_columns:
            shown.marks = {route.column: route.effect for route in item.routes if route.column} | shown.marks
        if isinstance(item, AffectedExposure):
            shown.owner = owner(item)
        if item.cause.change is not None:
            shown.origin = index[report.changes[edits[item.cause.change]].unique_id]


def _difference(id: str, base: Project, head: Project) -> list[str]:
    """Of the file; or of the compiled SQL, when what changed is a macro or a var."""
    nodes = [project.nodes.get(id) for project in (base, head)]
    texts = [node.template if node else "" for node in nodes]
    if texts[0] == texts[1]:
        texts = [(node and node.sql) or "" for node in nodes]
    lines = list(islice(unified_diff(texts[0].splitlines(), texts[1].splitlines(), lineterm="", n=2), 2, None))
    rest = len(lines) - _LONGEST_DIFF
    return lines[:_LONGEST_DIFF] + ([f"@@ and {rest:,} more lines"] if rest > 0 else [])


def _travelled(
    report: Report, boxes: Mapping[str, Box], affected: Mapping[str, Affected], before: LinkIndex, after: LinkIndex
) -> set[Link]:
    changed = {change.unique_id for change in report.changes}
    gone = {change.unique_id for change in report.changes if not change.column and change.kind is ChangeKind.REMOVED}
    other_rows = {id for id, item in affected.items() if any(route.column is None for route in item.routes)}
    involved = changed | affected.keys()
    by_title = {boxes[id].title: id for id in sorted(involved)}

    def is_hit(point: Input) -> bool:
        id, column = point
        if id not in involved or column == ROWS:
            return id in other_rows or id in gone
        return column == EVERY_COLUMN or not boxes[id].has_columns or column in boxes[id].marks

    found: set[Link] = set()
    for id in progress(sorted(involved), len(involved), "Drawing"):
        sides = [before, after] if id in changed else [before]
        links = [link for side in sides if id in side.items.listed for link in side.into(id)]
        kept = [link for link in links if is_hit(link.source)]
        if not kept and id in affected and not boxes[id].edited:
            # No column explains it (an added one broke a union), or it is declared and only its cause names a parent.
            parents = involved.intersection(link.source[0] for link in links)
            kept = list(table_links(id, parents or _last_on_path(id, affected[id], by_title)))
        for source, target, label in kept:
            # A join key is linked to the rows, though what it changes may be some of the columns.
            found.add(Link(source, (id, EVERY_COLUMN) if target[1] == ROWS else target, label))
    return {link._replace(label=Label.FILTER) if link.label is Label.MENTIONS else link for link in found}


def _last_on_path(id: str, item: Affected, by_title: Mapping[str, str]) -> list[str]:
    """The nearest other box that its cause names, if any. A step of the path is `model` or `model.column`."""
    titles = (title for step in reversed(item.cause.path) for title in (step, step.rpartition(".")[0]))
    return [by_title[title] for title in titles if by_title.get(title, id) != id][:1]


def _origins(report: Report, before: LinkIndex) -> set[Link]:
    """Where the values of the edited columns came from."""
    edited = [(c.unique_id, c.column) for c in report.changes if c.column and not c.follows]
    return walk(before, edited, upstream=True, labels=VALUE_LABELS).links
