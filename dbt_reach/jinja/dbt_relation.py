"""A stand-in for dbt's `Relation`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from dbt_reach.dbt.artifacts import Node
from dbt_reach.jinja.outcomes import Declined, StandIn

_PARTS = ("database", "schema", "identifier")
_WRITTEN_PART = re.compile(r'"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\]|[^.]+')
_CLOSING = {'"': '"', "`": "`", "[": "]"}


class Style(NamedTuple):
    """How the parts of a name are written."""

    mark: str
    quoted: frozenset[str]
    included: frozenset[str]

    def quote(self, name: object) -> str:
        return f"{self.mark}{name}{_CLOSING[self.mark]}"


def quote_mark(adapter: str) -> str:
    return "`" if adapter in ("bigquery", "databricks", "spark", "mysql", "starrocks", "doris") else '"'


def style_of(relation_name: str, mark: str) -> Style:
    """`db."Sales"."orders"` has all three parts, and quotes two. `mark` serves for a name that quotes none."""
    written = dict(zip(reversed(_PARTS), reversed(_WRITTEN_PART.findall(relation_name)), strict=False))
    marks = {part: text[0] for part, text in written.items() if text[0] in _CLOSING}
    return Style(next(iter(marks.values()), mark), frozenset(marks), frozenset(written))


@dataclass(frozen=True, eq=False, repr=False)
class Relation(StandIn, Mapping[str, Any]):
    """dbt's is a mapping too, and packages test for that."""

    database: str | None
    schema: str | None
    identifier: str | None
    _style: Style
    type: str | None = None
    _text: str | None = None
    """How the manifest writes it. That may be a file's path, or a call."""
    _id: str | None = None

    _name = "Relation"

    @classmethod
    def of_node(cls, node: Node, id: str, usual: Style) -> Self:
        style = style_of(node.relation_name, usual.mark) if node.relation_name else usual
        table = node.identifier or node.alias or node.name
        return cls(node.database, node.schema, table, style, None, node.relation_name, id)

    @property
    def name(self) -> str | None:
        return self.identifier

    table = name

    @property
    def project(self) -> str | None:
        return self.database

    @property
    def dataset(self) -> str | None:
        return self.schema

    @property
    def is_cte(self) -> bool:
        return self.type == "cte"

    @property
    def is_table(self) -> bool:
        return self.type == "table"

    @property
    def is_view(self) -> bool:
        return self.type == "view"

    @property
    def metadata(self) -> dict[str, str]:
        return {"type": "Relation"}

    def render(self) -> str:
        if self._text:
            return self._text
        parts = [part for part in _PARTS if part in self._style.included and getattr(self, part)]
        return ".".join(self.quoted(self[part]) if part in self._style.quoted else self[part] for part in parts)

    def quoted(self, identifier: str) -> str:
        return self._style.quote(identifier)

    def include(self, **parts: bool | None) -> Self:
        style = self._style._replace(included=_switched(self._style.included, parts))
        return replace(self, _style=style, _text=None)

    def quote(self, **parts: bool | None) -> Self:
        style = self._style._replace(quoted=_switched(self._style.quoted, parts))
        return replace(self, _style=style, _text=None)

    def replace_path(self, **parts: Any) -> Self:
        return replace(self, **parts, _text=None, _id=None)

    def incorporate(self, path: Mapping[str, str] | None = None, type: str | None = None) -> Self:
        return replace(self.replace_path(**path) if path else self, type=type or self.type)

    def without_identifier(self) -> Self:
        return self.replace_path(identifier=None)

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        raise Declined("it loops over a Relation")

    def __len__(self) -> int:
        return len(_PARTS)

    def __str__(self) -> str:
        return self.render()

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Relation) and self.render() == other.render()

    def __hash__(self) -> int:
        return hash(self.render())


def _switched(parts: frozenset[str], switches: Mapping[str, bool | None]) -> frozenset[str]:
    off = {part for part, is_on in switches.items() if is_on is False}
    return parts.union(part for part, is_on in switches.items() if is_on) - off


class RelationClass(StandIn):
    """`api.Relation`."""

    _name = "api.Relation"

    def __init__(self, style: Style) -> None:
        self._style = style

    def create(
        self,
        database: str | None = None,
        schema: str | None = None,
        identifier: str | None = None,
        type: str | None = None,
        quote_policy: Mapping[str, bool] | None = None,
    ) -> Relation:
        return Relation(database, schema, identifier, self._style, type).quote(**(quote_policy or {}))
