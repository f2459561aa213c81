"""Puts other names in the place of a query's tables. The rest of its text stays as it was written."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Name, Unanalysable
from dbt_reach.sql.parse import grammar, parse

_WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.DDL, exp.Drop, exp.Command, exp.Into, exp.Lock)
_CUTS_ROWS = (TokenType.LIMIT, TokenType.OFFSET, TokenType.FETCH)


class _Span(NamedTuple):
    start: int
    end: int
    name: Name
    text: str
    """What follows the new name: an alias, or nothing."""


@dataclass(frozen=True)
class Select:
    """A single query that writes nothing."""

    text: str
    """Without a closing semicolon."""
    _tables: tuple[_Span, ...]
    _qualifiers: tuple[_Span, ...]
    has_ctes: bool
    hidden_names: frozenset[str]
    """Words that may name a table where none can be replaced, as in `query_table('orders')`."""

    @property
    def tables(self) -> list[Name]:
        """As written, in lower case, once for each time that it is named. CTEs are not among them."""
        return [span.name for span in self._tables]

    def spliced(self, names: Mapping[Name, str]) -> str:
        """With `{("marts", "orders"): "cte_1"}`:

        select marts.orders.id from marts.orders   ->   select orders.id from cte_1 orders
        """
        replaced = {name[-1] for name in names}
        edits = [(span, names[span.name] + span.text) for span in self._tables if span.name in names]
        edits += [(span, "") for span in self._qualifiers if span.name[-1] in replaced]
        text = self.text
        for span, new in sorted(edits, reverse=True):
            text = text[: span.start] + new + text[span.end :]
        return text


def read_select(sql: str, dialect: Dialect) -> Select:
    """Raises `Unanalysable` for anything but one query that only reads."""
    tree = parse(sql, dialect).tree
    if tree.find(*_WRITES):
        raise Unanalysable("its SQL is not a plain SELECT")
    last = next(token for token in reversed(_tokens(sql, dialect)) if token.token_type != TokenType.SEMICOLON)
    tables = [table for table in tree.find_all(exp.Table) if _is_stored(table, dialect)]
    columns = list(tree.find_all(exp.Column))
    mentioned = {part.name.lower() for column in columns for part in column.parts}
    spans = tuple(_table_span(sql, table, mentioned) for table in tables)
    qualifiers = tuple(_qualifier_spans(tree, columns))
    return Select(sql[: last.end + 1], spans, qualifiers, bool(tree.find(exp.With)), _hidden_names(tree))


def _tokens(sql: str, dialect: Dialect) -> list[Token]:
    return grammar(dialect.name).tokenize(sql)


def _is_stored(table: exp.Table, dialect: Dialect) -> bool:
    """False for a table function, a file, or a CTE."""
    if not table.parts or not all(isinstance(part, exp.Identifier) for part in table.parts):
        return False
    return len(table.parts) > 1 or _spelling(table.this, dialect) not in _visible_ctes(table, dialect)


def _spelling(identifier: exp.Identifier, dialect: Dialect) -> str:
    return dialect.written(identifier.name, identifier.quoted)


def _visible_ctes(node: exp.Expr, dialect: Dialect) -> Iterator[str]:
    """In `with orders as (select * from orders)`, the inner `orders` is the table."""
    while parent := node.parent:
        ctes: Sequence[exp.Expr] = ()
        if isinstance(parent, exp.With):
            ctes = parent.expressions if parent.recursive else parent.expressions[: node.index]
        elif (clause := parent.args.get("with_")) and clause is not node:
            ctes = clause.expressions
        for cte in ctes:
            if name := cte.args["alias"].find(exp.Identifier):
                yield _spelling(name, dialect)
        node = parent


def _extent(parts: Sequence[exp.Expr]) -> tuple[int, int]:
    if not all("start" in part.meta for part in (parts[0], parts[-1])):
        raise Unanalysable("a table's name cannot be located in its SQL")
    return parts[0].meta["start"], parts[-1].meta["end"] + 1


def _table_span(sql: str, table: exp.Table, mentioned: set[str]) -> _Span:
    name = tuple(part.name.lower() for part in table.parts)
    alias = ""
    if not table.alias and name[-1] in mentioned:
        start, end = _extent(table.parts[-1:])
        written = sql[start:end]
        # BigQuery quotes a whole dotted name at once.
        alias = f" `{table.name}`" if written.startswith("`") else f" {written}"
    return _Span(*_extent(table.parts), name, alias)


def _qualifier_spans(tree: exp.Expr, columns: list[exp.Column]) -> Iterator[_Span]:
    """The `marts.` of `marts.orders.id`. In `orders.address.city`, the first part is a table, and stays."""
    sources = {source.alias_or_name.lower() for source in tree.find_all(exp.Table, exp.Subquery)}
    schemas = {(table.db.lower(), table.name.lower()) for table in tree.find_all(exp.Table)}
    for column in columns:
        name = (column.db.lower(), column.table.lower())
        if column.db and (name in schemas or column.parts[0].name.lower() not in sources):
            start, _ = _extent(column.parts[:1])
            end, _ = _extent([column.args["table"]])
            yield _Span(start, end, name, "")


def _hidden_names(tree: exp.Expr) -> frozenset[str]:
    texts = []
    for call in tree.find_all(exp.Anonymous):
        texts += [argument.name for argument in call.expressions if argument.is_string]
    for membership in tree.find_all(exp.In):
        if table := membership.args.get("field"):
            texts.append(table.name)
    return frozenset(re.findall(r"\w+", " ".join(texts).lower()))


def with_steady_rows(sql: str, dialect: Dialect, tie_breakers: Sequence[int]) -> str:
    """Leaves a closing LIMIT no choice of rows. `tie_breakers` are the positions of output columns.

    order by total limit 5   ->   order by total, 1, 2 limit 5
    from orders limit 5      ->   from orders
    """
    outer = outer_tokens(sql, dialect)
    kinds = [token.token_type for token in outer]
    if TokenType.ORDER_BY not in kinds:
        return sql[: outer[-2].start] if kinds[-2:] == [TokenType.LIMIT, TokenType.NUMBER] else sql
    after_order = outer[kinds.index(TokenType.ORDER_BY) + 1 :]
    cut = next((token.start for token in after_order if token.token_type in _CUTS_ROWS), None)
    if cut is None or after_order[0].token_type == TokenType.ALL:
        return sql
    return sql[:cut] + "".join(f", {position}" for position in tie_breakers) + " " + sql[cut:]


def outer_tokens(sql: str, dialect: Dialect) -> list[Token]:
    """Those outside all round brackets."""
    outer, depth = [], 0
    for token in _tokens(sql, dialect):
        if depth == 0:
            outer.append(token)
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
    return outer


def quoted(name: str, dialect: Dialect) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect.name)


def rows_as_select(columns: Mapping[str, str], rows: Sequence[Sequence[str | None]], dialect: Dialect) -> str:
    """`columns` gives each column's type under its name, as SQL spells both.

    {"id": "integer"}, [["7"]]   ->   select cast(c0 as integer) as id from (VALUES ('7')) AS seed(c0)
    """
    places = [f"c{index}" for index in range(len(columns))]
    casts = [f"cast({place} as {type}) as {name}" for place, (name, type) in zip(places, columns.items(), strict=True)]
    values = exp.values([tuple(row) for row in rows or [[None] * len(places)]], alias="seed", columns=places)
    source = exp.select("*").from_(values).sql(dialect.name)
    return f"select {', '.join(casts)} from ({source}) seed_rows" + ("" if rows else " where 1 = 0")
