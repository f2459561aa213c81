"""How to recompute a node on each side, as a query whose result is what dbt would store."""

import re
from collections.abc import Callable
from functools import cached_property

from dbt_reach.core.column_types import TEXT, family_of
from dbt_reach.core.dialects import Dialect
from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.dbt.checkout import file_of, project_folder, seed_file
from dbt_reach.dbt.compiled import clock_logic
from dbt_reach.dbt.hooks import hooks_of, may_write
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import storage_of
from dbt_reach.edits.render import Pairs
from dbt_reach.measure.not_measured import NotMeasurable
from dbt_reach.measure.post_hooks import after_hooks
from dbt_reach.measure.recomputed import BOTH, Scope, Side
from dbt_reach.measure.warehouse import Warehouse
from dbt_reach.sql.splicing import quoted, rows_as_select

MAX_SEED_BYTES = 300_000

_PLAIN = ("table", "view", "ephemeral", "incremental", "materialized_view", "dynamic_table", "external", "test")
_HAS_TYPED_TABLE = ("table", "incremental")
_TEXT_LENGTH = re.compile(r"(?:(?<=varchar)|(?<=varying))\s*\(\d+\)", re.IGNORECASE)
_ASKS_WAREHOUSE = re.compile(r"\b(run_query|load_result|get_column_values|get_query_results_as_dict)\s*\(")


class Recipes:
    """Each method raises `NotMeasurable` where a query would not show what dbt does."""

    def __init__(self, scope: Scope, warehouse: Warehouse) -> None:
        self._scope = scope
        self._warehouse = warehouse
        self._pairs = Pairs(scope.edits.placement)
        self._dialect = scope.edits.base.dialect

    def stored_result(self, id: str, side: Side, without_rows: Callable[[str], str]) -> str:
        """For a test, this is one row: its failures, and 1 if dbt would stop for them.

        `without_rows` makes a statement that gives the columns of a query over the node's parents on that side.
        """
        node, project = self._scope.node(id, side), self._scope.project(side)
        if node.resource_type == "source" and not self._scope.is_edited(id):
            raise NotMeasurable(f"{node.label} is a view that dbt does not build")
        if node.resource_type == "source" or (node.resource_type == "seed" and side is not Side.HEAD):
            return f"select * from {node.relation_name}"
        if node.resource_type == "seed":
            sql = self._seed_rows(node)
        else:
            _require_plain(project, node)
            sql = self.query(id, side)
        if node.resource_type == "test":
            return _failures(node, sql)
        if self._named_by_hooks(id) & {node.name.lower(), (node.alias or node.name).lower()}:
            raise NotMeasurable(f"a hook of another node may write to {node.label}")
        sql = _with_contract(node, sql, self._dialect)
        return after_hooks(project, node, sql, lambda query: self._warehouse.stored_columns(without_rows(query)))

    def query(self, id: str, side: Side) -> str:
        """The node's own SQL, as a full refresh on production's target would run it."""
        scope = self._scope
        node, project = scope.node(id, side), scope.project(side)
        if node.language == "python":
            raise NotMeasurable(f"{node.label} is a Python model")
        for key in ("sql_header", "query_settings"):
            if node.config.get(key):
                raise NotMeasurable(f"{node.label} runs under its own {key}")
        self._require_current_jinja(id, project, node)

        old, new = scope.find(id, Side.BASE), scope.find(id, Side.HEAD)
        old_sql, new_sql = self._pairs.full_refresh(old, new or node)
        sql = new_sql if side is Side.HEAD and scope.is_edited(id) else old_sql
        if sql is None:
            raise NotMeasurable(f"the SQL of {node.label} is not known as production would compile it in full")
        return sql

    def _require_current_jinja(self, id: str, project: Project, node: Node) -> None:
        scope, jinja = self._scope, templates.whole_text(project, node)
        if scope.is_edited(id) and (clock_logic(jinja) or "invocation_id" in jinja):
            raise NotMeasurable(f"{node.label} is compiled with the time of the run")
        parents = [parent for parent in scope.parents(id) if parent in scope.recomputed]
        if parents and _ASKS_WAREHOUSE.search(jinja):
            raise NotMeasurable(f"{node.label} is compiled from the data in production's tables")
        if templates.lists_columns(project, node) and not scope.reshaped.isdisjoint(parents):
            raise NotMeasurable(f"{node.label} is compiled from the columns of production's tables")

    def _seed_rows(self, seed: Node) -> str:
        head = self._scope.project(Side.HEAD)
        data = seed_file(head, seed)
        if data is None:
            raise NotMeasurable(f"the file of the seed {seed.label} is not at hand: pass --project-dir")
        if len(data) > MAX_SEED_BYTES:
            raise NotMeasurable(f"the seed {seed.label} is larger than {MAX_SEED_BYTES // 1000} kB")
        columns, rows = self._warehouse.seed(file_of(head, seed, project_folder(head)), seed.config)
        # A cast to varchar(3) would cut a longer text, where the real insert fails.
        columns = {name: _TEXT_LENGTH.sub("", type) for name, type in columns.items()}
        return rows_as_select(columns, rows, self._dialect)

    def _named_by_hooks(self, apart_from: str) -> set[str]:
        return {word for id, words in self._hook_words.items() if id != apart_from for word in words}

    @cached_property
    def _hook_words(self) -> dict[str, set[str]]:
        """The words of each node's writing hooks, and of the statements around a run, on either side."""
        found: dict[str, set[str]] = {}
        for project in map(self._scope.project, BOTH):
            for id, node in (project.relations | project.operations).items():
                for hook in filter(may_write, hooks_of(project, node)):
                    found.setdefault(self._scope.key(id), set()).update(templates.words_of(hook.text))
        return found


def _require_plain(project: Project, node: Node) -> None:
    if node.resource_type == "snapshot":
        raise NotMeasurable(f"{node.label} is a snapshot, whose history cannot be recomputed")
    if node.config.get("materialized") not in (*_PLAIN, None):
        raise NotMeasurable(f"{node.label} has a materialization of its own")
    if any(key in ("engine", "ttl") for key, _ in storage_of(project, node).settings):
        raise NotMeasurable(f"the table of {node.label} merges or expires its rows")


def _failures(test: Node, sql: str) -> str:
    config = test.config
    failures = config.get("fail_calc") or "count(*)"
    is_error = f"{failures} {config.get('error_if') or '!= 0'}"
    stops = f"case when {is_error} then 1 else 0 end" if str(config.get("severity")).lower() != "warn" else "0"
    return f"select {failures} as reach_failures, {stops} as reach_stops from (\n{sql}\n) dbt_internal_test"


def _with_contract(node: Node, sql: str, dialect: Dialect) -> str:
    """The table has the declared types, so a contract of `numeric(16, 0)` stores 1.4 as 1."""
    config = node.config
    if not as_mapping(config.get("contract")).get("enforced") or config.get("materialized") not in _HAS_TYPED_TABLE:
        return sql
    items = []
    for name, column in node.documented_columns.items():
        spelt = quoted(name, dialect) if column.get("quote") or not name.isidentifier() else name
        type = column.get("data_type")
        # A cast to varchar(3) would cut a longer text, where the real insert fails.
        items.append(f"cast({spelt} as {type}) as {spelt}" if type and family_of(type) != TEXT else spelt)
    return f"select {', '.join(items)} from (\n{sql}\n) contracted"
