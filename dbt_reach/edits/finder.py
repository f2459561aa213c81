"""The entry of this package: which nodes a pull request defines differently, by their text and config alone."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.adapters import adapter_name
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import BYTE_ORDER_MARK, clean_sql, generated_at
from dbt_reach.dbt.project import Project
from dbt_reach.edits import limits, reasons, side_effects
from dbt_reach.edits.access import Access
from dbt_reach.edits.build_macros import edited_build_macros
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.config import config_findings, edited_keys, require_config_shape
from dbt_reach.edits.edit import Edit, Edits
from dbt_reach.edits.finding import Finding, grouped
from dbt_reach.edits.hook_edits import HookEdit
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.query_edits import Doubt, edit_of_pair, query_edit
from dbt_reach.edits.render import Pair
from dbt_reach.edits.seed_edits import new_seed, seed_edit
from dbt_reach.edits.source_edits import source_edit
from dbt_reach.edits.target_config import target_findings, with_production_config
from dbt_reach.edits.unseen import lost_history, unseen_edits


def find_edits(base: Project, head: Project) -> Edits:
    """What the step from `base` (production) to `head` (the pull request) edits."""
    _require_one_project(base, head)
    _require_one_warehouse(base, head)
    _require_config_shapes(base, head)
    head = with_production_config(_without_older_catalog(head, base), base)
    comparison = Comparison(Placement(base, head))
    edits = _Finder(comparison).find()
    edits.build_macros = edited_build_macros(edits.placement)
    edits.unchecked += limits.unchecked(comparison, edits)
    edits.notes += limits.notes(comparison)
    edits.base = _with_borrowed_sql(comparison, edits.uncompared)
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


def _require_one_warehouse(base: Project, head: Project) -> None:
    if base.dialect is not head.dialect:
        raise ReachError(
            f"{base.origin} was made for {adapter_name(base)} and {head.origin} for {adapter_name(head)}, so their SQL "
            "cannot be compared. Parse or compile the pull request with a target of production's adapter."
        )


def _require_config_shapes(base: Project, head: Project) -> None:
    """Most nodes have the very same config, which is checked once."""
    seen = set()
    for project in (base, head):
        for node in project.relations.values():
            if (config := bytes(node.raw_config)) not in seen:
                require_config_shape(project, node)
                seen.add(config)


def _without_older_catalog(head: Project, base: Project) -> Project:
    """A head catalog that is older than production's would show production's own changes, backwards."""
    if not base.catalog or not head.catalog:
        return head
    old, new = generated_at(base.catalog.metadata), generated_at(head.catalog.metadata)
    return replace(head, catalog=None) if old and new and new < old else head


class _Finder:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.base, self.head = comparison.base, comparison.head
        self.edits = Edits(self.base, self.head, comparison.placement, comparison.head_references)
        self._access = Access(self.base, self.head)
        self._findings: list[tuple[str, str, Finding]] = []
        """Each with the id and the name of what it is about."""

    def find(self) -> Edits:
        base, head, edits = self.base, self.head, self.edits
        for head_id, new in head.nodes.items():
            if old := base.nodes.get(edits.key(head_id)):
                self._compare(old, new)
                self._compare_config(old, new)
                self._note(old, lost_history(edits.placement, old, new))
            else:
                self._add(new)
        taken_over = set(edits.placement.renamed.values())
        for id, old in base.relations.items():
            if id not in head.nodes and id not in taken_over:
                edits.by_id[id] = Edit(old, None, old_sql=clean_sql(base, old))
                self._note_writes(HookEdit(self.comparison, old, None), old)

        for old_id, new_id in side_effects.paired_operations(self.comparison):
            self._compare_run_hook(base.operations.get(old_id or ""), head.operations.get(new_id or ""))
        self._findings += side_effects.function_findings(self.comparison)
        for id in side_effects.with_edited_unit_tests(base, head):
            self._edit_of(edits.key(id), "has a new or edited unit test")

        for id, _, finding in self._findings:
            if finding.changes and id in base.relations:
                edit = self._edit_of(id)
                edit.unseen = edit.unseen or finding.changes
        edits.unchecked += grouped(self._findings)
        return edits

    def _compare(self, old: Node, new: Node) -> None:
        """By SQL, data and the config that decides what is stored."""
        id, doubt = old.unique_id, None
        if new.resource_type == "source":
            edit = source_edit(self.comparison, old, new)
        elif new.resource_type == "seed":
            edit = seed_edit(self.comparison, old, new)
        else:
            edit, doubt = query_edit(self.comparison, old, new)
        if doubt is Doubt.UNCOMPARED:
            self.edits.uncompared.append(id)
        elif doubt is Doubt.USES_VARS:
            self.edits.assumed_same.append(id)
        if edit is None:
            return
        self.edits.by_id[id] = edit
        if new.resource_type != "test" and not edit.only_sql:
            edit.settings = reasons.settings_reason(self.base, old, self.head, new)
        if self.comparison.macros_differ and not edit.reason:
            edit.reason = reasons.macro_reason(self.base, old, self.head, new)

    def _compare_config(self, old: Node, new: Node) -> None:
        base, head = self.base, self.head
        if _is_written_alike(old, new) and not self.comparison.config_may_differ(old, new):
            return
        keys = edited_keys(base, old, head, new)
        self._note(old, config_findings(base, old, head, new, keys))
        if new.resource_type == "test":
            return
        hooks = HookEdit(self.comparison, old, new)
        self._note(old, [*target_findings(old, new), *unseen_edits(base, old, head, new)])
        self._note(old, [*self._access.findings(old, new), *hooks.findings()])
        self._note_writes(hooks, old)
        if revoked := self._access.revoked(old, new):
            self._edit_of(old.unique_id).revoked = revoked
        # These may change no data, and still be refused when the node is built.
        if keys and new.resource_type != "source":
            self._edit_of(old.unique_id, reasons.config_reason(keys))
        elif new.template.startswith(BYTE_ORDER_MARK) and not old.template.startswith(BYTE_ORDER_MARK):
            self._edit_of(old.unique_id, "was saved with a byte-order mark")

    def _add(self, new: Node) -> None:
        if new.resource_type == "seed":
            edit = new_seed(self.head, new)
        else:
            edit = edit_of_pair(None, new, self.comparison.pairs.pair(None, new) or Pair(None, None))
        self.edits.by_id[new.unique_id] = edit
        hooks = HookEdit(self.comparison, None, new)
        self._note(new, [*self._access.findings(None, new), *hooks.findings()])
        self._note_writes(hooks, new)

    def _compare_run_hook(self, old: Node | None, new: Node | None) -> None:
        hooks = HookEdit(self.comparison, old, new)
        if owner := new or old:
            self._note(owner, [*self._access.findings(old, new), *hooks.findings()])
            self._note_writes(hooks, owner)

    def _note(self, node: Node, findings: Iterable[Finding]) -> None:
        self._findings += [(node.unique_id, node.label, finding) for finding in findings]

    def _note_writes(self, hooks: HookEdit, owner: Node) -> None:
        for id in hooks.written_nodes():
            if id != owner.unique_id:
                self._note(self.base.nodes[id], [Finding(f"is written to by an edited hook of {owner.label}")])

    def _edit_of(self, id: str, reason: str | None = None) -> Edit:
        """The edit of a node, which is made, for this reason, if its SQL and storage showed none."""
        if id not in self.edits.by_id:
            old = self.base.nodes[id]
            heir = self.edits.placement.heirs.get(id, id)
            sql = clean_sql(self.base, old)
            self.edits.by_id[id] = Edit(old, self.head.nodes[heir], sql, sql, only_sql=True, reason=reason)
        return self.edits.by_id[id]


def _is_written_alike(old: Node, new: Node) -> bool:
    """Its file, its YAML config and the spelling of its table's last name."""
    if old is new:
        return True
    same_name = (old.relation_name or "").rpartition(".")[2] == (new.relation_name or "").rpartition(".")[2]
    return same_name and old.template == new.template and old.unrendered_config == new.unrendered_config


def _with_borrowed_sql(comparison: Comparison, ids: list[str]) -> Project:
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
