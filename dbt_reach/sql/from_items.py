"""One item of FROM: a table, a CTE, a subquery or a table function."""

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.graph import Name, Unanalysable
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.pivots import pivoted
from dbt_reach.sql.scope import Scope, Source
from dbt_reach.sql.table_functions import table_function
from dbt_reach.sql.values import Frame, Value, no_keys

_UNDERSTOOD = {"this", "db", "catalog", "alias", "joins", "laterals", "pivots", "hints", "indexed", "ordinality"}


def source_of(node: exp.Expr, scope: Scope) -> Source:
    source = _plain_source(node, scope)
    for pivot in node.args.get("pivots") or ():
        frame = scope.binder.renamed(pivoted(pivot, source, scope.binder), pivot.args.get("alias"))
        source = Source(pivot.alias.lower() or source.alias, frame)
    return source


def _plain_source(node: exp.Expr, scope: Scope) -> Source:
    binder, this = scope.binder, node.args.get("this")
    if isinstance(node, exp.Final):
        source = source_of(node.this, scope)
        source.frame = source.frame.decided_by("final", [])
        return source
    if isinstance(node, exp.Table) and (name := _table_name(node)):
        if len(name) > 1 and scope.source(name[0]) and not binder.lookup(name):  # an array of an earlier table
            path = node.copy()
            array = exp.Column(this=path.this, table=path.args.get("db"), db=path.args.get("catalog"))
            return table_function(exp.Unnest(expressions=[array]), node, scope)
        frame = _with_options(binder.table(name), node)
        return Source(node.alias.lower() or name[-1], binder.renamed(frame, node.args.get("alias")))
    if isinstance(node, exp.Subquery) and isinstance(this, exp.Table | exp.Subquery) and not node.alias:
        if this.args.get("joins"):
            raise Unanalysable("its SQL puts joins in brackets")
        return source_of(this, scope)
    if isinstance(node, exp.Subquery | exp.Values):
        # DuckDB makes a subquery lateral by itself, and elsewhere seeing more names does no harm.
        frame = binder.query(node, scope if scope.sources else scope.outer)
        if sample := node.args.get("sample"):
            frame = frame.decided_by("sample", [evaluate(sample, scope)])
    elif isinstance(node, exp.Lateral | exp.TableFromRows) and isinstance(this, exp.Query | exp.Values):
        frame = binder.query(this, scope)
    elif isinstance(node, exp.Lateral | exp.TableFromRows | exp.Table) and isinstance(this, exp.Func):
        return table_function(this, node, scope)
    elif isinstance(node, exp.Unnest | exp.Alias | exp.AtIndex | exp.Column | exp.Dot):
        return table_function(node, node, scope)
    else:
        raise Unanalysable(f"its SQL reads from something that cannot be followed ({(this or node).key})")
    alias = node.args.get("alias") or (this and this.args.get("alias"))
    return Source(alias.name.lower() if alias else "", binder.renamed(frame, alias))


def _table_name(table: exp.Table) -> Name | None:
    this = table.this
    if isinstance(this, exp.Identifier | exp.Dot):
        return tuple(part.name.lower() for part in table.parts if part.name)[-3:]
    # Snowflake's IDENTIFIER('a.b').
    named = this.this if isinstance(this, exp.DynamicIdentifier) else None
    if isinstance(named, exp.Literal):
        return tuple(part.strip('"') for part in named.name.lower().split("."))
    return None


def _with_options(frame: Frame, table: exp.Table) -> Frame:
    """Sampling, time travel and the like."""
    for key, option in table.args.items():
        if option and key not in _UNDERSTOOD:
            text = option.sql() if isinstance(option, exp.Expr) else repr(option)
            frame = replace(frame.decided_by(key, [Value(hash(text))]), keys=no_keys)
    return frame
