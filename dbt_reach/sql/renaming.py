"""Finds the edits that carry a query over to renamed columns. Its outputs keep their names.

With `orders.paid` renamed to `amount`:

    select o.paid, r.paid as back from orders o join refunds r using (id) where o.paid > 0
    select o.amount as paid, r.paid as back from orders o join refunds r using (id) where o.amount > 0
"""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql.grammar import grammar
from dbt_reach.sql.parse import parse
from dbt_reach.sql.renaming_proof import PROBE, Prover
from dbt_reach.sql.renaming_tables import table_edits
from dbt_reach.sql.renaming_text import TextEdit, Uncertain, edited, end_of_select_item, quoted, span_of, spelled

_MOST_CHARACTERS_TO_BIND = 20_000_000
"""The query is bound once for each place that has the old name."""


def find_edits(prover: Prover, saved_names: Sequence[str] = ()) -> list[TextEdit]:
    """`saved_names` are what the warehouse called the outputs when the query last ran.

    The edits are a proposal, for `Prover.prove`. Raises `Uncertain`.
    """
    finder = _Finder(prover, saved_names)
    edits = table_edits(finder.tree, prover)
    for rename in prover.renames():
        edits += finder.column_edits(rename)
    for join in finder.tree.find_all(exp.Join):
        edits += finder.using_edits(join, edits)
    return sorted(set(edits))


