"""One self-contained page, which makes no network request, to explore an impact report or a lineage."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from importlib.resources import files
from string import Template

import msgspec

from dbt_reach.core.collector import relaxed_collector
from dbt_reach.core.graph import EVERY_COLUMN
from dbt_reach.core.phrases import count, series
from dbt_reach.core.progress import progress
from dbt_reach.dbt.project import Project
from dbt_reach.explore.lineage.links import LinkIndex
from dbt_reach.explore.lineage.trace import Direction, Subgraph, blind_spots, coarse_notes, subgraph
from dbt_reach.report.page_data import Page, box, page
from dbt_reach.report.page_impact import impact_data
from dbt_reach.result.report import Report

_SCRIPTS = ("dagre.min.js.LEGAL.txt", "dagre.min.js", "graph.js", "draw.js", "panels.js")


@relaxed_collector()
def impact_page(report: Report, production: LinkIndex, head: Project) -> str:
    return _render(impact_data(report, production, head))


@relaxed_collector()
def lineage_page(
    links: LinkIndex, node: str | None = None, *, direction: Direction = "both", max_depth: int | None = None
) -> str:
    """The page holds what the walk from `node` reaches, or the whole project."""
    items, project = links.items, links.items.project
    if node is None:
        ids = {id for id, item in items.listed.items() if item.kind != "test"}
        if not ids:
            return _render(page(project.name, "The project is empty.", {}, [], [], []))
        found = _whole_project(links, ids)
    else:
        ids, found = set(), subgraph(links, node, direction, max_depth)
    ids |= {found.root[0], *(end[0] for link in found.links for end in (link.source, link.target))}
    boxes = {id: box(items, items[id]) for id in sorted(ids)}
    kinds = Counter(shown.kind.replace("_", " ") for shown in sorted(boxes.values(), key=lambda shown: -shown.order))
    headline = f"Lineage of {series([count(number, kind) for kind, number in kinds.items()])}."
    notes = (["The walk was cut short by --max-depth."] if found.truncated else []) + found.notes
    return _render(page(project.name, headline, boxes, found.links, [found.root], notes))


def _whole_project(links: LinkIndex, ids: set[str]) -> Subgraph:
    """It opens on the model with the most readers."""
    items = links.items
    found = {link for id in progress(ids, len(ids), "Reading SQL") for link in links.into(id)}
    busiest = max(ids, key=lambda id: (items[id].kind == "model", len(items.children.get(id, ())), id))
    return Subgraph((busiest, EVERY_COLUMN), found, False, coarse_notes(links, ids) + blind_spots(items))


def _render(data: Page) -> str:
    script = "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}",
        # No title can then close the element that holds the data.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")
