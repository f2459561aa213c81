"""One item of FROM: a table, a CTE, a subquery, a table function, or joins in brackets."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.graph import Name, Unanalysable
from dbt_reach.core.refusals import Slip
from dbt_reach.sql import joins
from dbt_reach.sql.pivots import with_pivots
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.table_functions import table_function
from dbt_reach.sql.values import ONE_ROW, Frame, no_keys

_UNDERSTOOD = {"this", "db", "catalog", "alias", "joins", "pivots", "hints", "indexed", "ordinality"}
_RESERVED = {"group", "order", "and", "or", "case", "else", "then", "when", "null", "distinct", "in", "is"}
_TAKE_A_NAME = ("query_table", "table")


def source_of(node: exp.Expr, scope: Scope) -> Source:
    source = _plain_source(node, scope)
    if source.alias in _RESERVED and (alias := node.args.get("alias")) and not alias.this.args.get("quoted"):
        scope.binder.slip(Slip.RESERVED_ALIAS, f"{source.alias.upper()} is a keyword, and cannot name a table", alias)
    return with_pivots(node, source, scope.binder)


def is_from_item(node: exp.Expr) -> bool:
    """Whether what stands in brackets is more than a query."""
    if isinstance(node, exp.Subquery):
        return any(map(node.args.get, ("alias", "joins", "pivots", "sample"))) or is_from_item(node.this)
    return isinstance(node, exp.Table | exp.Unnest | exp.Lateral | exp.TableFromRows)


def _plain_source(node: exp.Expr, scope: Scope) -> Source:
    binder, this = scope.binder, node.args.get("this")
    if isinstance(node, exp.Final):
        source = source_of(node.this, scope)
        source.frame = source.frame.decided_by("final", [])
        return source
    if isinstance(node, exp.Table | exp.TableFromRows) and (name := _table_name(node)):
        return _table(name, node, scope)
    if isinstance(node, exp.Subquery) and is_from_item(node.this):
        source = joins.joined_source(node.this, scope)
        frame = source.frame = _with_options(source.frame, node)
        if not node.alias:
            return source
    elif isinstance(node, exp.Subquery):
        # DuckDB makes a subquery lateral by itself, and elsewhere seeing more names does no harm.
        frame = _with_options(binder.query(node.this, scope if scope.sources else scope.outer), node)
    elif isinstance(node, exp.Values):
        frame = binder.query(node, scope if scope.sources else scope.outer)
    elif isinstance(node, exp.Lateral | exp.TableFromRows) and isinstance(this, exp.Query | exp.Values):
        frame = binder.query(this, scope)
    elif isinstance(node, exp.Lateral | exp.TableFromRows | exp.Table) and isinstance(this, exp.Func | exp.Dot):
        return table_function(this, node, scope)
    elif _is_spread(node):
        return table_function(node, node, scope)
    else:
        raise Unanalysable(f"its SQL reads from something that cannot be followed ({(this or node).key})")
    alias = node.args.get("alias") or (this and this.args.get("alias"))
    if not alias and binder.proofreads:
        binder.slip(Slip.UNNAMED_SUBQUERY, "a subquery in FROM has no alias", node)
    return Source(alias.name.lower() if alias else "", binder.renamed(frame, alias))


def _is_spread(node: exp.Expr) -> bool:
    """UNNEST, ROWS FROM, or Redshift's walk through an array or an object."""
    if isinstance(node, exp.Pivot):
        return isinstance(node.this, exp.Alias | exp.AtIndex)
    return bool(node.args.get("rows_from")) or isinstance(
        node, exp.Unnest | exp.Alias | exp.AtIndex | exp.Column | exp.Dot
    )


def _table(name: Name, node: exp.Expr, scope: Scope) -> Source:
    binder = scope.binder
    if len(name) > 1 and scope.source_in_sight(name[0]) and not binder.lookup(name):  # an array of an earlier table
        path = node.copy()
        array = exp.Column(this=path.this, table=path.args.get("db"), db=path.args.get("catalog"))
        return table_function(exp.Unnest(expressions=[array]), node, scope)
    if name == ("dual",) and binder.dialect.has_dual and not binder.lookup(name):
        return Source("dual", Frame({}, ONE_ROW))
    frame = _with_options(binder.table(name, node), node)
    frame = binder.renamed(frame, node.args.get("alias"))
    return Source(node.alias.lower() or name[-1], frame, is_table=not binder.is_cte(name))


def _table_name(table: exp.Table | exp.TableFromRows) -> Name | None:
    this = table.this
    if isinstance(table, exp.Table) and isinstance(this, exp.Identifier | exp.Dot):
        return tuple(part.name.lower() for part in table.parts if part.name)[-3:]
    # A name in a string: Snowflake's IDENTIFIER('a.b') and TABLE('a.b'), DuckDB's query_table('a.b').
    if isinstance(this, exp.DynamicIdentifier):
        this = this.this
    elif isinstance(this, exp.Anonymous) and this.name.lower() in _TAKE_A_NAME and len(this.expressions) == 1:
        this = this.expressions[0]
    if isinstance(this, exp.Literal):
        return tuple(part.strip('"') for part in this.name.lower().split("."))[-3:]
    return None


def _with_options(frame: Frame, table: exp.Expr) -> Frame:
    """Sampling, time travel and the like."""
    options = {key: option for key, option in table.args.items() if option and key not in _UNDERSTOOD}
    return replace(frame.decided_by(repr(options), []), keys=no_keys) if options else frame
