"""The links on a pull request's page: production's lineage, and the part of it along which the change travels."""

from collections.abc import Collection, Mapping

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Input
from dbt_reach.core.progress import progress
from dbt_reach.explore.lineage.links import VALUE_LABELS, Label, Link, LinkIndex, table_links
from dbt_reach.explore.lineage.walk import walk
from dbt_reach.report.page_data import Box
from dbt_reach.result.report import Affected, ChangeKind, Report

_MOST_FOLLOWED_WHOLE = 1000
"""Up to this many items, all the project's SQL is read for the page. That takes about a second more."""


def followed_by_column(ids: Collection[str], involved: Collection[str], before: LinkIndex) -> set[str]:
    """Everything in a small project. In a large one, what the report lists and all that lies downstream of it."""
    if len(ids) <= _MOST_FOLLOWED_WHOLE:
        return set(ids)
    found, waiting = set(involved), list(involved)
    while waiting:
        readers = set(before.items.children.get(waiting.pop(), ())) - found
        found |= readers
        waiting += readers
    return found


def production_links(ids: Collection[str], by_column: Collection[str], before: LinkIndex) -> set[Link]:
    found: set[Link] = set()
    for id in progress(ids, len(ids), "Reading SQL"):
        if id in before.items.listed:
            found.update(before.into(id) if id in by_column else table_links(id, set(before.items.parents(id)) - {id}))
    return found


def new_links(report: Report, before: LinkIndex, after: LinkIndex) -> set[Link]:
    """Into the models and columns that production does not have."""
    added = {(change.unique_id, change.column) for change in report.changes if change.kind is ChangeKind.ADDED}
    return {
        link
        for id in {id for id, _ in added if id in after.items.listed}
        for link in after.into(id)
        if link.target in added or id not in before.items.listed
    }


def travelled(
    report: Report, boxes: Mapping[str, Box], affected: Mapping[str, Affected], before: LinkIndex, after: LinkIndex
) -> set[Link]:
    """The links along which the change reaches each item."""
    changed = {change.unique_id for change in report.changes}
    # The head has no catalog, so reading one of its models means binding all their ancestors.
    grown = {change.unique_id for change in report.changes if change.kind is ChangeKind.ADDED}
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
        sides = [before, after] if id in grown else [before]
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


def origins(report: Report, before: LinkIndex) -> set[Link]:
    """Where the values of the edited columns came from."""
    edited = [(c.unique_id, c.column) for c in report.changes if c.column and not c.follows]
    return walk(before, edited, upstream=True, labels=VALUE_LABELS).links
