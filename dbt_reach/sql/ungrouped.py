"""Finds the columns of a grouped query that are neither grouped nor aggregated.

With `group by a, b + 1`, one may select `a * 2`, `(b + 1) * a` and `sum(c)`, and neither `b` nor `c + sum(c)`.
"""

from collections.abc import Iterator

from sqlglot import exp

from dbt_reach.core.graph import FaultKind
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.keywords import WRAPPERS
from dbt_reach.sql.scope import Aliases, Calls, Scope
from dbt_reach.sql.select_list import Output
from dbt_reach.sql.values import Value

_HIDE_THEIR_COLUMNS: tuple[type, ...] = (
    *(exp.AggFunc, exp.Anonymous, exp.List),  # these are, or may be, aggregates
    *WRAPPERS,
    *(exp.Query, exp.Lambda, exp.Comprehension, exp.Columns, exp.Dot),
)
_NOT_PART_OF_A_KEY = (exp.AggFunc, exp.Window, exp.Having, exp.Qualify, exp.Ordered)
_DEEPEST_KEY = 30
"""How far above a column we look for the key that holds it. Each step evaluates all that is below."""


def check_grouped(select: exp.Select, outputs: list[Output], keys: list[Value], scope: Scope) -> None:
    binder = scope.binder
    if binder.dialect.allows_ungrouped or binder.portable or any(s.frame.rest or s.loose for s in scope.sources):
        return
    groups = _Groups(keys, scope)
    for output in outputs:
        if output.value.fingerprint in groups.keys:
            continue
        if output.node:
            groups.check(output.node)
        elif not output.opaque and output.value.copy:  # from a star
            groups.report(output.name, output.value, None)
    names = {output.name for output in outputs}
    for key in ("having", "qualify", "order"):
        if clause := select.args.get(key):
            groups.check(clause, outputs=names)


class _Groups:
    def __init__(self, keys: list[Value], scope: Scope) -> None:
        self.scope = scope
        self.keys = {key.fingerprint for key in keys}
        self.keyed_tables: set[str] = set()
        if scope.binder.dialect.groups_by_primary_key:  # the catalog does not say which column that is
            tables = {id for source in scope.sources if source.is_table for id in source.frame.relations}
            grouped = [input for key in keys if key.copy for input in key.sources]
            self.keyed_tables = {id for id, name in grouped if id in tables and _looks_like_key(name, id)}

    def check(self, formula: exp.Expr, outputs: set[str] | None = None) -> None:
        for column in _loose_columns(formula):
            name = self.scope.binder.name(column.this)
            if not column.table and outputs and name in outputs:
                continue
            if self._is_own(column, name) and not self._is_in_a_key(column, formula):
                self.report(name, self._value(column), column)

    def report(self, name: str, value: Value, at: exp.Expr | None) -> None:
        if not (self.keyed_tables and all(id in self.keyed_tables for id, _ in value.sources)):
            message = f"column {name} is neither grouped nor aggregated"
            self.scope.binder.fault(FaultKind.GROUPING, name, value.sources, message, at)

    def _is_own(self, column: exp.Column, name: str) -> bool:
        """As opposed to an alias, an outer query's column, or a field."""
        if column.db or column.name.lower() in self.scope.variables:
            return False
        sources = [self.scope.source(column.table)] if column.table else self.scope.sources
        return any(source and name in source.frame.columns for source in sources)

    def _is_in_a_key(self, column: exp.Expr, formula: exp.Expr) -> bool:
        node = column
        for _ in range(_DEEPEST_KEY):
            if self._value(node).fingerprint in self.keys:
                return True
            if node is formula or node.parent is None or isinstance(node.parent, _NOT_PART_OF_A_KEY):
                return False
            node = node.parent
        return True

    def _value(self, node: exp.Expr) -> Value:
        """Evaluates a node a second time, and leaves no trace of that."""
        scope = self.scope
        kept = scope.calls, scope.alias_rank
        scope.calls, scope.alias_rank = Calls(), Aliases.SECOND
        scope.binder.spend(1)
        with scope.binder.ignoring_faults():
            value = evaluate(node, scope)
        scope.calls, scope.alias_rank = kept
        return value


def _looks_like_key(column: str, table: str) -> bool:
    """`id`, or the `order_id` of a table `orders` that dbt does not build: its own tables seldom have a primary key."""
    stem = column.removesuffix("_id")
    return column == "id" or (stem != column and not table.startswith("model.") and stem[:-1] in table.split(".")[-1])


def _loose_columns(formula: exp.Expr) -> Iterator[exp.Column]:
    """The columns outside any aggregate. Those of `sum(a) over (order by b)` are: a window sees only the groups."""
    pending = [formula]
    while pending:
        node = pending.pop()
        if type(node) is exp.Column:
            if type(node.this) is exp.Identifier:
                yield node
        elif _is_windowed(node) or not isinstance(node, _HIDE_THEIR_COLUMNS):
            pending += node.iter_expressions(reverse=True)


def _is_windowed(node: exp.Expr) -> bool:
    return type(node.parent) is exp.Window and node.arg_key == "this" and isinstance(node, exp.AggFunc)
