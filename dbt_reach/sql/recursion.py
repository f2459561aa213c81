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
    """The frame of a CTE that reads itself.

    It is bound once, with stand-ins for its own columns. Each value then takes in the columns whose stand-ins it reads:

        with recursive t as (select id as a, 0 as b from x union all select a + 1, a from t) ...

    Here `b` reads the stand-in for `a`, so it depends on all that `a` does: `x.id`.
    """
    own = f"#{name}"
    stand_ins = {
        column: Value(hash(("#", column)), value.type, frozenset([(own, column)]))
        for column, value in anchor.columns.items()
    }
    once = bind_with(Frame(stand_ins, Rows(hash("#")), rest=anchor.rest))
    rows = _close(Value(hash(once.rows), context=once.row_inputs), once, own)
    columns = {column: _close(value, once, own) for column, value in once.columns.items()}
    return Frame(columns, Rows(rows.fingerprint, leaves=MADE_UP), rows.inputs, once.rest, relations=once.relations)


def _close(value: Value, once: Frame, own: str) -> Value:
    reached: set[str] = set()
    pending = [value]
    while pending:
        for id, column in pending.pop().inputs:
            if id == own and column not in reached and column in once.columns:
                reached.add(column)
                pending.append(once.columns[column])
    names = sorted(reached)
    whole = combine(tuple(names), [value, *(once.columns[name] for name in names)], value.type)
    return replace(whole, sources=_without(own, whole.sources), context=_without(own, whole.context))


def _without(own: str, inputs: Inputs) -> Inputs:
    return frozenset(input for input in inputs if input[0] != own)


def with_options(frame: Frame, cte: exp.Expr, clause: exp.Expr, binder: Binder) -> Frame:
    """DuckDB's USING KEY, and SEARCH and CYCLE, which add columns. Any column may decide the rows then."""
    walks = [walk for key in ("search", "cycle") if (walk := clause.args.get(key))]
    if not walks and not cte.args.get("key_expressions"):
        return frame
    frame = frame.decided_by(repr([walks, cte.args.get("key_expressions")]), frame.values())
    names = [binder.name(name) for walk in walks for key in ("expression", "using") if (name := walk.args.get(key))]
    added = {name: Value(hash((frame.rows, name)), context=frame.row_inputs) for name in names}
    return replace(frame, columns=frame.columns | added)
