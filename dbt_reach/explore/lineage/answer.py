"""The answer of `dbt-reach lineage`."""

from typing import Literal, NamedTuple

import msgspec

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Input, Precision
from dbt_reach.explore.lineage.find import find
from dbt_reach.explore.lineage.items import Items
from dbt_reach.explore.lineage.links import Label, Link, LinkIndex
from dbt_reach.explore.lineage.walk import walk

Direction = Literal["upstream", "downstream", "both"]


class Edge(msgspec.Struct, frozen=True, gc=False):
    """From a dependency to a dependant, whichever way the walk went."""

    src: str
    dst: str
    label: Label


class Detail(msgspec.Struct, omit_defaults=True, gc=False):
    kind: str
    table: str | None = None
    """For a column: the name of its model, source or table."""
    unique_id: str | None = None
    url: str | None = None


class Lineage(msgspec.Struct):
    root: str
    direction: Direction
    nodes: list[str]
    edges: list[Edge]
    truncated: bool
    labels: dict[str, str]
    """Each node's display name."""
    details: dict[str, Detail]
    notes: list[str]
    """Where the answer is coarse or incomplete."""


class Subgraph(NamedTuple):
    root: Input
    links: set[Link]
    truncated: bool
    notes: list[str]


def lineage(index: LinkIndex, node: str, direction: Direction, max_depth: int | None) -> Lineage:
    items = index.items
    root, links, truncated, notes = subgraph(index, node, direction, max_depth)
    points = {root, *(link.source for link in links), *(link.target for link in links)}
    names = {point: _name(items, point) for point in points}
    edges = sorted({(names[link.source], names[link.target], link.label) for link in links})
    shown = dict(sorted((name, point) for point, name in names.items()))
    return Lineage(
        root=names[root],
        direction=direction,
        nodes=list(shown),
        edges=[Edge(*edge) for edge in edges],
        truncated=truncated,
        labels={name: name if _is_column(items, point) else items[point[0]].title for name, point in shown.items()},
        details={name: _detail(items, point) for name, point in shown.items()},
        notes=notes,
    )


def subgraph(links: LinkIndex, node: str, direction: Direction, max_depth: int | None) -> Subgraph:
    root = find(links.items, node)
    ways = ("upstream", "downstream") if direction == "both" else (direction,)
    walks = [walk(links, [root], upstream=way == "upstream", max_depth=max_depth) for way in ways]
    found = set().union(*(one.links for one in walks))
    notes = coarse_notes(links, {root[0], *(link.target[0] for link in found)})
    if direction != "upstream":
        notes += blind_spots(links.items)
    return Subgraph(root, found, any(one.truncated for one in walks), notes)


def coarse_notes(links: LinkIndex, ids: set[str]) -> list[str]:
    coarse = sorted((links.items[id].name, reason) for id, reason in links.coarse.items() if id in ids)
    return [f"{name} is followed as a whole, not by column: {reason.rstrip('.')}." for name, reason in coarse]


def blind_spots(items: Items) -> list[str]:
    """Why something downstream may be missing."""
    spots = []
    for queries in items.bi.values():
        if unresolved := queries.snapshot.count(Precision.UNRESOLVED):
            spots.append(f"The snapshot does not know what {unresolved:,} of its cards read.")
        spots += queries.snapshot.blind_spots
    return spots


def _is_column(items: Items, point: Input) -> bool:
    return point[1] not in (ROWS, EVERY_COLUMN) and items[point[0]].has_columns


def _name(items: Items, point: Input) -> str:
    name = items[point[0]].name
    return f"{name}.{point[1]}" if _is_column(items, point) else name


def _detail(items: Items, point: Input) -> Detail:
    item = items[point[0]]
    unique_id = item.id if item.id in items.project.nodes else None
    if _is_column(items, point):
        return Detail("column", item.name, unique_id)
    return Detail(item.kind, None, unique_id, item.url)
