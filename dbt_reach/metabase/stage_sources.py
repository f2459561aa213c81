"""What a query-builder stage reads from, and how it finds a column there by id or by name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dbt_reach.metabase.replies import Card

_LONGEST_NAME = 60
_CHECKSUM = len("_0a1b2c3d")


class Output(NamedTuple):
    name: str
    """As in Metabase's own SQL: `Customers__id` for a joined column."""
    stem: str
    """Without the join's prefix."""
    field: int | None = None
    join: str | None = None
    """The alias of the join that it came through."""
    via: int | None = None
    """The foreign key of the implicit join that it came through."""
    target: int | None = None
    """The key that a model's editor made it a foreign key to."""
    former: str | None = None
    """During a migration: the stem that it had, if it is a renamed column that SQL passes on through a star."""


class Pinned(NamedTuple):
    """A list of a source's columns that Metabase writes out by name, and that no sync shortens."""

    columns: list[str]
    """All that the source has."""
    listed: set[str]
    """Those on the list, in lower case."""
    remedy: str

    def holds(self, name: str) -> bool:
        return name.lower() in self.listed


class Names:
    """Hands out names as Metabase does: `sum`, then `sum_2`."""

    def __init__(self) -> None:
        self._next: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        name = wanted
        while name.lower() in self._next:
            name = f"{wanted}_{self._next[wanted.lower()]}"
            self._next[wanted.lower()] += 1
        self._next[name.lower()] = 2
        return name


@dataclass
class Source:
    sql: str
    """A table's name, or a query in parentheses."""
    outputs: list[Output]
    exhaustive: bool = False
    """Whether there can be no column but these."""
    table: int | None = None
    native: bool = False
    withheld: list[str] = field(default_factory=list)
    """Sensitive and retired columns, which a whole table leaves out."""
    pinned: Callable[[], Pinned | None] | None = None

    def by_id(self, id: int, join: str | None = None, via: int | None = None) -> Output | None:
        """The copy of a field that came by the same route, or else its first copy."""
        copies = [output for output in self.outputs if output.field == id]
        exact = (output for output in copies if (output.via == via if via else output.join == join))
        return next(exact, None) or (copies[0] if copies and not via else None)

    def by_name(self, name: str) -> Output | None:
        # Releases differ on `count-where` and `count_where`.
        if found := self._names.get(name.lower()) or self._names.get(name.lower().replace("-", "_")):
            return found
        if len(name.encode()) > _LONGEST_NAME - 4:  # Metabase cuts a longer name and ends it with a checksum
            cut = [output for output in self.outputs if output.name.startswith(name[:-_CHECKSUM])]
            return cut[0] if len(cut) == 1 else None
        return None

    @cached_property
    def _names(self) -> dict[str, Output]:
        """A joined column also goes by its numbered name, as in `customer_id_2`."""
        numbered = Names()
        names = {numbered.unique(output.stem).lower(): output for output in self.outputs}
        return names | {output.name.lower(): output for output in self.outputs}


def recorded_outputs(card: Card) -> list[Output]:
    """The columns that the card returned when it last ran: a hint, which can be stale."""
    return [
        Output(
            column.name,
            column.name,
            column.id if isinstance(column.id, int) else None,
            None,
            None,
            column.fk_target_field_id,
        )
        for column in card.result_metadata or ()
        if column.name
    ]


def quoted(*parts: str) -> str:
    return ".".join(['"' + part.replace('"', '""') + '"' for part in parts])
