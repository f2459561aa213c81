"""What users say once about the tables that their cards read and dbt does not build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from dbt_reach.core.graph import Name


@dataclass(frozen=True)
class OutsideTables:
    """A pattern is the end of a table's name, in lower case, with `*` for any text within one part."""

    views: Mapping[Name, Sequence[str]] = field(default_factory=dict)
    """For each pattern, the unique ids of the nodes that such a view reads."""
    unrelated: Sequence[Name] = ()
    """Tables that no dbt change can reach."""

    def nodes_under(self, table: Name) -> list[str]:
        return [id for pattern, ids in self.views.items() if _fits(table, pattern) for id in ids]

    def is_unrelated(self, table: Name) -> bool:
        return any(_fits(table, pattern) for pattern in self.unrelated)


def _fits(table: Name, pattern: Name) -> bool:
    """`db.uploads.*` fits `uploads.rates`, whose database is not known. `uploads.*` does not fit a bare `rates`."""
    if len(table) < min(len(pattern), 2):
        return False
    return all(map(fnmatchcase, reversed(table), reversed(pattern)))
