"""Edits that no model's compiled SQL shows: hooks on other tables, functions, and macros that dbt itself calls."""

import re

from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import WRITING, writing_hooks
from dbt_reach.dbt.templates import (
    NAMING,
    closure,
    code_of,
    is_built_in,
    is_implicit,
    macros_of,
    plain_name,
    whole_text,
)
from dbt_reach.edits.placement import Placement

_WRITTEN = re.compile(rf"""{WRITING}\s+(?:\{{\{{-?\s*(?:ref|source)\(([^)]*)\)|([\w."`]+))""", re.IGNORECASE)
_FUNCTION = re.compile(r"\bcreate\s+(?:\w+\s+){0,3}?(?:function|macro)\s+(?:[^(\n]*[.\s])?(\w+)\W?\s*\(", re.IGNORECASE)


def written_by_edited_hooks(base: Project, head: Project, edited: list[str]) -> dict[str, str]:
    """The nodes that a new, edited or dropped hook writes to, each with the name of the hook's owner."""
    operations = (id for project in (base, head) for id in project.manifest.nodes if id.startswith("operation."))
    found: dict[str, str] = {}
    for id in dict.fromkeys([*edited, *operations]):
        sides = [(project, node) for project in (base, head) if (node := project.manifest.nodes.get(id))]
        texts = [_hooks(project, node) for project, node in sides]
        if len(texts) == 2 and texts[0].split() == texts[1].split():
            continue
        for arguments, table in _WRITTEN.findall("\n".join(texts)):
            names = re.findall(r"""['"](\w+)['"]""", arguments)
            by_ref = [other for other, node in base.relations.items() if names and node.name == names[-1]]
            by_name = base.find(tuple(re.sub('["`]', "", table).lower().split("."))) if table else []
            found |= {target: sides[-1][1].label for target in by_ref + by_name if target != id}
    return found


def _hooks(project: Project, node: Node) -> str:
    return whole_text(project, node) if node.resource_type == "operation" else writing_hooks(project, node)


def edited_functions(base: Project, head: Project) -> list[str]:
    """The warehouse functions that the project defined, and now defines otherwise; and those that call them."""
    old, new = _functions(base), _functions(head)
    edited = [name for name in old if old[name] != new.get(name)]
    for name in edited:  # grows as it goes
        edited += [other for other, text in old.items() if other not in edited and re.search(rf"\b{name}\b", text)]
    return edited


def _functions(project: Project) -> dict[str, str]:
    """Each function's definition: a resource of its own from dbt 1.11, or a statement that a run starts with."""
    found = {}
    for function in (project.manifest.functions or {}).values():
        types = [
            as_mapping(part).get("data_type") for part in (*(function.get("arguments") or ()), function.get("returns"))
        ]
        found[str(function.get("alias") or function.get("name")).lower()] = f"{types} {function.get('raw_code')}"
    operations = (node for node in project.manifest.nodes.values() if node.resource_type == "operation")
    for text in (text for node in operations for text in (node.template, *macros_of(project, node).values())):
        _, *parts = _FUNCTION.split(text)
        found |= {name.lower(): body for name, body in zip(parts[::2], parts[1::2], strict=True)}
    return {name: " ".join(text.lower().split()) for name, text in found.items()}


def edited_build_macros(placement: Placement) -> list[str]:
    """The project's edited macros that dbt calls by itself, and whose effect on the tables no artifact shows."""
    head = placement.head
    built_in = {plain_name(id) for id in head.manifest.macros or () if is_built_in(id, head)}
    old, new = (_build_macros(project, built_in) for project in (placement.base, head))
    found = {id for id in old | new if old.get(id) != new.get(id)}
    return sorted(found | (placement.edited_rules if placement.is_other_target else set()))


def _build_macros(project: Project, built_in: set[str]) -> dict[str, list[str]]:
    own = (id for id in project.manifest.macros or () if id.split(".")[1] == project.name and not NAMING.search(id))
    # An override of `ref` and its like shows in the compiled SQL.
    implicit = {id for id in own if plain_name(id) in built_in or (is_implicit(id) and "_" in plain_name(id))}
    if implicit:  # one that a model calls shows in its SQL
        implicit -= {id for node in project.nodes.values() if node.depends_on for id in node.depends_on.macros or ()}
    return {id: code_of(text) for id, text in closure(project, implicit).items()}
