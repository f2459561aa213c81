"""What an edit did to a query's joins, and to the tables that it reads."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from dbt_reach.core.graph import EPHEMERAL_PREFIX
from dbt_reach.core.phrases import some
from dbt_reach.sql.clause_text import and_terms, only_in, own_nodes, quoted, unqualified
from dbt_reach.sql.parse import Parsed


class ClauseEdit(NamedTuple):
    phrase: str
    """It follows the model's name: "gains the filter `total > 0`"."""
    join_alias: str | None = None
    """For a join that is new or has a new condition: what the query calls the joined side."""
    is_left_join: bool = False


class _Join(NamedTuple):
    target: str
    alias: str
    kind: str
    on: list[exp.Expr]


def join_edits(before: Parsed, after: Parsed) -> Iterator[ClauseEdit]:
    old, new = _joins(before), _joins(after)
    for join in list(new):
        if twin := next((other for other in old if _is_same(other, join)), None):
            old.remove(twin)
            new.remove(join)
    named = {join.target for join in (*old, *new)}
    for join in new:
        is_left = join.kind == "LEFT"
        was = next((other for other in old if other.target == join.target), None)
        if was is None:
            yield ClauseEdit(f"gains {_with_article(join.kind)} join to {join.target}", join.alias, is_left)
            continue
        old.remove(was)
        if was.kind != join.kind:
            yield ClauseEdit(f"changes its join to {join.target} from {was.kind} to {join.kind}")
        if join.on and not _has_same_condition(was, join):
            yield ClauseEdit(f"now joins {join.target} on {quoted(join.on, after.dialect)}", join.alias, is_left)
    for join in old:
        yield ClauseEdit(f"loses its {join.kind} join to {join.target}")

    dropped, added = _tables(before) - _tables(after) - named, _tables(after) - _tables(before) - named
    if dropped and added:
        yield ClauseEdit(f"reads {some(sorted(added), 2)} in place of {some(sorted(dropped), 2)}")


def _with_article(kind: str) -> str:
    return f"an {kind}" if kind[0] in "AIO" else f"a {kind}"


def _is_same(one: _Join, other: _Join) -> bool:
    return one.target == other.target and one.kind == other.kind and _has_same_condition(one, other)


def _has_same_condition(one: _Join, other: _Join) -> bool:
    old, new = [_either_way_round(term) for term in one.on], [_either_way_round(term) for term in other.on]
    return len(old) == len(new) and not only_in(old, new)


def _either_way_round(term: exp.Expr) -> exp.Expr:
    if not isinstance(term, exp.EQ):
        return term
    left, right = sorted((unqualified(term.left), unqualified(term.right)), key=hash)
    return exp.EQ(this=left, expression=right)


def _joins(parsed: Parsed) -> list[_Join]:
    ctes = _ctes(parsed)
    joins = []
    for join in own_nodes(parsed, exp.Join):
        on = and_terms(join.args.get("on")) + list(join.args.get("using") or ())
        kind = join.side or join.kind or ("INNER" if on or join.method else "CROSS")
        alias = join.this.alias_or_name.lower()
        joins.append(_Join(_table_behind(join.this, ctes) or alias or "a subquery", alias, kind, on))
    return joins


def _ctes(parsed: Parsed) -> dict[str, exp.Expr]:
    ctes = {cte.alias.lower(): cte.this for cte in parsed.tree.find_all(exp.CTE)}
    return {name: query for name, query in ctes.items() if not name.startswith(EPHEMERAL_PREFIX)}


def _table_behind(side: exp.Expr, ctes: dict[str, exp.Expr]) -> str | None:
    """`supplies` is called `stg_supplies` when it is `with supplies as (select * from stg_supplies)`."""
    if not isinstance(side, exp.Table):
        return None
    name = side.name.lower()
    query = None if side.db else ctes.get(name)
    if isinstance(query, exp.Select) and not query.args.get("joins") and not query.args.get("group"):
        source = query.args.get("from_")
        others = {other: cte for other, cte in ctes.items() if other != name}
        return (source and _table_behind(source.this, others)) or name
    return name.removeprefix(EPHEMERAL_PREFIX)


def _tables(parsed: Parsed) -> set[str]:
    ctes = _ctes(parsed)
    tables = (table for table in own_nodes(parsed, exp.Table) if table.db or table.name.lower() not in ctes)
    return {table.name.lower().removeprefix(EPHEMERAL_PREFIX) for table in tables if table.name}
