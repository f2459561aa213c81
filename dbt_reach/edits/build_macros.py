"""Edits to the macros that dbt calls by itself, whose effect on the tables no artifact shows."""

from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import NAMING, closure, code_of, is_built_in, is_implicit, plain_name
from dbt_reach.edits.placement import Placement

_HARMLESS = (
    *("persist_docs", "alter_column_comment", "alter_relation_comment", "collect_freshness", "set_query_tag"),
    *("unset_query_tag", "get_catalog", "get_catalog_relations", "get_relation_last_modified"),
)
"""Overrides that write only comments and tags, or that no build calls."""


def edited_build_macros(placement: Placement) -> list[str]:
    """The ids of the project's materializations and overrides, and of their helpers, that differ."""
    head = placement.head
    built_in = {plain_name(id) for id in head.manifest.macros or () if is_built_in(id, head)}
    old, new = _build_macros(placement.base, built_in), _build_macros(head, built_in)
    edited = {id for id in old | new if old.get(id) != new.get(id)}
    if placement.is_other_target:  # else the manifest shows what the naming rules do
        edited |= placement.edited_rules
    return sorted(edited)


def _build_macros(project: Project, built_in: set[str]) -> dict[str, list[str]]:
    called_by_dbt = {id for id in project.manifest.macros or () if _is_called_by_dbt(project, id, built_in)}
    if called_by_dbt:
        for node in project.nodes.values():
            called_by_dbt.difference_update(node.macros)  # one that a model calls shows in its SQL
    return {id: code_of(text) for id, text in closure(project, called_by_dbt).items()}


def _is_called_by_dbt(project: Project, id: str, built_in: set[str]) -> bool:
    if id.split(".")[1] != project.name or NAMING.search(id):
        return False
    name = plain_name(id)
    if name in _HARMLESS:
        return False
    # An override of `ref`, `var` and their like, whose names are single words, shows in the compiled SQL.
    return name in built_in or (is_implicit(id) and "_" in name)
