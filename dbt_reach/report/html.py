"""One self-contained page, which makes no network request, to explore an impact report or a lineage."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template

import msgspec

from dbt_reach.core.collector import relaxed_collector
from dbt_reach.dbt.project import Project
from dbt_reach.explore.lineage.answer import Direction
from dbt_reach.explore.lineage.links import LinkIndex
from dbt_reach.report.page_data import Page
from dbt_reach.report.page_impact import impact_data
from dbt_reach.report.page_lineage import lineage_data
from dbt_reach.result.report import Report

_SCRIPTS = (
    "dagre.min.js.LEGAL.txt",
    "dagre.min.js",
    "data.js",
    "walk.js",
    "parts.js",
    "boxes.js",
    "neighbourhood.js",
    "lanes.js",
    "overview.js",
    "details.js",
    "main.js",
)


@relaxed_collector()
def impact_page(report: Report, production: LinkIndex, head: Project) -> str:
    return _render(impact_data(report, production, head))


@relaxed_collector()
def lineage_page(
    links: LinkIndex, node: str | None = None, *, direction: Direction = "both", max_depth: int | None = None
) -> str:
    """The page holds what the walk from `node` reaches, or the whole project."""
    return _render(lineage_data(links, node, direction, max_depth))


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
