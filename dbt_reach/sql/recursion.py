"""WITH RECURSIVE."""

from __future__ import annotations

from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.graph import Rows, Unanalysable
from dbt_reach.sql.values import MADE_UP, Frame, Inputs, Value, combine

if TYPE_CHECKING:
    from dbt_reach.sql.binder import Binder


def _bare_tables(node: exp.Expr) -> set[str]:
    return {table.name.lower() for table in node.find_all(exp.Table) if not table.db}


def in_order_of_use(clause: exp.Expr) -> list[exp.Expr]:
    """Under RECURSIVE a CTE can read a later one."""
    if not clause.args.get("recursive"):
        return list(clause.expressions)
    ctes = {cte.alias.lower(): cte for cte in clause.expressions}
    reads = {name: sorted(n for n in _bare_tables(cte) if n in ctes and n != name) for name, cte in ctes.items()}
    try:
        return [ctes[name] for name in TopologicalSorter(reads).static_order()]
    except CycleError:
        raise Unanalysable("its SQL has CTEs that read each other") from None


def anchor_of(name: str, union: exp.Expr) -> exp.Expr | None:
    """The arm that starts the recursion, if the union does recurse."""
    anchor = union
    while isinstance(anchor, exp.Union):
        anchor = anchor.this
    return anchor if name in _bare_tables(union) and name not in _bare_tables(anchor) else None


def closed(name: str, anchor: Frame, bind_with: Callable[[Frame], Frame]) -> Frame:
    """Binds the CTE once with stand-ins for its own columns, then closes each value over the stand-ins it reads."""
    own = f"#{name}"
    stand_ins = {n: Value(hash((own[0], n)), v.type, frozenset([(own, n)])) for n, v in anchor.columns.items()}
    once = bind_with(Frame(stand_ins, Rows(hash(own[0])), rest=anchor.rest))

    def close(value: Value) -> Value:
        reached = {column for id, column in value.inputs if id == own}
        pending = list(reached)
        while pending:
            fresh = {column for id, column in once.columns[pending.pop()].inputs if id == own} - reached
            reached |= fresh
            pending += fresh
        whole = combine(tuple(sorted(reached)), [value, *(once.columns[name] for name in sorted(reached))], value.type)
        return replace(whole, sources=outside(whole.sources), context=outside(whole.context))

    def outside(inputs: Inputs) -> Inputs:
        return frozenset(input for input in inputs if input[0] != own)

    rows = close(Value(hash(once.rows), context=once.row_inputs))
    columns = {name: close(value) for name, value in once.columns.items()}
    return Frame(columns, Rows(rows.fingerprint, leaves=MADE_UP), rows.inputs, once.rest, relations=once.relations)


def with_options(frame: Frame, cte: exp.Expr, clause: exp.Expr, binder: Binder) -> Frame:
    """DuckDB's USING KEY, and SEARCH and CYCLE, which add columns. Any column may decide the rows then."""
    walks = [walk for key in ("search", "cycle") if (walk := clause.args.get(key))]
    if not walks and not cte.args.get("key_expressions"):
        return frame
    frame = frame.decided_by(repr([walks, cte.args.get("key_expressions")]), frame.values())
    names = [binder.name(name) for walk in walks for key in ("expression", "using") if (name := walk.args.get(key))]
    added = {name: Value(hash((frame.rows, name)), context=frame.row_inputs) for name in names}
    return replace(frame, columns=frame.columns | added)
