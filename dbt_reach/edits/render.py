"""Gives a node's old and new SQL in a form that can be compared: as production runs it, in production's names.

Only SQL that was rendered from the same inputs is compared. Where that cannot be had, any difference counts.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clean_sql
from dbt_reach.dbt.templates import same_lines
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render_causes import Cause, Causes
from dbt_reach.edits.render_compiled import CompiledPairs
from dbt_reach.edits.render_inputs import BothInputs
from dbt_reach.edits.render_pair import Pair
from dbt_reach.jinja.mentions import LISTS_COLUMNS
from dbt_reach.jinja.outcomes import Broken, Declined, NotRendered

if TYPE_CHECKING:
    from dbt_reach.edits.render_both import Renderer

__all__ = ["Pair", "Pairs"]


class Pairs:
    def __init__(self, placement: Placement) -> None:
        self.placement, self.base, self.head = placement, placement.base, placement.head
        self._inputs = BothInputs(self.base, self.head)
        self._causes = Causes(placement, self._inputs)
        self._compiled = CompiledPairs(placement, self._causes)
        self._pairs: dict[str, Pair | None] = {}

    @cached_property
    def _renderer(self) -> "Renderer":
        from dbt_reach.edits.render_both import Renderer  # imports jinja2, which many runs do not need

        return Renderer(self.placement, self._inputs, self._causes, self._new_sql)

    @property
    def edited_vars(self) -> frozenset[str] | None:
        """The vars that the pull request declares otherwise. None when that cannot be told."""
        return self._inputs.edited_vars

    def pair(self, old: Node | None, new: Node) -> Pair | None:
        """None when production will run the SQL that it runs now. `old` is None for a new node."""
        if new.unique_id not in self._pairs:
            self._pairs[new.unique_id] = None  # the answer inside a cycle
            self._pairs[new.unique_id] = self._added(new) if old is None else self._kept(old, new)
        return self._pairs[new.unique_id]

    def has_sql(self, new: Node) -> bool:
        """Whether a node of the head has SQL, be it compiled, rendered or production's."""
        old = self._twin(new)
        if old and not old.sql and old.unique_id in self.base.ephemeral and not new.sql:
            return False
        return bool(new.sql or self._new_sql(new))

    def full_refresh(self, old: Node | None, new: Node) -> tuple[str | None, str | None]:
        """Both sides' SQL as production would compile it for a full refresh. None where that is not known for sure."""
        try:
            if _is_template(new):
                return self._renderer.in_full(old, new)
        except NotRendered:
            pass
        # Production's own compile stands for a full refresh if it has no other mode.
        is_plain = old is not None and "is_incremental" not in self._causes.old_mentions.of(old).words
        old_sql = old.sql if old and is_plain else None
        if old and self.pair(old, new) is None and self.head.ephemeral.isdisjoint(new.parents):
            return old_sql, old_sql
        return old_sql, None if self._follows_environment(new) else self._compiled.new_sql(new)

    def _twin(self, new: Node) -> Node | None:
        return self.base.nodes.get(self.placement.renamed.get(new.unique_id, new.unique_id))

    def _new_sql(self, new: Node) -> str | None:
        old = self._twin(new)
        pair = self.pair(old, new)
        if pair and (pair.new_sql or pair.declined or pair.broken):
            return pair.new_sql
        return clean_sql(self.base, old) if old else None

    def _added(self, new: Node) -> Pair:
        compiled = Pair(None, self._compiled.new_sql(new))
        if not _is_template(new) or (compiled.new_sql and not self._follows_environment(new)):
            return compiled
        try:
            return self._renderer.added(new)
        except Broken as reason:
            return Pair(None, None, broken=str(reason))
        except Declined as reason:
            return compiled if compiled.new_sql else self._not_rendered(None, new, reason)

    def _kept(self, old: Node, new: Node) -> Pair | None:
        if new.resource_type == "model" and old.sql and old.template and not new.template and not new.sql:
            return Pair(clean_sql(self.base, old), None, broken="its file is empty, so dbt no longer builds it")
        if new.language == "python" and _is_same_python(old, new):
            return None
        if not _is_template(new):
            return None if old.sql and old.sql == new.sql else self._compiled.pair(old, new, frozenset())
        cause = self._causes.of(old, new)
        if cause is None:
            return self._unedited(old, new)
        if self._causes.closes_a_cycle(old, new):
            return Pair(clean_sql(self.base, old), None, broken="it comes to depend on itself")
        is_compiled = clean_sql(self.head, new) is not None
        if is_compiled and not self._follows_environment(new, old):
            return self._as_compiled(old, new, cause)
        try:
            pair = self._renderer.pair(old, new)
        except Broken as reason:
            return Pair(clean_sql(self.base, old), None, broken=str(reason), reason=cause.reason)
        except Declined as reason:
            return self._declined(old, new, cause, reason, is_compiled)
        if not cause.is_edit and _is_same(pair):
            return None
        return replace(pair, reason=cause.reason, uncertain=self._causes.same_jinja(old, new))

    def _declined(self, old: Node, new: Node, cause: Cause, reason: Declined, is_compiled: bool) -> Pair | None:
        if cause.is_edit and is_compiled:
            return self._as_compiled(old, new, cause)
        if cause.is_edit:
            return replace(self._not_rendered(old, new, reason), reason=cause.reason)
        if is_compiled and old.sql != new.sql and self._may_list_other_columns(new):
            return self._as_compiled(old, new, cause)
        return self._unedited(old, new)

    def _may_list_other_columns(self, new: Node) -> bool:
        return LISTS_COLUMNS in self._causes.new_mentions.of(new).words and not self._renderer.same_columns(new)

    def _not_rendered(self, old: Node | None, new: Node, reason: Declined) -> Pair:
        old_sql = clean_sql(self.base, old) if old else None
        try:
            self._renderer.require_parsable(new)
        except Broken as fault:
            return Pair(old_sql, None, broken=str(fault))
        return Pair(old_sql, None, declined=str(reason))

    def _as_compiled(self, old: Node, new: Node, cause: Cause | None) -> Pair:
        edited_vars = None if self.edited_vars is None else cause.vars if cause else frozenset[str]()
        return replace(self._compiled.pair(old, new, edited_vars), reason=cause.reason if cause else None)

    def _unedited(self, old: Node, new: Node) -> Pair | None:
        """Its file and macros are as they were, and so are its vars if those are known."""
        knows_vars = self._inputs.has_declarations
        if old.sql and (old.sql == new.sql or (knows_vars and not new.sql)):
            return None
        old_sql, new_sql = clean_sql(self.base, old), self._compiled.new_sql(new)
        if old_sql is None:
            return Pair(None, new_sql)
        if old_sql == new_sql:
            return None
        uses = self._causes.new_mentions.of(new)
        if new_sql is None:
            return self._uncompiled(old, new, old_sql) if uses.reads_vars and not knows_vars else None
        return None if self._is_no_ones_edit(old, new, old_sql, new_sql) else self._as_compiled(old, new, None)

    def _uncompiled(self, old: Node, new: Node, old_sql: str) -> Pair | None:
        """A var may have been edited, unless production's SQL shows that it was not."""
        if self._renders_the_same(old, new):
            return None
        with suppress(NotRendered):
            return Pair(old_sql, self._renderer.with_new_vars(old, new), uncertain=True)
        return Pair(old_sql, None)

    def _is_no_ones_edit(self, old: Node, new: Node, old_sql: str, new_sql: str) -> bool:
        """Whether an unedited node's two compilations differ only by where and when they were made."""
        uses = self._causes.new_mentions.of(new)
        # A pivot takes its columns from rows: those of an edited seed, or new ones that an edit starts to read.
        if uses.queries and (self._causes.reads_an_edited_seed(new) or self._causes.is_awaited(old_sql, new_sql)):
            return False
        if self._inputs.has_declarations or not uses.reads_vars:
            return uses.follows_the_run or uses.reads_vars
        if not uses.follows_the_run:
            return False
        from dbt_reach.edits.render_hidden import vars_wrote_the_same

        return self._renders_the_same(old, new) or vars_wrote_the_same(uses.texts, old_sql, new_sql)

    def _renders_the_same(self, old: Node, new: Node) -> bool:
        try:
            return _is_same(self._renderer.pair(old, new))
        except NotRendered:
            return False

    def _follows_environment(self, new: Node, old: Node | None = None) -> bool:
        pasted = [self.head.nodes[id] for id in new.parents if id in self.head.ephemeral]
        uses = [self._causes.new_mentions.of(node) for node in (new, *pasted)]
        uses += [self._causes.old_mentions.of(old)] if old else []
        return any(used.follows_environment for used in uses)


def _is_template(node: Node) -> bool:
    return bool(node.template) and node.language != "python" and node.resource_type != "seed"


def _is_same_python(old: Node, new: Node) -> bool:
    """Python has no Jinja, and gets its vars through its config. So it needs no compile to be compared."""
    return same_lines(old.template, new.template) and (old.config, old.parents) == (new.config, new.parents)


def _is_same(pair: Pair) -> bool:
    other_old, other_new = pair.other_mode or ("", "")
    return pair.old_sql == pair.new_sql and other_old == other_new and not pair.unseen
