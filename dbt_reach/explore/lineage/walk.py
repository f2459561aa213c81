"""A breadth-first walk along links, in one direction."""

from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import count
from typing import NamedTuple

from dbt_reach.core.graph import EVERY_COLUMN, Input
from dbt_reach.core.progress import progress
from dbt_reach.explore.lineage.links import Label, Link, LinkIndex


class Walk(NamedTuple):
    links: set[Link]
    truncated: bool


def walk(
    links: LinkIndex,
    roots: Iterable[Input],
    upstream: bool,
    max_depth: int | None = None,
    labels: Container[Label] = frozenset(Label),
) -> Walk:
    unused = _Unused(links, upstream)
    found: set[Link] = set()
    frontier = list(roots)
    for depth in count():
        points = progress(frontier, len(frontier), f"Step {depth + 1}")
        level = [link for point in points for link in unused.take(point) if link.label in labels]
        if not level or depth == max_depth:
            break
        found.update(level)
        # A column that is only mentioned has to exist, but nothing flows from it.
        onward = (link for link in level if link.label is not Label.MENTIONS)
        frontier = list(dict.fromkeys(link.source if upstream else link.target for link in onward))
    return Walk(found, truncated=bool(level))


class _Unused:
    """Hands out each link once, by the end from which the walk arrives."""

    def __init__(self, links: LinkIndex, upstream: bool) -> None:
        self._links = links
        self._upstream = upstream
        self._by_item: dict[str, dict[str, list[Link]]] = defaultdict(lambda: defaultdict(list))
        self._filed: set[str] = set()
        self._visited: set[str] = set()

    def take(self, point: Input) -> list[Link]:
        id, column = point
        if id not in self._visited:
            self._visited.add(id)
            for reader in [id] if self._upstream else self._links.items.children.get(id, []):
                self._file(reader)
        by_column = self._by_item[id]
        columns = list(by_column) if column == EVERY_COLUMN else (column, EVERY_COLUMN)
        return [link for key in columns for link in by_column.pop(key, ())]

    def _file(self, reader: str) -> None:
        if reader not in self._filed:
            self._filed.add(reader)
            for link in self._links.into(reader):
                id, column = link.target if self._upstream else link.source
                self._by_item[id][column].append(link)
