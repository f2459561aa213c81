"""Compares the SQL that dbt compiled, for a node that cannot be rendered."""

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clean_sql
from dbt_reach.dbt.references import References
from dbt_reach.edits import branches
from dbt_reach.edits.edit import SqlPair
from dbt_reach.edits.modes import in_one_mode
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render_causes import Causes
from dbt_reach.edits.render_pair import Pair


class CompiledPairs:
    def __init__(self, placement: Placement, causes: Causes) -> None:
        self._placement, self._causes = placement, causes
        self._base, self._head = placement.base, placement.head
        self._references = References(self._head)

    def new_sql(self, node: Node) -> str | None:
        """In production's names."""
        sql = clean_sql(self._head, node)
        return sql and self._placement.in_production_names(sql, [*self._references.pasted(node), node.unique_id])

    def pair(self, old: Node, new: Node, edited_vars: frozenset[str] | None) -> Pair:
        """`edited_vars` are those that it may read. With None, any of its vars may have been edited."""
        old_sql, new_sql = clean_sql(self._base, old), self.new_sql(new)
        if not old_sql or not new_sql:
            return Pair(old_sql, new_sql)
        same_jinja = self._causes.same_jinja(old, new)
        unseen = None
        if new.resource_type != "test":
            before = branches.Written(self._causes.old_mentions.of(old).text, [old_sql], old)
            after = branches.Written(self._causes.new_mentions.of(new).text, [new_sql], new)
            settled = set() if self._placement.is_other_target else {"target.place"}
            unseen = None if same_jinja else branches.hidden_edit(before, after, settled)
            unseen = unseen or branches.hidden_var(before, after, edited_vars)
        if old_sql != new_sql:
            old_sql, new_sql = in_one_mode(self._placement, old, new, SqlPair(old_sql, new_sql))
        return Pair(old_sql, new_sql, unseen=unseen, uncertain=same_jinja)
