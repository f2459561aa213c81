"""What the page's scripts are given: boxes, the links between their columns, and the report's own lines."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

import msgspec

from dbt_reach.core.escape import web_address
from dbt_reach.core.graph import Input
from dbt_reach.dbt.project import Project
from dbt_reach.explore.lineage.items import Item, Items
from dbt_reach.explore.lineage.links import Link
from dbt_reach.report.wording import clip
from dbt_reach.result.owners import owner_text

_LIST_ORDER = ("dashboard", "exposure", "card", "saved_query", "metric", "model", "snapshot", "seed", "source", "test")
_LONGEST_DESCRIPTION = 600

Point = tuple[int, str]
"""The index of a box, and one of its columns or `EVERY_COLUMN`."""


class Figure(msgspec.Struct, omit_defaults=True):
    label: str
    text: str
    move: float | None = None


class Finding(msgspec.Struct, omit_defaults=True):
    """What the report says of one box."""

    fate: str
    position: int
    """Its place in the report, where the most used come first."""
    cause: list[str]
    path: tuple[str, ...] = ()
    fix: str | None = None
    edits: list[int] = []
    """Those that reach it, the nearest first, as indexes into the page's `changes`."""
    edits_by_column: dict[str, list[int]] = {}
    """The same for each reached column. The empty name stands for its rows."""
    figures: list[Figure] = []
    """Its measurement, then that of each column."""


class Box(msgspec.Struct, omit_defaults=True):
    title: str
    kind: str
    order: int
    has_columns: bool = False
    name: str | None = None
    """What `--node` and the page's address call it, where that is not its title."""
    url: str | None = None
    file: str | None = None
    facts: list[str] = []
    description: str | None = None
    columns: list[int] = []
    """Indexes into the page's `words`."""
    described: list[int] = []
    """In `words`: a column and then its description, for each that has one. Projects repeat them a great deal."""
    links: list[int] = []
    """Four numbers for each link into it: the source's box, then in `words` both columns and the label."""
    coarse: str | None = None
    """Why its links are between whole tables."""
    travelled: list[int] = []
    """The links along which the change arrives, in the same form."""
    finding: Finding | None = None
    unchecked: str | None = None
    """Why nothing is known of it."""
    remarks: list[str] = []
    """On a backfill or a repair."""
    marks: dict[str, str] = {}
    """By column, its kind of change or its effect."""
    edited: bool = False
    diff: list[str] = []
    is_compiled_diff: bool = False


class ShownChange(msgspec.Struct, omit_defaults=True):
    point: Point
    text: str
    kind: str
    is_edit: bool = False
    file: str | None = None
    doubt: str | None = None


class ShownSpan(msgspec.Struct, omit_defaults=True):
    text: str
    style: str = "plain"
    url: str | None = None
    point: Point | None = None


class ShownEntry(msgspec.Struct, omit_defaults=True):
    spans: list[ShownSpan]
    children: list["ShownEntry"] = []
    inline: bool = False
    paste: list[str] = []
    figure: Figure | None = None


class ShownReport(msgspec.Struct):
    verdict: str
    lead: list[ShownEntry]
    basis: list[ShownEntry]
    sections: list[tuple[str, str | None, list[ShownEntry]]]
    """Each with its title and summary."""
    changes: list[ShownChange]


class Page(msgspec.Struct, kw_only=True):
    project: str
    headline: str
    items: list[Box]
    words: list[str]
    roots: list[Point]
    """What the first drawing starts from."""
    notes: list[str]
    left_out: str
    """What the page does not hold, for when a search or a list comes up short."""
    is_partial: bool = False
    """Whether "Used by" and "Comes from" know only some of the links."""
    report: ShownReport | None = None


def box(items: Items, item: Item) -> Box:
    shown = Box(
        title=item.title,
        kind=item.kind,
        order=_LIST_ORDER.index(item.kind) if item.kind in _LIST_ORDER else 1,
        has_columns=item.has_columns,
        name=None if item.name == item.title else item.name,
        url=web_address(item.url),
    )
    meta = items.records[item.id].meta if item.id in items.records else {}
    if owner := item.owner or owner_text(meta.get("owner")):
        shown.facts.append(f"owner {owner}")
    if meta.get("personal"):
        shown.facts.append("personal")
    elif meta.get("collection"):
        shown.facts.append(f"in {meta['collection']}")
    if meta.get("last_used"):
        shown.facts.append(f"last used {meta['last_used']}")
    if node := items.project.nodes.get(item.id):
        shown.file = node.original_file_path
        shown.description = clip(node.description, _LONGEST_DESCRIPTION) if node.description else None
    return shown


class Packer:
    """Turns ids and names into numbers, which keeps the page of a large project small."""

    def __init__(self, boxes: Mapping[str, Box]) -> None:
        self._index = {id: position for position, id in enumerate(boxes)}
        self._words: dict[str, int] = defaultdict(count().__next__)

    @property
    def words(self) -> list[str]:
        return list(self._words)

    def point(self, point: Input) -> Point:
        return self._index[point[0]], point[1]

    def names(self, names: Iterable[str]) -> list[int]:
        return [self._words[name] for name in dict.fromkeys(names)]

    def descriptions(self, project: Project, id: str) -> list[int]:
        packed: list[int] = []
        for name, column in project.nodes[id].documented_columns.items() if id in project.nodes else ():
            if text := column.get("description"):
                packed += (
                    self._words[project.dialect.stored(name)],
                    self._words[clip(str(text), _LONGEST_DESCRIPTION)],
                )
        return packed

    def links(self, links: Iterable[Link]) -> dict[str, list[int]]:
        """By the id of their target."""
        words = self._words
        packed: dict[str, list[int]] = defaultdict(list)
        for (source, source_column), (target, target_column), label in sorted(links):
            packed[target] += (self._index[source], words[source_column], words[target_column], words[label])
        return packed
