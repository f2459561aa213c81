"""Translates a query-builder card, stage by stage, into portable SQL."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from dbt_reach.core.graph import Name, Unanalysable
from dbt_reach.metabase import mbql_operators
from dbt_reach.metabase.cycles import cycle_error
from dbt_reach.metabase.instance import Instance, Unreadable
from dbt_reach.metabase.mbql import Clause, Join, Native, Stage, stages_of
from dbt_reach.metabase.native import MAX_CHARACTERS
from dbt_reach.metabase.replies import Table
from dbt_reach.metabase.stage_columns import MAIN, Column, Columns
from dbt_reach.metabase.stage_sources import Names, Output, Pinned, Source, quoted
from dbt_reach.sql.masking import Masks

_JOINS = {"left-join": "left", "right-join": "right", "inner-join": "inner", "full-join": "full"}
_PRUNES_FIELDS = 51
"""From this release, a column that a card only lists is left out once it is gone."""
_LISTS_JOINED_TABLES = 56
"""From this release, Metabase's SQL names every column of a joined table, whether or not the card uses it."""


class Builder:
    def __init__(
        self, instance: Instance, card_source: Callable[[object], Source], native_source: Callable[[Native], Source]
    ) -> None:
        self.instance = instance
        self.sorted_fields: set[int] = set()
        self.joined_whole: dict[Name, None] = {}
        self.remedy: str | None = None
        """Set once the query lists columns that no sync will take off the list."""
        self._card_source, self._native_source = card_source, native_source

    def query(self, stages: list[Stage]) -> Source:
        """The last stage, as a query in parentheses."""
        stages = self._with_metric_source(stages)
        source = self.source(stages[0])
        for stage in stages[1:] if stages[0].native else stages:
            source = _Select(stage, source, self).translate()
        return source

    def source(self, stage: Stage) -> Source:
        if stage.native:
            return self._native_source(stage.native)
        if stage.card is not None:
            return self._card_source(stage.card)
        return _table_source(self.instance.table(stage.table), self.instance)

    def joined_table(self, id: object) -> str:
        """What stands for a table in a join."""
        name = self.instance.table_name(id)
        if self.instance.release < _LISTS_JOINED_TABLES:
            return quoted(*name)
        self.joined_whole[tuple(part.lower() for part in name)] = None
        table = self.instance.table(id)
        if not table.visibility_type or not (pinned := _never_synced(table)):
            return quoted(*name)
        self.remedy = pinned.remedy
        return f"(select {', '.join(map(quoted, pinned.columns))} from {quoted(*name)})"

    def pinned(self, source: Source) -> Pinned | None:
        """To be asked where the query lists the source's columns."""
        pinned = source.pinned() if source.pinned else None
        self.remedy = pinned.remedy if pinned else self.remedy
        return pinned

    def _with_metric_source(self, stages: list[Stage]) -> list[Stage]:
        """A question that starts from a metric reads the metric's source, not its result."""
        first = stages[0]
        if first.card is None or self.instance.card(first.card).kind != "metric" or not first.aggregations:
            return stages
        *earlier, last = stages_of(self.instance.card(first.card).dataset_query)
        first.table, first.card = last.table, last.card
        return [*earlier, *stages]


