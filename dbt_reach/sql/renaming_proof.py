"""Binds a query to its tables as they were and as they will be, to tell whether an edit keeps its result.

A renamed column keeps its fingerprint, and so does a moved table. So a repaired query on the new names has exactly
the fingerprints that the original had on the old ones, and any other edit shows as a difference.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

from sqlglot import exp

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Bound, Column, FaultKind, Name, Relation, Unanalysable
from dbt_reach.sql.binder import bind
from dbt_reach.sql.parse import parse
from dbt_reach.sql.renaming_text import Uncertain

PROBE = "dbt_reach_probe"


class Parent(NamedTuple):
    """A table that a query names, and what becomes of it."""

    relation: Relation
    """With its columns under their old names."""
    renamed: Mapping[str, str] = MappingProxyType({})
    """From our name for a column to its new one, as the warehouse spells that."""
    moved_to: tuple[str, ...] | None = None


class Returned(NamedTuple):
    columns: list[str] | None
    """Under the names from before the change. None when a star meets unknown columns."""
    renamed: dict[str, str]
    """The outputs that take another name all the same, because they come through a star."""


_Names = Callable[[str, str], list[str]]
"""Given a column's old and new name, the names that it goes by."""


class Prover:
    def __init__(self, sql: str, dialect: Dialect, parent_of: Callable[[Name], Parent]) -> None:
        """Raises `Unanalysable`."""
        self.sql, self.dialect = sql, dialect
        self.parents: dict[Name, Parent] = {}
        self._parent_of = parent_of
        self._original = self._bind(sql, lambda old, new: [old])
        self._has_new_names = False
        """Whether part of it has been repaired before, such as a snippet that it shares."""
        if self._original.faults:
            with_both = self._bind(sql, lambda old, new: [old, new])
            if _new_faults(with_both, self._original):
                self._original, self._has_new_names = with_both, True

    def renames(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(pair for parent in self.parents.values() for pair in parent.renamed.items()))

    def takes_probe(self, rename: tuple[str, str], texts: Iterable[str]) -> list[bool]:
        """For each text, which has `PROBE` in place of one name: whether that name meant the renamed column.

        The column gets `PROBE` as a second name. Only a reference that reaches the table's own column, directly or
        through stars, can use that name and leave the result as it was.
        """

        def with_probe(old: str, new: str) -> list[str]:
            names = self._present_names(old, new)
            return [*names, PROBE] if (old, new) == (rename[0], self.dialect.stored(rename[1])) else names

        def keeps_result(text: str) -> bool:
            try:
                bound = self._bind(text, with_probe)
            except Unanalysable:
                return False
            return not _new_faults(control, bound) and _is_same(control, bound, control.relation.columns)

        control = self._bind(self.sql, with_probe)
        return list(map(keeps_result, texts))

    def count_faults(self, text: str) -> int:
        """How many reasons the text has to fail after the change."""
        return len(self._bind_after(text).faults)

    def prove(self, text: str) -> Returned:
        """Raises `Uncertain` unless the text gives, after the change, what the original gave before it."""
        try:
            before, after = self._original, self._bind_after(text)
        except Unanalysable as error:
            raise Uncertain(f"once edited, {error}") from None
        if faults := _new_faults(before, after):
            raise Uncertain(f"no edit in place repairs its SQL: {faults[0]}")
        new_names = {self.dialect.stored(new): new for _, new in self.renames()}
        columns = self._under_one_name(before.relation.columns, after.relation.columns)
        if not _is_same(before, after, columns):
            raise Uncertain("no edit in place is sure to keep its result")
        pairs = zip(columns, after.relation.columns, strict=True)
        renamed = {old: new_names.get(new, new) for old, new in pairs if old != new}
        return Returned(None if before.relation.rest else list(columns), renamed)

    def _present_names(self, old: str, new: str) -> list[str]:
        return [old, new] if self._has_new_names else [old]

    def _under_one_name(self, before: Mapping[str, Column], after: Mapping[str, Column]) -> Mapping[str, Column]:
        """While a column has both names, a star gives it twice, and `* exclude (new)` still gives it once."""
        if not self._has_new_names:
            return before
        neighbours = set(pairwise(before))
        extra = set()
        for old, spelled in self.renames():
            new = self.dialect.stored(spelled)
            if (old, new) in neighbours and before[old] == before[new]:
                extra.add(new)
            elif new not in before and old not in after and new not in after:
                extra.add(old)
        return {name: column for name, column in before.items() if name not in extra}

    def _bind_after(self, text: str) -> Bound:
        return self._bind(text, lambda old, new: [new], is_after=True)

    def _bind(self, text: str, names: _Names, is_after: bool = False) -> Bound:
        def lookup(name: Name) -> Relation | None:
            parent = self.parents.setdefault(name, self._parent_of(name))
            return None if is_after and parent.moved_to else self._relation(parent, names)

        parsed = parse(text, self.dialect)
        return bind(replace(parsed, tree=_with_orders_that_count(parsed.tree), dialect=_strict(self.dialect)), lookup)

    def _relation(self, parent: Parent, names: _Names) -> Relation:
        if not parent.renamed:
            return parent.relation
        renamed = {old: self.dialect.stored(new) for old, new in parent.renamed.items()}
        columns = {}
        for name, column in parent.relation.columns.items():
            columns.update(dict.fromkeys(names(name, renamed[name]) if name in renamed else [name], column))
        # Where its other columns are unknown, none of these may be guessed to be among them.
        return replace(parent.relation, columns=columns, hidden=frozenset([*renamed, *renamed.values(), PROBE]))


def _new_faults(before: Bound, after: Bound) -> list[str]:
    known = {(fault.kind, fault.subject) for fault in before.faults}
    fresh = (fault for fault in after.faults if (fault.kind, fault.subject) not in known)
    return sorted(fault.message for fault in fresh if fault.kind is not FaultKind.DUPLICATE)


def _is_same(before: Bound, after: Bound, columns: Mapping[str, Column]) -> bool:
    old, new = before.relation, after.relation
    return (old.rows, old.rest, list(columns.values())) == (new.rows, new.rest, list(new.columns.values()))


def _with_orders_that_count(tree: exp.Expr) -> exp.Expr:
    """An order has a fingerprint only under a limit, and a card's order is part of what people see."""
    tree = tree.copy()
    for query in list(tree.find_all(exp.Select, exp.SetOperation, exp.Subquery)):
        if query.args.get("order") and not query.args.get("limit"):
            query.set("limit", exp.Limit(expression=exp.Literal.number(2)))
    return tree


@cache
def _strict(dialect: Dialect) -> Dialect:
    """A CTE that nothing uses today must be left in working order too."""
    return replace(dialect, checks_unused_ctes=True)