class _Finder:
    def __init__(self, prover: Prover, saved_names: Sequence[str]) -> None:
        self._prover, self._sql, self._dialect = prover, prover.sql, prover.dialect
        self._saved_names = saved_names
        self.tree = parse(self._sql, self._dialect).tree
        self._tokens = grammar(self._dialect.name).tokenize(self._sql)

    def column_edits(self, rename: tuple[str, str]) -> list[TextEdit]:
        old, new = rename
        parts = (part for column in self.tree.find_all(exp.Column) for part in column.parts)
        places = [part for part in parts if part.name.lower() == old.lower() and not _sorts_by_output(part)]
        if len(places) * len(self._sql) > _MOST_CHARACTERS_TO_BIND:
            raise Uncertain(f"its SQL is too long for the {len(places):,} places that name {old}")
        probes = (edited(self._sql, self._replacing(place, PROBE)) for place in places)
        edits = []
        for place, is_meant in zip(places, self._prover.takes_probe(rename, probes), strict=True):
            if is_meant:
                edits += self._replacing(place, spelled(new, self._dialect, like=place))
                edits += self._keeping_saved_name(place)
        return edits

    def using_edits(self, join: exp.Join, others: list[TextEdit]) -> list[TextEdit]:
        """`using (id)` stays if both sides keep the name, follows if both lose it, and otherwise becomes ON."""

        def faults(edits: list[TextEdit]) -> float:
            try:
                return self._prover.count_faults(edited(self._sql, [*others, *edits]))
            except Unanalysable:
                return float("inf")

        options = list(self._using_options(join))
        return min([[], *options], key=faults) if options else []

    def _using_options(self, join: exp.Join) -> Iterator[list[TextEdit]]:
        keys = [key.this if isinstance(key, exp.Column) else key for key in join.args.get("using") or ()]
        renamed = {old.lower(): new for old, new in self._prover.renames()}
        if not any(key.name.lower() in renamed for key in keys):
            return
        old_names = [self._written(key) for key in keys]
        new_names = [
            spelled(renamed[key.name.lower()], self._dialect, like=key) if key.name.lower() in renamed else written
            for key, written in zip(keys, old_names, strict=True)
        ]
        yield [TextEdit(*span_of(key), name) for key, name in zip(keys, new_names, strict=True)]
        start, end = span_of(*keys)
        using = next(t for t in reversed(self._tokens) if t.start < start and t.token_type is TokenType.USING)
        closing = next(token for token in self._tokens if token.start >= end)
        on, both = ("ON", " AND ") if self._sql[using.start].isupper() else ("on", " and ")
        if not (right := self._qualifier(join.this)):
            return
        for left in filter(None, map(self._qualifier, _items_before(join))):
            for lefts, rights in ((new_names, old_names), (old_names, new_names)):
                terms = (f"{left}.{one} = {right}.{other}" for one, other in zip(lefts, rights, strict=True))
                yield [TextEdit(using.start, closing.end + 1, f"{on} {both.join(terms)}")]

    def _qualifier(self, item: exp.Expr) -> str | None:
        alias = item.args.get("alias")
        name = alias.this if alias else item.this
        return self._written(name) if isinstance(name, exp.Identifier) else None

    def _written(self, identifier: exp.Expr) -> str:
        return self._sql[slice(*span_of(identifier))]

    def _replacing(self, place: exp.Expr, name: str) -> list[TextEdit]:
        edits = [TextEdit(*span_of(place), name)]
        if self._gives_its_name(place):
            edits.append(self._alias(place, self._output_name(place)))
        return edits

    def _output_name(self, place: exp.Expr) -> str:
        """Where case is ignored, `select PAID` may have been shown as the table spells it."""
        if self._dialect.case == "ignored" and not place.args.get("quoted"):
            return next((name for name in self._saved_names if name.lower() == place.name.lower()), place.name)
        return self._written(place)

    def _gives_its_name(self, place: exp.Expr) -> bool:
        """Whether a select item has no alias, and takes its name from this identifier."""
        if place.arg_key != "this" or place.parent is None:
            return False
        item: exp.Expr = place.parent
        wrappers = (exp.Paren, exp.Cast) if self._dialect.names_outputs_after_functions else (exp.Paren,)
        while (parent := item.parent) and isinstance(parent, wrappers):
            item = parent
        if not isinstance(item.parent, exp.Select) or item.arg_key != "expressions":
            return False
        user = item.parent.parent
        return not isinstance(user.parent if isinstance(user, exp.Subquery) else user, exp.In | exp.Exists)

    def _keeping_saved_name(self, place: exp.Expr) -> list[TextEdit]:
        """Several warehouses call an expression without an alias after its text, such as `sum(paid)`."""
        select = self.tree
        while isinstance(select, exp.SetOperation | exp.Subquery):
            select = select.this
        item = place
        while (parent := item.parent) and not isinstance(parent, exp.Query):
            item = parent
        is_item = item.parent is select and item.arg_key == "expressions"
        if not is_item or isinstance(item, exp.Alias) or item.is_star or self._gives_its_name(place):
            return []
        saved = self._saved_name(select.expressions, item.index or 0)
        names_it = saved and re.search(rf"(?<!\w){re.escape(place.name)}(?!\w)", saved, re.IGNORECASE)
        return [self._alias(place, quoted(saved, self._dialect))] if saved and names_it else []

    def _saved_name(self, items: list[exp.Expr], index: int) -> str | None:
        if len(self._saved_names) < len(items):
            return None
        if not any(item.is_star for item in items[:index]):
            return self._saved_names[index]
        return None if any(item.is_star for item in items[index:]) else self._saved_names[index - len(items)]

    def _alias(self, place: exp.Expr, name: str) -> TextEdit:
        start = span_of(place)[0]
        select = next((t for t in reversed(self._tokens) if t.start < start and t.token_type is TokenType.SELECT), None)
        word = "AS" if select and self._sql[select.start : select.end + 1].isupper() else "as"
        end = end_of_select_item(self._tokens, start)
        return TextEdit(end, end, f" {word} {name}")


def _sorts_by_output(place: exp.Expr) -> bool:
    """In `select paid from orders order by paid`, the second one is the output, which keeps its name."""
    column = place.parent
    if not isinstance(column, exp.Column) or column.table or not isinstance(column.parent, exp.Ordered):
        return False
    query = column.parent.parent and column.parent.parent.parent
    return isinstance(query, exp.Query) and place.name.lower() in map(str.lower, query.named_selects)


def _items_before(join: exp.Join) -> list[exp.Expr]:
    holder = join.parent
    if holder is None:
        return []
    first = holder.args["from_"].this if holder.args.get("from_") else holder
    return [first, *(earlier.this for earlier in holder.args["joins"][: join.index])]
