"""The two projects, and the questions that every kind of node asks of them."""

import re
from collections.abc import Mapping
from functools import cached_property

from dbt_reach.core.column_types import differ, differ_in_kind
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.hooks import Hook, has_hooks, hooks_of
from dbt_reach.dbt.references import References
from dbt_reach.dbt.storage import is_microbatch, storage_of
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render import Pairs
from dbt_reach.jinja.mentions import Uses, words_of

_ENFORCED = re.compile(rb'"enforced":\s*true')

_Types = Mapping[str, str | None]


class Comparison:
    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.base, self.head = placement.base, placement.head
        self.pairs = Pairs(placement)
        self.head_references = References(self.head, self.pairs.has_sql)

    @cached_property
    def macros_differ(self) -> bool:
        """Whether any macro that both sides have was edited."""
        old, new = self.base.manifest.macros or {}, self.head.manifest.macros or {}
        return any(id in new and new[id].macro_sql != macro.macro_sql for id, macro in old.items())

    @cached_property
    def head_is_compiled(self) -> bool:
        return any(node.sql for node in self.head.relations.values())

    @cached_property
    def production_hooks(self) -> list[Hook]:
        """Those of the base's relations. Most nodes share one config, which is read once."""
        by_config = {bytes(node.raw_config): node for node in self.base.relations.values() if has_hooks(node)}
        return [hook for node in by_config.values() for hook in hooks_of(self.base, node)]

    def reads_edited_var(self, jinja: str) -> bool:
        """False also when it cannot be told which vars were edited."""
        edited = self.pairs.edited_vars
        return bool(edited and Uses(jinja, words_of(jinja), {}).vars_among(edited))

    def same_parents(self, old: Node, new: Node) -> bool:
        if old.depends_on == new.depends_on:
            return True
        return set(old.parents) == {self.placement.renamed.get(id, id) for id in new.parents}

    def same_storage(self, old: Node, new: Node) -> bool:
        """Whether the config that decides its table's data is as it was."""
        if new.resource_type == "test":
            return True
        if not self.config_may_differ(old, new) and not is_microbatch(new):  # whose parents' config counts too
            return True
        return storage_of(self.base, old) == storage_of(self.head, new)

    def config_may_differ(self, old: Node, new: Node) -> bool:
        """False for most nodes, and decodes nothing. Documented columns matter only under a contract."""
        if old.raw_config != new.raw_config or ((self.macros_differ or self.pairs.edited_vars) and has_hooks(new)):
            return True
        same_contract = old.raw_columns == new.raw_columns and old.constraints == new.constraints
        return not same_contract and _ENFORCED.search(new.raw_config) is not None

    def catalogs_differ(self, old: Node, new: Node) -> bool:
        """Whether the two catalogs give it other columns or types. For a node with no SQL to go by."""
        before, after = self._catalog_types(old, new)
        return list(before) != list(after) or any(differ(type, after.get(name)) for name, type in before.items())

    def catalogs_differ_in_kind(self, old: Node, new: Node) -> bool:
        """The same for a node with SQL, which is trusted for names and for all of a type but its kind."""
        before, after = self._catalog_types(old, new)
        return any(differ_in_kind(type, after.get(name)) for name, type in before.items())

    def _catalog_types(self, old: Node, new: Node) -> tuple[_Types, _Types]:
        """Both are empty unless both catalogs list the node, each in its own way."""
        if new.resource_type == "test" or not self.head.catalog:
            return {}, {}
        if self.base.catalog_entry(old.unique_id) == self.head.catalog_entry(new.unique_id):
            return {}, {}
        before, after = self.base.catalog_types(old.unique_id), self.head.catalog_types(new.unique_id)
        return (before, after) if before and after else ({}, {})
