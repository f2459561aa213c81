"""Reads the simple form of UPDATE, whose new values come from the row itself. Its SQL stays as it was written."""

from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql.parse import parse
from dbt_reach.sql.splicing import outer_tokens

_BEYOND_THE_ROW = (exp.Query, exp.Table, exp.AggFunc, exp.Window, exp.Star)


class Assignment(NamedTuple):
    column: str
    """Under the name that `Dialect.written` gives."""
    sql: str
    is_untyped: bool
    """A string or NULL, which takes the type of the column."""


class Update(NamedTuple):
    assignments: list[Assignment]
    condition: str | None


def read_update(clauses: str, dialect: Dialect) -> Update:
    """`clauses` is what follows SET, as in `a = 1, b = b + 1 where c`. Raises `Unanalysable` for any other form."""
    sql = f"select {clauses}"  # each assignment then reads as a comparison
    select = parse(sql, dialect).tree
    if {key for key, value in select.args.items() if value} - {"expressions", "where"}:
        raise Unanalysable("it has more than SET and WHERE")
    for node in select.walk():
        if node is not select and _is_beyond_the_row(node):
            raise Unanalysable("it reads more than the row")

    tokens = outer_tokens(sql, dialect)
    where = next((token for token in tokens if token.token_type == TokenType.WHERE), None)
    end = where.start if where else len(sql)
    commas = [token.start for token in tokens if token.token_type == TokenType.COMMA and token.start < end]
    if len(commas) + 1 != len(select.expressions):
        raise Unanalysable("its assignments cannot be told apart")
    starts = [len("select "), *(comma + 1 for comma in commas)]
    assignments = [_assignment(sql[start:stop], dialect) for start, stop in zip(starts, [*commas, end], strict=True)]
    if len({assignment.column for assignment in assignments}) < len(assignments):
        raise Unanalysable("it sets a column twice")
    return Update(assignments, sql[where.end + 1 :] if where else None)


def _is_beyond_the_row(node: exp.Expr) -> bool:
    if isinstance(node, exp.Column):
        return bool(node.table) or node.name.lower() in ("default", "rowid", "ctid")
    return isinstance(node, _BEYOND_THE_ROW)


def _assignment(text: str, dialect: Dialect) -> Assignment:
    left, _, right = text.partition("=")
    column, value = (parse(f"select {side}", dialect).tree.expressions for side in (left, right))
    if [type(node) for node in column] != [exp.Column] or len(value) != 1 or isinstance(value[0], exp.Alias):
        raise Unanalysable("it is no plain assignment")
    name = dialect.written(column[0].name, column[0].this.quoted)
    return Assignment(name, right, value[0].is_string or isinstance(value[0], exp.Null))
