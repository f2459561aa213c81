"""The entry of this package: which nodes a pull request defines differently, by their text and config alone."""

from dataclasses import replace

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clean_sql, generated_at
from dbt_reach.dbt.project import Project, share_equal_parts
from dbt_reach.edits.build_macros import edited_build_macros
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.edit import Edit, Edits
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.queries import Doubt, edit_of_pair, query_edit
from dbt_reach.edits.render import Pair
from dbt_reach.edits.side_effects import side_effects
from dbt_reach.edits.tables import seed_edit, source_edit
from dbt_reach.edits.target_config import with_production_config
from dbt_reach.edits.unseen import unseen_edit

__all__ = ["Edit", "EditFinder", "Edits", "find_edits", "with_borrowed_sql"]


def find_edits(base: Project, head: Project) -> Edits:
    """What the step from `base` (production) to `head` (the pull request) edits."""
    _require_one_project(base, head)
    share_equal_parts(head, base)
    head = with_production_config(_without_older_catalog(head, base), base)
    finder = EditFinder(Placement(base, head))
    edits = finder.find()
    edits.build_macros = edited_build_macros(edits.placement)
    edits.base = with_borrowed_sql(finder, edits.uncompared)
    return edits


def _require_one_project(base: Project, head: Project) -> None:
    if base.name == head.name:
        return
    # Before dbt 1.6 the name is a guess, so only having no node in common proves another project.
    if head.manifest.metadata.project_name or base.nodes.keys().isdisjoint(head.nodes):
        raise ReachError(
            f"{base.origin} is from the project {base.name!r} and {head.origin} from {head.name!r}. "
            "Give production's and the pull request's artifacts of one project."
        )


def _without_older_catalog(head: Project, base: Project) -> Project:
    """A head catalog that is older than production's would show production's own changes, backwards."""
    if not base.catalog or not head.catalog:
        return head
    old, new = generated_at(base.catalog.metadata), generated_at(head.catalog.metadata)
    return replace(head, catalog=None) if old and new and new < old else head


class EditFinder(Comparison):
    def find(self) -> Edits:
        edits = Edits(self.base, self.head, self.placement, self.head_references)
        renamed = self.placement.renamed
        for head_id, new in self.head.nodes.items():
            if old := self.base.nodes.get(renamed.get(head_id, head_id)):
                self._compare(edits, old, new)
            else:
                edits.by_id[head_id] = edit_of_pair(None, new, self.pairs.pair(None, new) or Pair(None, None))
        taken_over = set(renamed.values())
        for id, old in self.base.relations.items():
            if id not in self.head.nodes and id not in taken_over:
                edits.by_id[id] = Edit(old, None, old_sql=clean_sql(self.base, old))
        for id, phrase in side_effects(self.base, self.head, list(edits.by_id)):
            self._edit_of(edits, id).unseen = phrase
        return edits

    def _compare(self, edits: Edits, old: Node, new: Node) -> None:
        id, doubt = old.unique_id, None
        if new.resource_type == "source":
            edit = source_edit(self, old, new)
        elif new.resource_type == "seed":
            edit = seed_edit(self, old, new)
        else:
            edit, doubt = query_edit(self, old, new)
        if edit:
            edits.by_id[id] = edit
        if doubt is Doubt.UNCOMPARED:
            edits.uncompared.append(id)
        elif doubt is Doubt.USES_VARS:
            edits.assumed_same.append(id)
        if self._may_hide_an_edit(old, new) and (phrase := unseen_edit(old, new)):
            self._edit_of(edits, id).unseen = phrase

    def _may_hide_an_edit(self, old: Node, new: Node) -> bool:
        return new.resource_type != "test" and (old.template != new.template or old.raw_config != new.raw_config)

    def _edit_of(self, edits: Edits, id: str) -> Edit:
        """The edit of a base node, which is made if its SQL and config showed none."""
        if id not in edits.by_id:
            old = self.base.nodes[id]
            sql = clean_sql(self.base, old)
            edits.by_id[id] = Edit(old, self.head.nodes.get(id, old), sql, sql, only_sql=True)
        return edits.by_id[id]


def with_borrowed_sql(comparison: Comparison, ids: list[str]) -> Project:
    """The base, with the head's SQL where it has none of its own, so that differences can still flow through."""
    base, head = comparison.base, comparison.head
    borrowed = {}
    for id in ids:
        if id not in head.nodes or base.nodes[id].sql:
            continue
        pair = comparison.pairs.pair(base.nodes[id], head.nodes[id])
        if pair and pair.new_sql:
            borrowed[id] = msgspec.structs.replace(base.nodes[id], compiled_code=pair.new_sql)
    if not borrowed:
        return base
    manifest = msgspec.structs.replace(base.manifest, nodes=base.manifest.nodes | borrowed)
    return replace(base, manifest=manifest, stored_reads={})
