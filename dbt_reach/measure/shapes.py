"""Pairs the columns of two results, and decides how each pair is compared."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from dbt_reach.core import column_types as types
from dbt_reach.measure.warehouse import Column

FLOAT_TOLERANCE = 1e-9
_RETYPE_TOLERANCE = 1e-14
"""Two exact types are compared as doubles, since a union could round one of them."""
_FLOAT = re.compile(r"float|double|real", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(.*[_ ])?(id|key|uuid|code)", re.IGNORECASE)
_CTE_NAME = re.compile(r"\breach_[bhc](?=\d)")
_GROUPABLE = (types.DATE, types.TIMESTAMP, types.TIME)


class Kind(Enum):
    NUMBER = auto()
    TEXT = auto()
    BOOLEAN = auto()
    TIME = auto()
    OTHER = auto()


@dataclass(frozen=True)
class ColumnPair:
    name: str
    before: int
    after: int
    """Its position on each side, from 0."""
    kind: Kind
    tolerance: float
    """The relative difference under which two numbers are equal."""
    is_retyped: bool

    @property
    def has_total(self) -> bool:
        return self.kind is Kind.NUMBER and not _IDENTIFIER.fullmatch(self.name)


@dataclass(frozen=True)
class Shapes:
    before: Sequence[Column]
    after: Sequence[Column]
    pairs: list[ColumnPair]
    """For each old column. An added one is no difference."""
    difference: str | None
    """Says which column is lost, or has become another kind of thing. Comparing rows could hide that."""

    @property
    def keeps_layout(self) -> bool:
        """Whether the old columns have their old types and order."""
        positions = [pair.after for pair in self.pairs]
        return not any(pair.is_retyped for pair in self.pairs) and positions == sorted(positions)


def pair_up(before: Sequence[Column], after: Sequence[Column]) -> Shapes:
    positions = {key: position for position, key in enumerate(_keys(after))}
    pairs = []
    for position, key in enumerate(_keys(before)):
        old = before[position]
        if key not in positions:
            return Shapes(before, after, [], f"it loses `{old.name}`")
        new = after[positions[key]]
        kind = _kind(old.type)
        if kind is not _kind(new.type) or (kind is Kind.TIME and types.differ_in_kind(old.type, new.type)):
            return Shapes(before, after, [], f"`{old.name}` changes from {old.type.lower()} to {new.type.lower()}")
        tolerance = _tolerance(old.type, new.type) if kind is Kind.NUMBER else 0
        pairs.append(ColumnPair(old.name, position, positions[key], kind, tolerance, old.type != new.type))
    return Shapes(before, after, pairs, None)


def _keys(columns: Sequence[Column]) -> list[tuple[str, int]]:
    """A result may repeat a name. DuckDB names a column after its expression, which may hold the name of a CTE."""
    seen: Counter[str] = Counter()
    keys = []
    for column in columns:
        name = _CTE_NAME.sub("", column.name).lower()
        seen[name] += 1
        keys.append((name, seen[name]))
    return keys


def _kind(type: str) -> Kind:
    family = types.family_of(type)
    if family == types.NUMBER and type != "money":
        return Kind.NUMBER
    if types.kind_of(type) in _GROUPABLE:
        return Kind.TIME
    return {types.TEXT: Kind.TEXT, types.BOOLEAN: Kind.BOOLEAN}.get(family or "", Kind.OTHER)


def _tolerance(old: str, new: str) -> float:
    if _FLOAT.search(old) or _FLOAT.search(new):
        return FLOAT_TOLERANCE
    return 0 if old == new else _RETYPE_TOLERANCE
