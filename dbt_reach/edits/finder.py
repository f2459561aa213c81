"""Which nodes a pull request defines differently, by their text and config alone. Nothing is parsed here."""

import re
from dataclasses import dataclass, field, replace

import msgspec

from dbt_reach.core.column_types import differ, differ_in_kind
from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clean_sql
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.references import References
from dbt_reach.dbt.storage import storage_of
from dbt_reach.edits import branches
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.unseen import side_effects, unseen_edit

_ENFORCED = re.compile(rb'"enforced":\s*true')


@dataclass
class Edit:
    """One node on both sides. It has no SQL where it is absent, is not compiled or is no query."""

    old: Node | None
    new: Node | None
    old_sql: str | None = None
    new_sql: str | None = None
    """In production's names, and compiled in the same mode as `old_sql`."""
    contents: str | None = None
    """Says how its contents were edited, when no SQL shows it."""
    only_sql: bool = False
    """Its parents and config are as they were."""
    uncertain: bool = False
    unseen: str | None = None
    """Says how its rows may change beyond what its SQL shows."""


@dataclass
class Edits:
    by_id: dict[str, Edit] = field(default_factory=dict)
    """Under the base's id, where the node has one."""
    uncompared: list[str] = field(default_factory=list)
    """Models whose file is the same, but whose compiled SQL is not there to compare."""
    assumed_same: list[str] = field(default_factory=list)
    """Of those that the head did not compile, the ones that a var could have changed."""


