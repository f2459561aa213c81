"""The select list: each output's name and value, with aliases that other clauses can use."""

import msgspec
from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.graph import Unparsable
from dbt_reach.sql import column_patterns, generators, stars
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.identifiers import column_parts
from dbt_reach.sql.names import find
from dbt_reach.sql.scope import Aliases, Scope
from dbt_reach.sql.values import NULL, UNNAMED, Rest, Value, merge_rests, spelt

_FUNCTION_NAMES: dict[type, str] = {exp.GroupConcat: "string_agg", exp.Trim: "btrim", exp.StrPosition: "position"}


class Output(msgspec.Struct):
    name: str
    value: Value
    aggregates: bool = False
    opaque: bool = False
    """It calls a window function, or one that may be an aggregate."""
    node: exp.Expr | None = None
    """Its formula. A column of a star has none."""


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
        self.scope.calls.aliases += 1
        self.scope.calls.aggregates += output.aggregates
        self.scope.calls.opaque += output.opaque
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
    return Aliases.FIRST if dialect.prefers_aliases else Aliases.SECOND


class SelectList:
    def __init__(self, select: exp.Select, scope: Scope) -> None:
        self.items, self.scope = select.expressions, scope
        self.aliases: dict[int, _Alias] = {}
        for position, item in enumerate(self.items):
            if type(item) is exp.Alias:
                if item.args.get("alias") is None or item.this is None:
                    raise Unparsable("an item of the select list is incomplete")
                name = scope.binder.name(item.args["alias"])
                alias = self.aliases[position] = _Alias(name, item.this, scope)
                scope.aliases.setdefault(name, alias)
        if scope.binder.dialect.has_time_windows and (group := select.args.get("group")):
            for key in group.expressions:  # GROUP BY window(...) makes a column of that name
                if isinstance(key, exp.Anonymous) and (name := key.name.lower()) in ("window", "session_window"):
                    scope.aliases.setdefault(name, _Alias(name, key, scope))
        if scope.binder.dialect.aliases_anywhere:
            for node in select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query)):
                if type(node) is exp.Alias and not isinstance(node.parent, exp.Join | exp.Star):
                    name = scope.binder.name(node.args["alias"])
                    scope.aliases.setdefault(name, _Alias(name, node.this, scope))

    def bind(self) -> tuple[list[Output], Rest | None]:
        scope, binder = self.scope, self.scope.binder
        outputs: list[Output] = []
        rests = []
        keeps_capitals = binder.dialect.case == "ignored"  # elsewhere they are in our name already, or are lost
        scope.alias_rank = item_rank(scope)
        for position, item in enumerate(self.items):
            if (binder.portable or binder.generated) and (stand_in := self._optional(item)) is not None:
                outputs += stand_in
            elif binder.picks_columns and (picked := self._picked(item)) is not None:
                outputs += picked
            elif position in self.aliases:
                output = self.aliases[position].evaluate()
                outputs.append(_as_written(output, item.args["alias"]) if keeps_capitals else output)
            elif type(item) is exp.Column and type(name := item.args["this"]) is exp.Identifier:
                output = Output(binder.name(name), evaluate(item, scope), node=item)
                outputs.append(_as_written(output, name) if binder.dialect.spells_as_selected else output)
            elif stars.is_star(item):
                calls = scope.calls.aggregates, scope.calls.opaque
                listed, rest = stars.expand(item, scope)
                is_computed = calls != (scope.calls.aggregates, scope.calls.opaque)
                outputs += [Output(name, value, False, is_computed) for name, value in listed]
                rests += [rest] if rest else []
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
            return [] if isinstance(column, exp.Column) and not find(column_parts(column), scope) else None
        column = node.this if isinstance(node, exp.Cast) else node
        if not isinstance(column, exp.Column) or (name := column.name.lower()) not in binder.generated:
            return None
        if any(known.lower() == name for source in scope.sources for known in source.frame.columns):
            return None
        looked_for = frozenset((id, name) for source in scope.sources for id in source.frame.relations)
        value = replace(NULL, context=looked_for, vanished=binder.generated[name])
        return [Output(binder.name(item.args.get("alias") or column.this), value)]

    def _picked(self, item: exp.Expr) -> list[Output] | None:
        copies = column_patterns.repeated(item, self.scope)
        if copies is None:
            return None
        outputs = []
        for name, formula, column in copies:
            self.scope.picked = column
            outputs.append(_output(name, formula, self.scope))
        self.scope.picked = None
        return outputs

    def _unaliased(self, item: exp.Expr, position: int) -> list[Output]:
        scope, binder = self.scope, self.scope.binder
        is_unnest = isinstance(item, exp.Explode) and binder.dialect.unnests_structs
        if is_unnest and (fields := generators.unnested_struct(item, scope)):
            return [Output(name, value, opaque=True) for name, value in fields]
        # Spark's `explode(map) AS (key, value)`.
        call, names = (item.this, item.expressions) if isinstance(item, exp.Aliases) else (item, [])
        output = _output(self._default_name(item) or f"{UNNAMED}{position}", call, scope)
        if names or binder.dialect.names_generated_columns:
            if columns := generators.generated(call, output.value, [binder.name(name) for name in names], scope):
                return [Output(name, value, opaque=True) for name, value in columns]
            if isinstance(call, exp.Explode):
                output.name = "col"
        return [output]

    def _default_name(self, node: exp.Expr) -> str | None:
        binder = self.scope.binder
        node = node.unnest()
        named = node.this if isinstance(node, exp.Column) else node.expression if isinstance(node, exp.Dot) else None
        if isinstance(named, exp.Identifier):
            return binder.name(named)
        if not binder.dialect.names_outputs_after_functions:
            return None
        if isinstance(node, exp.Cast | exp.Window | exp.Filter | exp.WithinGroup | exp.Bracket):
            return self._default_name(node.this)
        if isinstance(node, exp.Select) and node.expressions:
            return node.expressions[0].alias.lower() or self._default_name(node.expressions[0])
        if not isinstance(node, exp.Func) or (isinstance(node, exp.Binary) and "start" not in node.meta):
            return None
        if "start" in node.meta:  # the parser renames functions, and the warehouse does not
            return binder.text[node.meta["start"] : node.meta["end"] + 1].strip('"').lower()
        return _FUNCTION_NAMES.get(type(node)) or node.sql_name().lower()


def _as_written(output: Output, name: exp.Expr) -> Output:
    written = name.args.get("this")
    if written == output.name and output.value.spelling is None:
        return output
    return replace(output, value=spelt(output.value, str(written)))


def _output(name: str, node: exp.Expr, scope: Scope) -> Output:
    aggregates, opaque_calls = scope.calls.aggregates, scope.calls.opaque
    value = evaluate(node, scope)
    return Output(name, value, scope.calls.aggregates > aggregates, scope.calls.opaque > opaque_calls, node)