class _Select:
    def __init__(self, stage: Stage, main: Source, builder: Builder) -> None:
        self._stage, self._builder, self._instance = stage, builder, builder.instance
        self._columns = Columns(main, builder.instance, builder.joined_table)
        self._joined: set[str] = set()
        self._custom = stage.expressions
        self._custom_sql: dict[str, str] = {}
        self._open: list[tuple[str, object]] = []
        self._conditions: list[str] = []
        self._names, self._masks = Names(), Masks()
        self._items: list[str] = []
        self._outputs: list[Output] = []
        self._exhaustive = True
        self._length = 0

    def translate(self) -> Source:
        stage = self._stage
        self._join(stage.joins)
        if stage.aggregations or stage.breakouts:
            self._summarise()
        else:
            self._list()
        where = " and ".join(map(self._sql, stage.filters))
        order = ", ".join(self._sort_key(clause) for clause in stage.order_by)
        # Metabase leaves an unused custom column out of its SQL, but still makes that column's implicit joins.
        for name in stage.expressions:
            self._custom_column(name)
        clauses = [
            f"select {', '.join(self._items) or 'null'}",
            f"from {self._columns.main.sql} as {quoted(MAIN)}",
            *self._columns.joins,
            where and f"where {where}",
            stage.breakouts and f"group by {', '.join(str(n + 1) for n in range(len(stage.breakouts)))}",
            order and f"order by {order}",
            stage.limited and "limit 2",
        ]
        sql = " ".join(clause for clause in clauses if isinstance(clause, str) and clause)
        return Source(f"({sql})", self._outputs, self._exhaustive)

    def _join(self, joins: list[Join]) -> None:
        for join in joins:
            if join.strategy not in _JOINS:
                raise Unanalysable("the kind of one of its joins is not understood")
            if join.alias not in self._joined:
                self._joined.add(join.alias)
                first = join.stages[0]
                is_bare = join.stages == [Stage(first.table, first.card, first.native)]
                source = self._builder.source(first) if is_bare else self._builder.query(join.stages)
                if source.table is not None:
                    source = replace(source, sql=self._builder.joined_table(source.table))
                self._columns.join(join.alias, source, _JOINS[join.strategy], partial(self._all, join.conditions))

    def _summarise(self) -> None:
        for breakout in self._stage.breakouts:
            self._add(self._sql(breakout), self._output_of(breakout))
        for aggregation in self._stage.aggregations:
            sql, name = self._sql(aggregation), self._aggregate_name(aggregation)
            self._add(sql, Output(name, name))

    def _list(self) -> None:
        stage = self._stage
        if not stage.fields:
            self._list_source()
        listed: set[str] = set()
        custom = [Clause("expression", {}, [name]) for name in stage.expressions]
        for reference in [*(stage.fields or custom), *(field for join in stage.joins for field in _fields_of(join))]:
            if reference.operator != "field":
                self._add(self._sql(reference), self._output_of(reference))
            elif (column := self._columns.find(reference)).sql not in listed:
                listed.add(column.sql)
                self._add_listed(column, optional=self._is_pruned(column.output))
        for join in (join for join in stage.joins if join.fields is None):
            if star := self._columns.star(join.alias):
                self._items.append(star)
                self._exhaustive = False
            pinned = self._builder.pinned(self._columns.joined(join.alias))
            for column in self._columns.all_of(join.alias):
                if column.sql not in listed:
                    self._add_listed(column, optional=not (pinned and pinned.holds(column.output.stem)))

    def _list_source(self) -> None:
        """A stage that picks no columns shows all those of its source."""
        main = self._columns.main
        if pinned := self._builder.pinned(main):
            for name in (name for name in pinned.columns if name not in main.withheld):
                column = quoted(MAIN, name)
                self._items.append(column if pinned.holds(name) else f"if_exists({column}) as {quoted(name)}")
        else:
            withheld = f" except ({', '.join(map(quoted, main.withheld))})" if main.withheld else ""
            self._items.append(f"{quoted(MAIN)}.*{withheld}")
        shown = (output for output in main.outputs if output.name not in main.withheld)
        self._outputs = [output._replace(name=self._names.unique(output.name)) for output in shown]
        self._exhaustive = main.exhaustive

    def _is_pruned(self, output: Output) -> bool:
        """Whether a sync takes the column off the card's list once it is gone."""
        if self._instance.release < _PRUNES_FIELDS:
            return False
        if output.field is None:  # sync knows nothing of a native query's columns
            return not self._columns.main.native
        if hidden := self._instance.hidden_table_of(output.field):
            self._builder.remedy = _unhide(hidden)
        return not hidden

    def _add_listed(self, column: Column, optional: bool) -> None:
        self._add(f"if_exists({column.sql})" if optional else column.sql, column.output)

    def _add(self, sql: str, output: Output) -> None:
        output = output._replace(name=self._names.unique(output.name))
        self._items.append(f"{sql} as {quoted(output.name)}")
        self._outputs.append(output)

    def _output_of(self, clause: Clause) -> Output:
        if clause.operator == "field":
            return self._columns.find(clause).output
        name = str(clause.args[0]) if clause.operator == "expression" and clause.args else "expression"
        return Output(name, name)

    def _aggregate_name(self, clause: Clause) -> str:
        if name := clause.options.get("name"):
            return str(name)
        if clause.operator in ("metric", "measure"):
            with self._saved(clause) as stage:
                return self._aggregate_name(stage.aggregations[0])
        if clause.operator == "sum-where" and clause.args and isinstance(clause.args[0], Clause):
            return f"sum_where_{self._output_of(clause.args[0]).stem}"
        is_simple = clause.operator in mbql_operators.AGGREGATES
        return mbql_operators.RESULT_NAMES.get(clause.operator, clause.operator) if is_simple else "expression"

    def _sort_key(self, clause: Clause) -> str:
        if clause.operator not in ("asc", "desc") or len(clause.args) != 1:
            raise Unanalysable("its sort order is not understood")
        key = clause.args[0]
        if isinstance(key, Clause) and key.operator == "field" and (field := self._output_of(key).field):
            self._builder.sorted_fields.add(field)
        return f"{self._sql(key)} {clause.operator}"

    def _all(self, conditions: list[Any]) -> str:
        return f"({' and '.join(map(self._sql, conditions)) or 'true'})"

    def _sql(self, value: Any) -> str:
        sql = self._clause(value) if isinstance(value, Clause) else mbql_operators.literal(value, self._masks)
        # Definitions that each use another twice would double the text at every level.
        self._length += len(sql)
        if self._length > MAX_CHARACTERS:
            raise Unanalysable(f"it expands to more than {MAX_CHARACTERS:,} characters")
        return sql

    def _clause(self, clause: Clause) -> str:
        operator, options, args = clause
        match operator, args:
            case "field", _:
                return mbql_operators.bucketed(self._field(clause), options)
            case "expression", [str(name), *_]:
                return mbql_operators.bucketed(self._custom_column(name), options)
            case "aggregation", [key, *_]:
                return self._aggregation(key)
            case "segment", _:
                with self._saved(clause) as stage:
                    return self._all(stage.filters)
            case "metric" | "measure", _:
                return self._metric(clause)
            case "case" | "if", [list(branches), *default]:
                return self._case(branches, default)
        sql = [self._sql(arg) for arg in args]
        if operator in mbql_operators.AGGREGATES:
            whole = mbql_operators.aggregate(operator, sql, self._conditions)
        elif operator in ("+", "-") and any(isinstance(arg, Clause) and arg.operator == "interval" for arg in args):
            whole = mbql_operators.call("datetime-add", sql)
        else:
            whole = mbql_operators.call(operator, sql)
        # Some operators keep only their first argument, and a column among the rest would go unseen.
        if any('"' in part and part not in whole for part in sql[1:]):
            raise Unanalysable(f"its {operator[:40]!r} clause is not understood")
        return whole

    def _field(self, reference: Clause) -> str:
        column = self._columns.find(reference)
        if isinstance(id := reference.args[0], int) and self._instance.is_converted(id):
            return f"mbql_converted({column.sql})"
        return column.sql

    def _case(self, branches: list[Any], default: list[Any]) -> str:
        if not branches or not all(isinstance(branch, list) and len(branch) == 2 for branch in branches):
            raise Unanalysable("its 'case' clause is not understood")
        whens = " ".join(f"when {self._sql(test)} then {self._sql(value)}" for test, value in branches)
        return f"case {whens} else {self._sql(default[0] if default else None)} end"

    def _custom_column(self, name: str) -> str:
        if name not in self._custom:  # of an earlier stage
            return self._columns.find(Clause("field", {}, [name])).sql
        if name not in self._custom_sql:
            with self._opened("custom column", name):
                self._custom_sql[name] = f"({self._sql(self._custom[name])})"
        return self._custom_sql[name]

    def _aggregation(self, key: object) -> str:
        for index, clause in enumerate(self._stage.aggregations):
            if key in (index, clause.options.get("lib/uuid", index)):
                with self._opened("aggregation", index):
                    return self._sql(clause)
        raise Unanalysable("it refers to an aggregation that it does not have")

    def _metric(self, clause: Clause) -> str:
        with self._saved(clause) as stage:
            outer = self._custom, self._custom_sql, self._conditions
            self._custom, self._custom_sql = stage.expressions, {}  # the question's may have the same names
            self._join(stage.joins)
            self._conditions = [*self._conditions, *map(self._sql, stage.filters)]
            sql = self._sql(stage.aggregations[0])
            self._custom, self._custom_sql, self._conditions = outer
            return sql

    @contextmanager
    def _saved(self, clause: Clause) -> Iterator[Stage]:
        """The stage that defines a segment, a measure or a metric."""
        kind, id = clause.operator, clause.args[0] if clause.args else None
        with self._opened(kind, id):
            stage = stages_of(self._instance.definition(kind, id))[-1]
            if kind != "segment" and not stage.aggregations:
                raise Unanalysable(f"{kind} {id} has no aggregation")
            yield stage

    @contextmanager
    def _opened(self, kind: str, key: object) -> Iterator[None]:
        if (kind, key) in self._open:
            if self._instance.is_card(kind):
                cycle = [id for other, id in self._open[self._open.index((kind, key)) :] if other == kind]
                raise cycle_error(list(map(self._instance.card, cycle)))
            raise Unreadable(f"{kind} {key} is defined by itself")
        self._open.append((kind, key))
        yield
        self._open.pop()


def _table_source(table: Table, instance: Instance) -> Source:
    if table.id not in instance.sources:
        fields = [field for field in table.fields or () if not field.is_nested]
        instance.sources[table.id] = Source(
            quoted(*instance.table_name(table.id)),
            [Output(field.name, field.name, field.id) for field in fields],
            table=table.id,
            withheld=[field.name for field in fields if field.visibility_type in ("sensitive", "retired")],
            pinned=partial(_never_synced, table) if table.visibility_type else None,
        )
    return instance.sources[table.id]


def _never_synced(table: Table) -> Pinned | None:
    names = [field.name for field in table.fields or () if not field.is_nested]
    return Pinned(names, {name.lower() for name in names}, _unhide(table)) if names else None


def _unhide(table: Table) -> str:
    return f"Metabase never syncs the hidden table {table.name}. Unhide it, and sync after the deploy."


def _fields_of(join: Join) -> list[Clause]:
    return [field._replace(options={"join-alias": join.alias} | field.options) for field in join.fields or ()]