class EditFinder:
    def __init__(self, placement: Placement) -> None:
        self.placement, self.base, self.head = placement, placement.base, placement.head
        self.head_references = References(self.head)
        old, new = self.base.manifest.macros or {}, self.head.manifest.macros or {}
        self._macros_differ = any(id in new and new[id].macro_sql != macro.macro_sql for id, macro in old.items())
        self._head_is_compiled = any(node.sql for node in self.head.relations.values())
        self._edits = Edits()

    def find(self) -> Edits:
        found, renamed = self._edits.by_id, self.placement.renamed
        for head_id, new in self.head.nodes.items():
            id = renamed.get(head_id, head_id)
            old = self.base.nodes.get(id)
            if edit := self._edit(old, new) if old else Edit(None, new, None, self.head_sql(new)):
                found[id] = edit
            if old and self._may_hide_an_edit(old, new):
                self._add_unseen(id, unseen_edit(self.base, old, self.head, new))
        kept = set(renamed.values())
        for id, old in self.base.relations.items():
            if id not in self.head.nodes and id not in kept:
                found[id] = Edit(old, None, clean_sql(self.base, old))
        for id, phrase in side_effects(self.base, self.head, list(found)):
            self._add_unseen(id, phrase)
        return self._edits

    def head_sql(self, node: Node) -> str | None:
        sql = clean_sql(self.head, node)
        return sql and self.placement.in_production_names(sql, [*self.head_references.pasted(node), node.unique_id])

    def _may_hide_an_edit(self, old: Node, new: Node) -> bool:
        calls_edited_macro = self._macros_differ and new.depends_on and new.depends_on.macros
        differs = old.template != new.template or old.raw_config != new.raw_config or calls_edited_macro
        return bool(differs) and new.resource_type != "test"

    def _add_unseen(self, id: str, phrase: str | None) -> None:
        if not phrase:
            return
        old = self.base.nodes[id]
        sql = clean_sql(self.base, old)
        edit = self._edits.by_id.setdefault(id, Edit(old, self.head.nodes.get(id, old), sql, sql, only_sql=True))
        edit.unseen = phrase

    def _edit(self, old: Node, new: Node) -> Edit | None:
        if new.resource_type in ("seed", "source"):
            return self._table_edit(old, new)
        renamed = self.placement.renamed
        same_parents = old.depends_on == new.depends_on or {*old.parents} == {renamed.get(id, id) for id in new.parents}
        same_settings = same_parents and self._same_storage(old, new)
        only_sql = same_settings and not self._catalogs_differ(old, new, in_names=False)
        if only_sql and old.sql and old.sql == new.sql:
            return None
        edit = Edit(old, new, clean_sql(self.base, old), self.head_sql(new), only_sql=only_sql)
        if only_sql and edit.old_sql and edit.old_sql == edit.new_sql:
            return None
        same_source = templates.same_source(self.base, old, self.head, new)
        if edit.old_sql and edit.new_sql:
            old_sql, new_sql = self._in_one_mode(old, new, edit.old_sql, edit.new_sql, same_source)
            is_same = only_sql and old_sql.strip().splitlines() == new_sql.strip().splitlines()
            return (
                None if is_same else replace(edit, old_sql=old_sql, new_sql=new_sql, uncertain=same_source and only_sql)
            )
        if not same_source:
            return replace(edit, contents="was edited")
        return self._uncompiled_edit(old, new, edit, same_settings)

    def _table_edit(self, old: Node, new: Node) -> Edit | None:
        contents = self._contents_edit(old, new)
        is_retyped = old.raw_config != new.raw_config and _column_types(old) != _column_types(new)
        is_edited = contents or is_retyped or self._catalogs_differ(old, new, in_names=True)
        return Edit(old, new, contents=contents) if is_edited else None

    def _uncompiled_edit(self, old: Node, new: Node, edit: Edit, same_settings: bool) -> Edit | None:
        """Its file and macros are as they were, and at least one side has no SQL."""
        if new.resource_type != "test" and new.template:
            is_python = new.language == "python"
            is_comparable = (
                old.compiled_code and new.compiled_code if is_python else edit.old_sql and self._head_is_compiled
            )
            if not is_comparable:
                self._edits.uncompared.append(old.unique_id)
            elif not is_python and templates.uses_vars(self.head, new):
                self._edits.assumed_same.append(old.unique_id)
        if edit.old_sql:
            return None if edit.only_sql else replace(edit, new_sql=edit.old_sql)
        if not same_settings:
            return Edit(old, new, contents="has other parents or settings")
        return Edit(old, new) if self._catalogs_differ(old, new, in_names=True) else None

    def _same_storage(self, old: Node, new: Node) -> bool:
        same_columns = old.raw_columns == new.raw_columns or not _ENFORCED.search(new.raw_config)
        is_plain = old.raw_config == new.raw_config and same_columns and not self._macros_differ
        return is_plain or new.resource_type == "test" or storage_of(self.base, old) == storage_of(self.head, new)

    def _contents_edit(self, old: Node, new: Node) -> str | None:
        if new.resource_type == "source":
            place = self.placement.production[new.unique_id]
            return None if place == self.base.locations[old.unique_id] else f"now points at {'.'.join(place)}"
        if old.checksum != new.checksum and "path" not in {c.name for c in (old.checksum, new.checksum) if c}:
            return "has other data"
        return None if self._same_storage(old, new) else "is loaded with other settings"

    def _catalogs_differ(self, old: Node, new: Node, *, in_names: bool) -> bool:
        """Where there is SQL it is trusted for names, and the catalogs only for a type's kind."""
        if new.resource_type == "test" or not self.head.catalog:
            return False
        if self.base.catalog_entry(old.unique_id) == self.head.catalog_entry(new.unique_id):
            return False
        before, after = self.base.catalog_types(old.unique_id), self.head.catalog_types(new.unique_id)
        if not before or not after or list(before.items()) == list(after.items()):
            return False
        is_retype = differ if in_names else differ_in_kind
        return (in_names and list(before) != list(after)) or any(is_retype(t, after.get(n)) for n, t in before.items())

    def _in_one_mode(self, old: Node, new: Node, old_sql: str, new_sql: str, same_source: bool) -> tuple[str, str]:
        """Takes out what the compile's environment made different."""
        text = templates.whole_text(self.head, new)
        if "target" in text or "this." in text or "schema" in text:
            new_sql = self.placement.in_production_schemas(new_sql, old_sql)
        if not branches.ENVIRONMENT.search(text) or old_sql == new_sql:
            return old_sql, new_sql
        old_sql, new_sql = branches.same_mode(old_sql, new_sql, old.template, new.template)
        own = old.relation_name
        if not own or (own in old_sql) == (own in new_sql):
            return old_sql, new_sql
        if same_source and not templates.uses_vars(self.head, new):
            return old_sql, old_sql
        removed = {line.strip() for line in old.template.splitlines()} - {
            line.strip() for line in new.template.splitlines()
        }
        macros_same = templates.macros_of(self.base, old) == templates.macros_of(self.head, new)
        if not macros_same or any("{" in line for line in removed):
            return old_sql, new_sql
        if own in old_sql:
            return branches.without_self_reads(old_sql, new_sql, own, removed), new_sql
        return old_sql, branches.without_self_reads(new_sql, old_sql, own, set()) if same_source else new_sql


def _column_types(node: Node) -> object:
    return node.config.get("column_types") or None


def with_borrowed_sql(finder: EditFinder, ids: list[str]) -> Project:
    """The base, with the head's SQL where it has none of its own, so that differences can still flow through."""
    base = finder.base
    borrowed = {
        id: finder.head_sql(finder.head.nodes[id]) for id in ids if id in finder.head.nodes and not base.nodes[id].sql
    }
    nodes = {id: msgspec.structs.replace(base.nodes[id], compiled_code=sql) for id, sql in borrowed.items() if sql}
    if not nodes:
        return base
    manifest = msgspec.structs.replace(base.manifest, nodes=base.manifest.nodes | nodes)
    return Project(manifest, base.catalog, base.dialect, base.origin)
