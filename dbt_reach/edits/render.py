"""Gives a node's old and new SQL in a form that can be compared: as production runs it, in production's names."""

from dataclasses import dataclass

from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clean_sql, clock_logic
from dbt_reach.dbt.references import References
from dbt_reach.dbt.storage import is_incremental
from dbt_reach.edits import branches
from dbt_reach.edits.edit import SqlPair
from dbt_reach.edits.modes import in_one_mode
from dbt_reach.edits.placement import Placement


@dataclass(frozen=True)
class Pair:
    """A side has no SQL where it is absent, is no query, or was neither compiled nor rendered."""

    old_sql: str | None
    new_sql: str | None
    other_mode: tuple[str, str] | None = None
    """An incremental model's old and new SQL in its other mode, where that differs."""
    unseen: str | None = None
    """Says how its rows may change beyond what this SQL shows."""
    declined: str | None = None
    """Why there is no new SQL, as in "it calls run_query"."""
    broken: str | None = None
    """Why dbt will refuse the new template, as in "it refs orders, which does not exist"."""
    reason: str | None = None
    """Why its SQL differs, when its own file is as it was: "reads the edited var lookback"."""
    uncertain: bool = False
    """The SQL differs although the file and its macros do not, and nothing says why."""


class Pairs:
    def __init__(self, placement: Placement) -> None:
        self.placement, self.base, self.head = placement, placement.base, placement.head
        self._head_references = References(self.head)
        old, new = self.base.manifest.macros or {}, self.head.manifest.macros or {}
        self._macros_differ = any(id in new and new[id].macro_sql != macro.macro_sql for id, macro in old.items())

    def pair(self, old: Node | None, new: Node) -> Pair | None:
        """None when production will run the SQL that it runs now. `old` is None for a new node."""
        if old is None:
            return Pair(None, self._compiled(new))
        unseen = self._unseen(old, new)
        if old.sql and old.sql == new.sql and not unseen:
            return None
        old_sql, new_sql = clean_sql(self.base, old), self._compiled(new)
        if not old_sql or not new_sql or old_sql == new_sql:
            return Pair(old_sql, new_sql, unseen=unseen)
        same_source = templates.same_source(self.base, old, self.head, new)
        old_sql, new_sql = in_one_mode(self.placement, old, new, SqlPair(old_sql, new_sql))
        return Pair(old_sql, new_sql, unseen=unseen, uncertain=same_source)

    @property
    def edited_vars(self) -> frozenset[str] | None:
        """The vars that the pull request declares otherwise. None when that cannot be told."""
        return None

    def has_sql(self, new: Node) -> bool:
        """Whether a node of the head has SQL, be it compiled, rendered or production's."""
        return bool(new.sql)

    def _compiled(self, node: Node) -> str | None:
        sql = clean_sql(self.head, node)
        return sql and self.placement.in_production_names(sql, [*self._head_references.pasted(node), node.unique_id])

    def _unseen(self, old: Node, new: Node) -> str | None:
        if new.resource_type == "test" or not (old.sql and new.sql):
            return None
        if old.template == new.template and old.raw_config == new.raw_config and not self._macros_differ:
            return None
        before, after = templates.whole_text(self.base, old), templates.whole_text(self.head, new)
        if before == after:
            return None
        if clock_logic(before) - clock_logic(after):
            return "works out a time differently"
        if branches.target_logic(before) != branches.target_logic(after):
            return "is edited in Jinja that depends on the target"
        if is_incremental(old.config) and is_incremental(new.config):
            old_all, old_untaken = branches.untaken_logic(before, old.sql, old.relation_name or "")
            new_all, new_untaken = branches.untaken_logic(after, new.sql, new.relation_name or "")
            if new_untaken - old_all or old_untaken - new_all:
                return "is edited in an incremental branch that was not compiled"
        return None
