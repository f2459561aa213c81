"""Lets the warehouse check SQL without running it. A refusal counts only when the pull request is to blame."""

from collections.abc import Callable

from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node, as_list
from dbt_reach.dbt.hooks import HOOK_KEYS
from dbt_reach.dbt.project import Project
from dbt_reach.measure.inlining import Inliner, Linked
from dbt_reach.measure.not_measured import NotMeasurable, QueryFailed
from dbt_reach.measure.recipes import Recipes
from dbt_reach.measure.recomputed import Scope, Side
from dbt_reach.measure.warehouse import Column, Warehouse


class Checker:
    def __init__(
        self, scope: Scope, recipes: Recipes, inliner: Inliner, warehouse: Warehouse, say: Callable[[str], object]
    ) -> None:
        self._scope, self._recipes, self._inliner, self._warehouse = scope, recipes, inliner, warehouse
        self._say = say
        self._columns: dict[str, list[Column] | QueryFailed] = {}
        self._checked: set[str] = set()

    def columns(self, query: Linked) -> list[Column]:
        sql = self._inliner.without_rows(query)
        if sql not in self._columns:
            try:
                self._columns[sql] = self._warehouse.columns(sql)
            except QueryFailed as failure:
                self._columns[sql] = failure
        found = self._columns[sql]
        if isinstance(found, QueryFailed):
            raise found
        return found

    def check_node(self, id: str) -> None:
        """Records a refusal of its SQL on the head. Raises `NotMeasurable` where it could not be checked."""
        if id in self._checked:
            return
        for old_sql, new_sql in self._modes(id):
            head = self._inliner.link_sql_of(id, Side.HEAD, new_sql)
            try:
                self.columns(head)
            except QueryFailed as failure:
                base = self._inliner.link_sql_of(id, Side.BASE, old_sql) if old_sql else None
                self.require_own_fault(failure, base, head)
                self._inliner.refused[id] = str(failure)
                self._say(f"The warehouse refuses {self._scope.label(id)}: {failure.detail}")
                break
        self._checked.add(id)

    def require_own_fault(self, failure: QueryFailed, base: Linked | None, head: Linked) -> None:
        """Raises `NotMeasurable` unless the head's query itself is why the warehouse refused it."""
        if not failure.is_fault:
            raise failure
        for id in self._inliner.behind(head):
            if self._scope.node(id, Side.HEAD).resource_type == "model":
                self.check_node(id)
        needed = self._inliner.behind(head)  # raises if one of them has just been refused
        if base:
            self.base_columns(base)
        queries = [head, *(self._inliner.node(id, Side.HEAD) for id in needed)]
        for id in dict.fromkeys(stored for query in queries for stored in query.stored):
            self._stored_columns(id)
        for id in parents_first(head.stored + head.reads, self._scope.parents):
            if id in self._scope.edits.by_id and id not in self._scope.recomputed and not self._keeps_columns(id):
                raise NotMeasurable(f"it may need an edit to {self._scope.label(id)} that was set aside")
        if self._has_new_setup():
            raise NotMeasurable("it may need a function or a hook that the pull request adds")

    def base_columns(self, base: Linked) -> list[Column]:
        try:
            return self.columns(base)
        except QueryFailed as failure:
            self._say(f"The warehouse refuses production's SQL: {failure.detail}")
            reason = f"production's SQL does not run here: {failure}" if failure.is_fault else str(failure)
            raise NotMeasurable(reason) from None

    def _stored_columns(self, id: str) -> list[Column]:
        try:
            return self.columns(Linked(Side.BASE, f"select * from {self._scope.stored_name(id)}", (), ()))
        except QueryFailed:
            raise NotMeasurable(f"the table of {self._scope.label(id)} cannot be read") from None

    def _keeps_columns(self, id: str) -> bool:
        """An edit that the report leaves out is a refactoring, or else someone else's, which production lacks."""
        node = self._scope.find(id, Side.HEAD)
        if not node or not node.relation_name or node.resource_type == "source":
            return True
        return self.columns(self._inliner.node(id, Side.HEAD)) == self._stored_columns(id)

    def _modes(self, id: str) -> list[tuple[str | None, str]]:
        """Its old and new SQL in full; and for an edited incremental model, as its next run has it."""
        old = self._scope.find(id, Side.BASE)
        full = self._recipes.query(id, Side.HEAD)
        modes = [(self._recipes.query(id, Side.BASE) if old else None, full)]
        edit = self._scope.edits.by_id.get(id)
        if edit and old and old.relation_name:
            for old_sql, new_sql in ((edit.old_sql, edit.new_sql), edit.other_mode or (None, None)):
                if old_sql and new_sql and old.relation_name in new_sql and new_sql != full:
                    modes.append((old_sql, new_sql))
        return modes

    def _has_new_setup(self) -> bool:
        """Whether the head makes something, such as a function, before the models that may use it."""
        edits = self._scope.edits
        adds_a_hook = any(_making_hooks(edit.new) - _making_hooks(edit.old) for edit in edits.by_id.values())
        return adds_a_hook or _setup(edits.base) != _setup(edits.head)


def _making_hooks(node: Node | None) -> set[str]:
    """Those that create something, or call a macro that may."""
    hooks = (str(hook) for key in HOOK_KEYS for hook in as_list(node.config.get(key))) if node else ()
    return {hook for hook in hooks if "create" in hook.lower() or "(" in hook}


def _setup(project: Project) -> set[str]:
    functions = (project.manifest.functions or {}).values()
    texts = {f"{function.get('name')} {function.get('arguments')} {function.get('returns')}" for function in functions}
    return texts | {" ".join(templates.whole_text(project, node).split()) for node in project.operations.values()}
