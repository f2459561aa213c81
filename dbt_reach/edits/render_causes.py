"""Why a node may render to other SQL than production has. A node with no cause is not rendered at all."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from dbt_reach.core.ordering import parents_first
from dbt_reach.core.phrases import some
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.templates import is_built_in, plain_name, same_lines
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render_inputs import BothInputs
from dbt_reach.jinja.mentions import LISTS_COLUMNS, Mentions

_READS_CONFIG = [
    re.compile(pattern)  # one at a time, and each starting with a letter, which is many times faster
    for pattern in (r"config(?<!\wconfig)\.", r"model(?<!\wmodel)[.\[]", "is_incremental", "should_full_refresh")
]


class Cause(NamedTuple):
    is_edit: bool
    """Its own Jinja or a var of it was edited. Otherwise only something that it may look at was."""
    reason: str | None = None
    """A phrase for the report, when its file and macros are as they were."""
    vars: frozenset[str] = frozenset()
    """The edited vars that it may read."""


class Causes:
    def __init__(self, placement: Placement, inputs: BothInputs) -> None:
        self._placement, self._inputs = placement, inputs
        self._base, self._head = placement.base, placement.head
        self.old_mentions, self.new_mentions = Mentions(self._base), Mentions(self._head)
        self._own: dict[str, Cause | None] = {}

    def of(self, old: Node, new: Node) -> Cause | None:
        if cause := self._own_cause(old, new):
            return cause
        if not self._may_look_around(new):
            return None
        words = self.new_mentions.of(new).words
        if LISTS_COLUMNS in words and self.is_below_an_edit(new.unique_id):
            return Cause(is_edit=False, reason="lists the columns of a table that this change reaches")
        if "graph" in words and self._touched:
            return Cause(is_edit=False, reason="reads dbt's graph, which this change alters")
        return None

    def is_edited(self, old: Node, new: Node) -> bool:
        cause = self._own_cause(old, new)
        return cause is not None and cause.is_edit

    def is_surely_unedited(self, id: str) -> bool:
        old, new = self._base.nodes[id], self._head.nodes[id]
        knows_vars = self._inputs.has_declarations or "var" not in self.new_mentions.of(new).words
        return knows_vars and self.of(old, new) is None

    def same_jinja(self, old: Node, new: Node) -> bool:
        """Whether its file, and every macro that it may reach, are as they were."""
        if old.template != new.template and not same_lines(old.template, new.template):
            return False
        if old.raw_test_metadata != new.raw_test_metadata and _arguments(old) != _arguments(new):
            return False
        if not self._edited_macros:
            return True
        reached = self.old_mentions.of(old).macros.keys() | self.new_mentions.of(new).macros.keys()
        return reached.isdisjoint(self._edited_macros)

    def closes_a_cycle(self, old: Node, new: Node) -> bool:
        """`dbt parse` accepts a cycle of refs, which every other command refuses."""
        gained = set(new.parents).difference(old.parents)
        return new.unique_id in parents_first(gained, self._parents)

    def _parents(self, id: str) -> tuple[str, ...]:
        return self._head.nodes[id].parents if id in self._head.nodes else ()

    def reads_an_edited_seed(self, new: Node) -> bool:
        seeds = [id for id in new.parents if id.startswith("seed.")]
        return bool(seeds) and not self._touched.isdisjoint(seeds)

    def is_awaited(self, old_sql: str, new_sql: str) -> bool:
        """Whether this SQL gains a name that some edited node gains too."""
        return not self._gained_names.isdisjoint(_names(new_sql) - _names(old_sql))

    def is_below_an_edit(self, id: str) -> bool:
        """Whether it, or anything that it is built from, may have other columns than in production."""
        return id in self._reached

    def _own_cause(self, old: Node, new: Node) -> Cause | None:
        if self._only_files_differ and _is_untouched(old, new):
            return None
        if new.unique_id not in self._own:
            self._own[new.unique_id] = None  # the answer inside a cycle
            self._own[new.unique_id] = self._find_own_cause(old, new)
        return self._own[new.unique_id]

    def _find_own_cause(self, old: Node, new: Node) -> Cause | None:
        vars = self.new_mentions.of(new).vars_among(self._suspect_vars) if self._suspect_vars else frozenset()
        if not self.same_jinja(old, new):
            return Cause(is_edit=True, reason=self._deleted_macro_reason(old, new), vars=vars)
        if deleted := vars & self._inputs.deleted_vars:
            return Cause(is_edit=True, reason=_naming("reads the deleted var", deleted), vars=vars)
        if vars:
            return Cause(is_edit=True, reason=_naming("reads the edited var", vars), vars=vars)
        if self._is_dispatch_edited and self.new_mentions.of(new).macros:
            return Cause(is_edit=True, reason="calls macros whose order of dispatch was edited")
        if old.depends_on != new.depends_on and set(old.parents) != set(new.parents):
            # Parents that follow the target differ in every pull request.
            return Cause(is_edit="target" not in self.new_mentions.of(new).words)
        if not self._gone.isdisjoint(new.parents):
            return Cause(is_edit=True)
        if any(self._is_edited_inside(id) for id in new.parents if id in self._head.ephemeral):
            return Cause(is_edit=True)
        has_moved = new.unique_id in self._moved or not self._moved.isdisjoint(new.parents)
        return Cause(is_edit=False) if has_moved or self._reads_edited_config(old, new) else None

    def _deleted_macro_reason(self, old: Node, new: Node) -> str | None:
        """None if its own file was edited too, or another macro of that name is left."""
        if not same_lines(old.template, new.template):
            return None
        still_named = self.new_mentions.of(new).words
        called = {plain_name(id) for id in self.old_mentions.of(old).macros if id in self._edited_macros}
        deleted = (called & still_named).difference(map(plain_name, self._head.manifest.macros or ()))
        return _naming("calls the deleted macro", {f"`{name}`" for name in deleted}) if deleted else None

    def _reads_edited_config(self, old: Node, new: Node) -> bool:
        """Two versions of dbt can give every node another config, so few must count."""
        if old.raw_config == new.raw_config:
            return False
        if new.resource_type == "test":
            return old.config.get("where") != new.config.get("where")
        texts = self.new_mentions.of(new).texts
        return any(pattern.search(text) for text in texts for pattern in _READS_CONFIG) and old.config != new.config

    def _is_edited_inside(self, ephemeral_id: str) -> bool:
        """An ephemeral model that production has no SQL for is known only where it is pasted."""
        old = self._base.nodes.get(ephemeral_id)
        return old is not None and not old.sql and self.is_edited(old, self._head.nodes[ephemeral_id])

    def _may_look_around(self, node: Node) -> bool:
        """Whether it may list columns or read the graph. Most nodes are ruled out without reading their words."""
        if LISTS_COLUMNS in node.template or "graph" in node.template:
            return True
        return not self._harmless_macros.issuperset(node.macros)

    @cached_property
    def _harmless_macros(self) -> frozenset[str]:
        """Of the macros that nodes call, those that do neither."""
        called = {id for node in self._head.nodes.values() for id in node.macros}
        return frozenset(id for id in called if self.new_mentions.words_below(id).isdisjoint((LISTS_COLUMNS, "graph")))

    @cached_property
    def _only_files_differ(self) -> bool:
        """So it is in most pull requests, and then a node's own entry in the manifest tells all."""
        is_pasted_unseen = any(not self._base.nodes[id].sql for id in self._base.ephemeral)
        shared = (self._edited_macros, self._suspect_vars, self._is_dispatch_edited, self._gone, self._moved)
        return not is_pasted_unseen and not any(shared)

    @cached_property
    def _edited_macros(self) -> frozenset[str]:
        """Added and removed ones too: either can change which macro a name means."""
        old, new = self._base.manifest.macros or {}, self._head.manifest.macros or {}
        edited = set(old.keys() ^ new.keys())
        for id in old.keys() & new.keys():
            before, after = old[id].macro_sql or "", new[id].macro_sql or ""
            if before != after and not same_lines(before, after):
                edited.add(id)
        return frozenset(id for id in edited if not is_built_in(id, self._head))

    @cached_property
    def _suspect_vars(self) -> frozenset[str]:
        edited = self._inputs.edited_vars or frozenset()
        return edited | self._inputs.vars_reading(edited.union(map(plain_name, self._edited_macros)))

    @cached_property
    def _is_dispatch_edited(self) -> bool:
        return self._inputs.is_dispatch_edited

    @cached_property
    def _gained_names(self) -> frozenset[str]:
        gained: set[str] = set()
        for id, new in self._head.nodes.items():
            old = self._base.nodes.get(id)
            if old is None or not self.same_jinja(old, new):
                before = _names(f"{old.template} {old.sql or ''}") if old else set()
                gained |= _names(f"{new.template} {new.sql or ''}") - before
        return frozenset(gained)

    @cached_property
    def _gone(self) -> frozenset[str]:
        return frozenset(self._base.relations.keys() - self._head.relations.keys())

    @cached_property
    def _moved(self) -> frozenset[str]:
        """The nodes whose table moves, comes or goes. A name can be data, as in a union of relations."""
        before, after = self._base.locations, self._placement.production
        kept = self._base.relations.keys() & self._head.relations.keys()
        return frozenset(id for id in kept if before.get(id) != after.get(id))

    @cached_property
    def _touched(self) -> frozenset[str]:
        return self._gone.union(self._touched_on_head())

    def _touched_on_head(self) -> Iterator[str]:
        for id, new in self._head.relations.items():
            old = self._base.nodes.get(id)
            if old is None or self._own_cause(old, new) or self._has_other_table(old, new):
                yield id

    def _has_other_table(self, old: Node, new: Node) -> bool:
        if new.resource_type == "seed":
            return old.checksum != new.checksum
        listed = self._head.catalog_columns(new.unique_id) if new.resource_type == "source" else None
        return listed is not None and listed != self._base.catalog_columns(old.unique_id)

    @cached_property
    def _reached(self) -> frozenset[str]:
        reached = set(self._touched)
        for id in parents_first(self._head.nodes if reached else (), self._parents):
            if not reached.isdisjoint(self._parents(id)):
                reached.add(id)
        return frozenset(reached)


def _naming(phrase: str, names: Collection[str]) -> str:
    return f"{phrase}{'s' if len(names) > 1 else ''} {some(sorted(names), 3)}"


def _names(text: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w*", text.lower()))


def _is_untouched(old: Node, new: Node) -> bool:
    return (
        old.template == new.template
        and old.depends_on == new.depends_on
        and old.raw_config == new.raw_config
        and old.raw_test_metadata == new.raw_test_metadata
    )


def _arguments(test: Node) -> object:
    return test.test_metadata.get("kwargs")
