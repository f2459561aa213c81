"""A lineage as the page's data: one walk, or the whole project."""

from collections import Counter

from dbt_reach.core.graph import EVERY_COLUMN
from dbt_reach.core.phrases import count, series
from dbt_reach.core.progress import progress
from dbt_reach.explore.lineage.answer import Direction, Subgraph, blind_spots, coarse_notes, subgraph
from dbt_reach.explore.lineage.links import LinkIndex
from dbt_reach.report.page_data import Packer, Page, box

_NO_TESTS = "Tests are not on this page."


def lineage_data(links: LinkIndex, node: str | None, direction: Direction, max_depth: int | None) -> Page:
    items, project = links.items, links.items.project.name
    if node is None:
        ids = {id for id, item in items.listed.items() if item.kind != "test"}
        if not ids:
            return Page(project=project, headline="It is empty.", items=[], words=[], roots=[], notes=[], left_out="")
        found, left_out = _whole_project(links, ids), _NO_TESTS
    else:
        ids, found = set(), subgraph(links, node, direction, max_depth)
        left_out = f"This page holds only the lineage of {node}."
    ids |= {found.root[0], *(end[0] for link in found.links for end in (link.source, link.target))}
    boxes = {id: box(items, items[id]) for id in sorted(ids)}
    packer = Packer(boxes)
    packed = packer.links(found.links)
    for id, shown in boxes.items():
        shown.columns, shown.links = packer.names(items.columns(id)), packed.get(id, [])
        shown.described, shown.coarse = packer.descriptions(items.project, id), links.coarse.get(id)
    kinds = Counter(shown.kind.replace("_", " ") for shown in sorted(boxes.values(), key=lambda shown: -shown.order))
    return Page(
        project=project,
        headline=f"Lineage of {series([count(number, kind) for kind, number in kinds.items()])}.",
        items=list(boxes.values()),
        words=packer.words,
        roots=[packer.point(found.root)],
        notes=(["The walk was cut short by --max-depth."] if found.truncated else []) + found.notes,
        left_out=left_out,
        is_partial=node is not None,
    )


def _whole_project(links: LinkIndex, ids: set[str]) -> Subgraph:
    """It opens on the model with the most readers."""
    items = links.items
    found = {link for id in progress(ids, len(ids), "Reading SQL") for link in links.into(id)}
    busiest = max(ids, key=lambda id: (items[id].kind == "model", len(items.children.get(id, ())), id))
    return Subgraph((busiest, EVERY_COLUMN), found, False, coarse_notes(links, ids) + blind_spots(items))
