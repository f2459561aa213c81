"""Finds the edits that carry a query over to moved tables.

With `marts.orders` moved to `sales.purchases`:

    select orders.id from marts.orders
    select purchases.id from sales.purchases
"""

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from dbt_reach.sql.renaming_proof import Prover
from dbt_reach.sql.renaming_text import TextEdit, Uncertain, quoted, span_of, spelled


def table_edits(tree: exp.Expr, prover: Prover) -> list[TextEdit]:
    if not any(parent.moved_to for parent in prover.parents.values()):
        return []
    try:
        return [edit for scope in traverse_scope(tree) for edit in _edits_in(scope, prover)]
    except SqlglotError:
        raise Uncertain("two of its tables go by one name") from None


def _edits_in(scope: Scope, prover: Prover) -> list[TextEdit]:
    edits = []
    for table, source in scope.selected_sources.values():
        if not isinstance(table, exp.Table) or source is not table:  # a CTE may have a table's name
            continue
        parent = prover.parents.get(tuple(part.name.lower() for part in table.parts)[-3:])
        if not parent or not parent.moved_to:
            continue
        edits.append(_replacing(table.parts, parent.moved_to, prover, needs_schema=True))
        if not table.alias:
            columns = (column for column in (*scope.columns, *scope.stars) if isinstance(column, exp.Column))
            qualified = (column.parts[:-1] for column in columns if column.table.lower() == table.name.lower())
            edits += [_replacing(qualifier, parent.moved_to, prover, needs_schema=False) for qualifier in qualified]
    return [edit for edit in edits if edit.text != prover.sql[edit.start : edit.end]]


def _replacing(written: list[exp.Expr], place: tuple[str, ...], prover: Prover, needs_schema: bool) -> TextEdit:
    """A database that is written before the schema stays."""
    parts = place if needs_schema else place[-len(written) :]
    start, end = span_of(*written[-len(parts) :])
    if len(written) > 1 and span_of(written[-1]) == span_of(written[-2]):  # one pair of quotes holds the whole path
        inside = [part.name for part in written if span_of(part) == span_of(written[-1])]
        return TextEdit(start, end, quoted(".".join([*inside[: -len(parts)], *parts]), prover.dialect))
    return TextEdit(start, end, ".".join(spelled(part, prover.dialect, like=written[-1]) for part in parts))
