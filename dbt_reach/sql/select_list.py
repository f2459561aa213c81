"""The select list: each output's name and value, with aliases that other clauses can use."""

from dataclasses import dataclass

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.graph import Unanalysable
from dbt_reach.sql import stars
from dbt_reach.sql.expressions import column_parts, evaluate
from dbt_reach.sql.scope import Aliases, Scope
from dbt_reach.sql.values import NULL, UNNAMED, Rest, Value, combine, field_names, field_of, merge_rests

_NAMES_AFTER_FUNCTIONS = ("postgres", "redshift", "materialize", "risingwave")


@dataclass(slots=True)
class Output:
    name: str
    value: Value
    aggregates: bool = False
    opaque: bool = False
    """It calls a window function, or one that may be an aggregate."""
    bare: bool = True


class _Alias:
    """Evaluated when first used, which can be before the select list's turn."""

    def __init__(self, name: str, node: exp.Expr, scope: Scope) -> None:
        self.name, self.node, self.scope = name, node, scope
        self.output: Output | None = None
        self.busy = False

    def __call__(self) -> Value | None:
        if self.busy:
            return None
        output = self.evaluate()
        self.scope.aggregates += output.aggregates
        self.scope.opaque_calls += output.opaque
        return output.value

    def evaluate(self) -> Output:
        if not self.output:
            self.busy = True
            rank, self.scope.alias_rank = self.scope.alias_rank, item_rank(self.scope)
            self.output = _output(self.name, self.node, self.scope)
            self.busy, self.scope.alias_rank = False, rank
        return self.output


def item_rank(scope: Scope) -> Aliases:
    """How aliases rank in the select list and in WHERE."""
    dialect = scope.binder.dialect
    if scope.binder.portable or not dialect.reuses_aliases:
        return Aliases.HIDDEN
    return Aliases.FIRST if dialect.name == "clickhouse" else Aliases.SECOND


class SelectList:
    def __init__(self, select: exp.Select, scope: Scope) -> None:
        self.items, self.scope = select.expressions, scope
        self.aliases: dict[int, _Alias] = {}
        for position, item in enumerate(self.items):
            if type(item) is exp.Alias:
                name = scope.binder.name(item.args["alias"])
                alias = self.aliases[position] = _Alias(name, item.this, scope)
                scope.aliases.setdefault(name, alias)

    def bind(self) -> tuple[list[Output], Rest | None]:
        scope, binder = self.scope, self.scope.binder
        outputs: list[Output] = []
        rests = []
        scope.alias_rank = item_rank(scope)
        for position, item in enumerate(self.items):
            if (binder.portable or binder.generated) and (stand_in := self._optional(item)) is not None:
                outputs += stand_in
            elif binder.picks_columns and (picked := self._picked(item)) is not None:
                outputs += picked
            elif position in self.aliases:
                outputs.append(self.aliases[position].evaluate())
            elif stars.is_star(item):
                calls = scope.aggregates, scope.opaque_calls
                listed, rest = stars.expand(item, scope)
                is_computed = calls != (scope.aggregates, scope.opaque_calls)
                outputs += [Output(name, value, opaque=is_computed) for name, value in listed]
                rests += [rest] if rest else []
            elif type(item) is exp.Column and type(item.this) is exp.Identifier:
                outputs.append(Output(binder.name(item.this), evaluate(item, scope)))
            else:
                outputs += self._unaliased(item, position)
        return outputs, merge_rests(rests)

    def _optional(self, item: exp.Expr) -> list[Output] | None:
        """What stands in for an item that is written only while its column exists; None if it is an ordinary one."""
        scope, binder = self.scope, self.scope.binder
        node = item.unalias()
        if binder.portable:
            is_optional = isinstance(node, exp.Anonymous) and node.name.lower() == "if_exists"
            column = node.expressions[0] if is_optional else None
            return [] if isinstance(column, exp.Column) and not scope.find(column_parts(column)) else None
        column = node.this if isinstance(node, exp.Cast) else node
        if not isinstance(column, exp.Column) or (name := column.name.lower()) not in binder.generated:
            return None
        if any(known.lower() == name for source in scope.sources for known in source.frame.columns):
            return None
        looked_for = frozenset((id, name) for source in scope.sources for id in source.frame.relations)
        value = replace(NULL, context=looked_for, vanished=binder.generated[name])
        return [Output(binder.name(item.args.get("alias") or column.this), value)]

    def _picked(self, item: exp.Expr) -> list[Output] | None:
        """An item with COLUMNS(...) in it stands once for each column."""
        scope = self.scope
        if isinstance(item, exp.Apply):
            raise Unanalysable("its SQL applies a function to a list of columns")
        if isinstance(item, exp.Like | exp.ILike) and stars.is_star(item.this):
            return [Output(name, value) for name, value in stars.filtered(item, scope)]
        nodes = item.walk(prune=lambda node: isinstance(node, exp.Query))
        pattern = next((n for n in nodes if isinstance(n, exp.Columns) and not n.args.get("unpack")), None)
        if pattern is None:
            return None
        if item.alias:
            raise Unanalysable("its SQL renames the columns that a pattern picks")
        outputs = []
        for name, value in stars.matching(pattern, scope):
            scope.picked = value
            outputs.append(_output(name, item, scope))
        scope.picked = None
        return outputs

    def _unaliased(self, item: exp.Expr, position: int) -> list[Output]:
        binder = self.scope.binder
        node = item.this if isinstance(item, exp.Aliases) else item
        output = _output(self._default_name(item) or f"{UNNAMED}{position}", node, self.scope)
        if isinstance(item, exp.Aliases):  # `explode(map) AS (key, value)`
            names = [binder.name(name) for name in item.expressions]
            return [Output(name, combine(index, [output.value]), opaque=True) for index, name in enumerate(names)]
        if isinstance(item, exp.Explode) and binder.dialect.name == "duckdb":
            inner = evaluate(item.this, self.scope)
            if (inner.type or "").lower().startswith("struct") and not (inner.type or "").endswith("]"):
                return [Output(name, field_of(inner, name)) for name in field_names(inner) or ()]
        return [output]

    def _default_name(self, node: exp.Expr) -> str | None:
        binder = self.scope.binder
        node = node.unnest()
        if isinstance(node, exp.Column | exp.Dot) and node.name:
            return binder.name(node.this if isinstance(node, exp.Column) else node.expression)
        if binder.dialect.name not in _NAMES_AFTER_FUNCTIONS:
            return None
        if isinstance(node, exp.Cast | exp.Window | exp.Filter):
            return self._default_name(node.this)
        if isinstance(node, exp.Anonymous):
            return node.name.lower()
        return node.sql_name().lower() if isinstance(node, exp.Func) else None


def _output(name: str, node: exp.Expr, scope: Scope) -> Output:
    aggregates, opaque_calls = scope.aggregates, scope.opaque_calls
    value = evaluate(node, scope)
    is_bare = type(node) is exp.Column
    return Output(name, value, scope.aggregates > aggregates, scope.opaque_calls > opaque_calls, is_bare)
