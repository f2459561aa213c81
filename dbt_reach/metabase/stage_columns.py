"""The columns that one query-builder stage can name: its source's, its joins', and those behind foreign keys."""

from collections.abc import Callable
from typing import NamedTuple

from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase.instance import Instance
from dbt_reach.metabase.mbql import Clause
from dbt_reach.metabase.stage_sources import Names, Output, Source, quoted

MAIN = "source"


class Column(NamedTuple):
    sql: str
    output: Output


class Columns:
    def __init__(self, main: Source, instance: Instance, joined_table: Callable[[object], str]) -> None:
        self.main = main
        self.joins: list[str] = []
        """The text of each join, explicit or implicit, in an order that binds."""
        self._instance, self._joined_table = instance, joined_table
        self._aliases = Names()
        self._aliases.unique(MAIN)
        self._joined: dict[str, tuple[str, Source]] = {}
        self._implicit: dict[str, str] = {}

    def join(self, alias: str, source: Source, kind: str, condition: Callable[[], str]) -> None:
        """The condition is worked out once the join's own columns can be named."""
        name = self._aliases.unique(alias)
        self._joined[alias] = name, source
        self.joins.append(f"{kind} join {source.sql} as {quoted(name)} on {condition()}")

    def joined(self, alias: str) -> Source:
        return self._joined[alias][1]

    def all_of(self, alias: str) -> list[Column]:
        name, source = self._joined[alias]
        shown = (output for output in source.outputs if output.name not in source.withheld)
        return [_through(name, alias, output) for output in shown]

    def star(self, alias: str) -> str | None:
        """For a join whose columns are not known."""
        name, source = self._joined[alias]
        return None if source.outputs else f"{quoted(name)}.*"

    def find(self, reference: Clause) -> Column:
        key = reference.args[0] if reference.args else None
        if not isinstance(key, int | str):
            raise Unanalysable("its query is malformed: a column has neither id nor name")
        options = reference.options
        alias, via = _text(options.get("join-alias")), options.get("source-field")
        if alias in self._joined:
            name, source = self._joined[alias]
            return _through(name, alias, self._within(source, key, None))
        if isinstance(via, int) and isinstance(key, int):
            inherited = self.main.by_id(key, via=via)
            return _own(inherited) if inherited else self._implicitly_joined(key, via, options)
        if isinstance(key, int) and not self.main.by_id(key):
            # Old cards leave the alias out where only a join has the column.
            for joined, (name, source) in self._joined.items():
                if output := source.by_id(key):
                    return _through(name, joined, output)
        return _own(self._within(self.main, key, alias))

    def _within(self, source: Source, key: int | str, join: str | None) -> Output:
        if isinstance(key, str):
            found = (join and source.by_name(f"{join}__{key}")) or source.by_name(key)
            name, id = key, None
        elif found := source.by_id(key, join):
            return found
        else:
            field = self._instance.field(key)
            if source.table not in (None, field.table_id):
                raise Unanalysable(f"it uses the column {field.name} of a table that it does not join")
            name, id = self._instance.column_name(field), key
            found = source.by_name(name)
        if not found and source.exhaustive:
            raise Unanalysable(f"it uses the column {name}, which its source does not return")
        return found or Output(name, name, id)

    def _implicitly_joined(self, id: int, via: int, options: dict[str, object]) -> Column:
        instance = self._instance
        wanted = _text(options.get("source-field-name")) or via
        key_join = _text(options.get("source-field-join-alias"))
        key = self.find(Clause("field", {"join-alias": key_join}, [wanted]))
        field = instance.field(id)
        table = instance.table_name(field.table_id)
        key_name = key.output.name if key.output.join is None else key.output.stem
        alias = "__via__".join(filter(None, [table[-1], key_name, key_join]))
        route = f"{quoted(*table)} {key.sql}"
        if route not in self._implicit:
            name = self._implicit[route] = self._aliases.unique(alias)
            target = key.output.target or instance.field(via).fk_target_field_id
            # Sync clears the target when that key disappears, and then Metabase has no column to name either.
            other = quoted(name, instance.column_name(instance.field(target))) if target else "null"
            self.joins.append(
                f"left join {self._joined_table(field.table_id)} as {quoted(name)} on {key.sql} = {other}"
            )
        column = instance.column_name(field)
        output = Output(f"{alias}__{field.name}", field.name, id, alias, via)
        return Column(quoted(self._implicit[route], column), output)


def _own(output: Output) -> Column:
    return Column(quoted(MAIN, output.name), output)


def _through(name: str, alias: str, output: Output) -> Column:
    return Column(quoted(name, output.name), output._replace(name=f"{alias}__{output.name}", join=alias, via=None))


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
