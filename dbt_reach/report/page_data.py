"""What the page's scripts are given: boxes, and links between their columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

import msgspec

from dbt_reach.core.escape import web_address
from dbt_reach.core.graph import Effect, Input
from dbt_reach.explore.lineage.items import Item, Items
from dbt_reach.explore.lineage.links import Link

_LIST_ORDER = ("dashboard", "exposure", "card", "saved_query", "metric", "model", "snapshot", "seed", "source", "test")
_LONGEST_DESCRIPTION = 400


class Box(msgspec.Struct, omit_defaults=True):
    title: str
    kind: str
    order: int
    has_columns: bool
    name: str | None = None
    """What `--node` calls it, where that is not its title."""
    url: str | None = None
    owner: str | None = None
    description: str | None = None
    effect: Effect | None = None
    edited: bool = False
    marks: dict[str, str] = {}
    """By column, its kind of change or its effect."""
    changes: list[str] = []
    cause: list[str] = []
    path: tuple[str, ...] = ()
    fix: str | None = None
    diff: list[str] = []
    origin: int | None = None
    """The index of the edited box behind its cause."""


class Page(msgspec.Struct, kw_only=True):
    project: str
    headline: str
    items: list[Box]
    words: list[str]
    links: list[tuple[int, int, int, int, int]]
    """Source item and column, target item and column, label. Columns and labels are indexes into `words`."""
    roots: list[tuple[int, str]]
    notes: list[str]
    gaps: list[str] = []
    verdict: str | None = None


def box(items: Items, item: Item) -> Box:
    node = items.project.nodes.get(item.id)
    return Box(
        title=item.title,
        kind=item.kind,
        order=_LIST_ORDER.index(item.kind) if item.kind in _LIST_ORDER else 1,
        has_columns=item.has_columns,
        name=None if item.name == item.title or item.kind == "test" else item.name,
        url=web_address(item.url),
        owner=item.owner,
        description=node.description[:_LONGEST_DESCRIPTION] if node and node.description else None,
    )


def page(
    project: str,
    headline: str,
    boxes: Mapping[str, Box],
    links: Iterable[Link],
    roots: Iterable[Input],
    notes: list[str],
) -> Page:
    index = {id: position for position, id in enumerate(boxes)}
    words: dict[str, int] = defaultdict(count().__next__)
    packed = [
        (index[source[0]], words[source[1]], index[target[0]], words[target[1]], words[label])
        for source, target, label in sorted(links)
    ]
    return Page(
        project=project,
        headline=headline,
        items=list(boxes.values()),
        words=list(words),
        links=packed,
        roots=[(index[id], column) for id, column in roots],
        notes=notes,
    )
