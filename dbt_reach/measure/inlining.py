"""Makes each recomputed node a CTE on each side, and points the queries that read it there."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from dbt_reach.core.graph import Effect, Name, Unanalysable
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.storage import is_incremental
from dbt_reach.measure.not_measured import NotMeasurable
from dbt_reach.measure.recipes import Recipes
from dbt_reach.measure.recomputed import BOTH, Scope, Side
from dbt_reach.measure.traits import Traits
from dbt_reach.sql.splicing import Select, read_select

MAX_CHARACTERS = 1_000_000
MAX_COPIES = 100
"""Where each reference to a CTE is a copy of it, a deep project multiplies into millions."""


class TooLong(NotMeasurable):
    pass


@dataclass(frozen=True)
class Linked:
    """A query on one side. It reads CTEs in place of the nodes that are recomputed."""

    side: Side
    sql: str
    reads: tuple[str, ...]
    """The recomputed nodes, once for each time that it names one."""
    stored: tuple[str, ...]
    """The nodes that it reads as production stores them."""


class Inliner:
    def __init__(self, scope: Scope, recipes: Recipes, traits: Traits) -> None:
        self._scope, self._recipes, self._traits = scope, recipes, traits
        self.dialect = scope.edits.base.dialect
        self.refused: dict[str, str] = {}
        """The nodes that the warehouse refuses on the head, each with a phrase. Nothing behind them is measured."""
        self._numbers = {id: number for number, id in enumerate(sorted(scope.recomputed))}
        self._nodes: dict[tuple[str, Side], Linked | NotMeasurable] = {}

    def read(self, sql: str, owner: str) -> Select:
        try:
            select = read_select(sql, self.dialect)
        except Unanalysable as reason:
            raise NotMeasurable(f"{owner}: {reason}") from None
        if not self._traits.nests_with and select.has_ctes:
            raise NotMeasurable(f"{owner} has a WITH, which this warehouse cannot nest")
        return select

    def link(self, select: Select, side: Side, node_of: Callable[[Name], str | None], own: str | None = None) -> Linked:
        """`own` is a node that is read as it is stored, even if it is recomputed."""
        names, reads, stored = {}, [], []
        for name in select.tables:
            id = node_of(name)
            if id in self._numbers and id != own:
                names[name] = self._cte_name(id, side)
                reads.append(id)
            elif id and (table := self._scope.stored_name(id)):
                names[name] = table
                stored.append(id)
        return Linked(side, select.spliced(names), tuple(reads), tuple(stored))

    def link_sql_of(self, id: str, side: Side, sql: str) -> Linked:
        select = self.read(sql, self._scope.label(id))
        return self.link(select, side, lambda name: self._scope.named_in(id, side, name), own=id)

    def node(self, id: str, side: Side) -> Linked:
        """What dbt would store for a node."""
        if (id, side) not in self._nodes:
            try:
                self._nodes[id, side] = self._link_node(id, side)
            except NotMeasurable as obstacle:
                self._nodes[id, side] = obstacle
        linked = self._nodes[id, side]
        if isinstance(linked, NotMeasurable):
            raise linked
        return linked

    def behind(self, query: Linked) -> list[str]:
        """The recomputed nodes that it needs, parents first."""
        return list(parents_first(query.reads, lambda id: self._input(id, query.side).reads))

    def statement(self, queries: Mapping[str, Linked], body: str, *, shared: bool = True) -> str:
        """`queries` become CTEs, under those names, which may end in a list of columns.

        With `shared`, a table's query runs once and in full, as in a build. So a reader's cast cannot meet a row that
        the model filters out.
        """
        ctes = {}
        for query in queries.values():
            needed = self.behind(query)
            self._require_few_copies(query, needed)
            for id in needed:
                hint = self._hint(id, query.side) if shared and self._traits.shares_ctes else ""
                ctes[self._cte_name(id, query.side)] = f"{hint}(\n{self.node(id, query.side).sql}\n)"
        ctes |= {name: f"(\n{query.sql}\n)" for name, query in queries.items()}
        sql = "with " + ",\n".join(f"{name} as {text}" for name, text in ctes.items()) + f"\n{body}"
        if len(sql) > MAX_CHARACTERS:
            raise TooLong(f"its SQL would be longer than {MAX_CHARACTERS:,} characters")
        return sql

    def without_rows(self, query: Linked) -> str:
        """A statement that has the warehouse check the query and name its columns."""
        return self.statement({"reach_q": query}, "select * from reach_q where 1 = 0", shared=False)

    def any_incremental(self, ids: Iterable[str]) -> bool:
        nodes = (self._scope.find(id, side) for id in ids for side in BOTH)
        return any(node and is_incremental(node.config) for node in nodes)

    def _input(self, id: str, side: Side) -> Linked:
        reached = self._scope.reached.get(id)
        if id in self.refused or (reached and reached.effect is Effect.BREAKS):
            raise NotMeasurable(f"it depends on {self._scope.label(id)}, which fails")
        return self.node(id, side)

    def _link_node(self, id: str, side: Side) -> Linked:
        sql = self._recipes.stored_result(id, side, lambda query: self.without_rows(self.link_sql_of(id, side, query)))
        node = self._scope.node(id, side)
        if node.resource_type in ("seed", "source"):
            return Linked(side, self.read(sql, node.label).text, (), (id,))
        linked = self.link_sql_of(id, side, sql)
        if id in linked.stored:
            raise NotMeasurable(f"{node.label} reads its own table")
        if id in self._scope.reached and not linked.reads and not self._scope.is_edited(id):
            raise NotMeasurable(f"{node.label} is reached in a way that cannot be recomputed")
        return linked

    def _cte_name(self, id: str, side: Side) -> str:
        """Short, since PostgreSQL cuts a name at 63 bytes."""
        return f"reach_{side.value}{self._numbers[id]}"

    def _hint(self, id: str, side: Side) -> str:
        is_view = self._scope.node(id, side).config.get("materialized") == "view"
        return "" if is_view else "materialized "

    def _require_few_copies(self, query: Linked, needed: Sequence[str]) -> None:
        if self._traits.shares_ctes:
            return
        copies: dict[str, int] = {}
        for id in needed:
            copies[id] = 1 + sum(copies.get(parent, MAX_COPIES) for parent in self.node(id, query.side).reads)
        if sum(copies[id] for id in query.reads) > MAX_COPIES:
            raise NotMeasurable(f"the warehouse would run more than {MAX_COPIES} copies of the models behind it")
