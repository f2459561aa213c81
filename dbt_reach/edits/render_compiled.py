"""Compares the SQL that dbt compiled, for a node that cannot be rendered."""

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clean_sql
from dbt_reach.dbt.references import References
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
        unseen = self._unseen(old, new, SqlPair(old_sql, new_sql), edited_vars)
        if old_sql != new_sql:
            old_sql, new_sql = in_one_mode(self._placement, old, new, SqlPair(old_sql, new_sql))
        return Pair(old_sql, new_sql, unseen=unseen, uncertain=self._causes.same_jinja(old, new))

    def _unseen(self, old: Node, new: Node, sql: SqlPair, edited_vars: frozenset[str] | None) -> str | None:
        old_uses, new_uses = self._causes.old_mentions.of(old), self._causes.new_mentions.of(new)
        if new.resource_type == "test" or not (old_uses.follows_environment or new_uses.follows_environment):
            return None
        from dbt_reach.edits.render_hidden import (
            Setting,
            Written,
            hidden_edit,
            hidden_var,  # imports jinja2
        )

        before, after = Written(old_uses.texts, [sql.old], old), Written(new_uses.texts, [sql.new], new)
        settled = () if self._placement.is_other_target else (Setting.PLACE,)
        return hidden_edit(before, after, settled) or hidden_var(before, after, edited_vars)
