"""Edits that reach a model from elsewhere, with no `ref`: a hook that writes to it, or a function that it calls."""

import re
from collections.abc import Iterator

from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.dbt.hooks import WRITING, writing_hooks
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import macros_of, whole_text
from dbt_reach.edits.build_macros import edited_build_macros

__all__ = ["edited_build_macros", "side_effects"]

_WRITTEN = re.compile(rf"""{WRITING}\s+(?:\{{\{{-?\s*(?:ref|source)\(([^)]*)\)|([\w."`]+))""", re.IGNORECASE)
"""`update {{ ref('orders') }}` or `update analytics.orders`, with the arguments of the call or with the table."""
_FUNCTION = re.compile(r"\bcreate\s+(?:\w+\s+){0,3}?(?:function|macro)\s+(?:[^(\n]*[.\s])?(\w+)\W?\s*\(", re.IGNORECASE)
"""`create or replace function {{ target.schema }}.tax(`, with the function's last name."""


def side_effects(base: Project, head: Project, edited: list[str]) -> Iterator[tuple[str, str]]:
    """The ids of the base's nodes that are reached so, each with its phrase."""
    for id, owner in _written_by_edited_hooks(base, head, edited).items():
        yield id, f"is written to by an edited hook of {owner}"
    for function in _edited_functions(base, head):
        call = re.compile(rf"""\b{re.escape(function)}["`\]]?\s*\(""", re.IGNORECASE)
        for id, node in base.relations.items():
            if node.sql and call.search(node.sql):
                yield id, f"calls the edited function {function}"


def _written_by_edited_hooks(base: Project, head: Project, edited: list[str]) -> dict[str, str]:
    """The nodes that a new, edited or dropped hook writes to, each with the name of the hook's owner."""
    found: dict[str, str] = {}
    for id in dict.fromkeys([*edited, *base.operations, *head.operations]):
        old, new = base.manifest.nodes.get(id), head.manifest.nodes.get(id)
        before, after = _hooks(base, old), _hooks(head, new)
        owner = new or old
        if not owner or before.split() == after.split():
            continue
        for target in _written_nodes(base, f"{before}\n{after}"):
            if target != id:
                found[target] = owner.label
    return found


def _hooks(project: Project, node: Node | None) -> str:
    if node is None:
        return ""
    return whole_text(project, node) if node.resource_type == "operation" else writing_hooks(project, node)


def _written_nodes(project: Project, hooks: str) -> Iterator[str]:
    for arguments, table in _WRITTEN.findall(hooks):
        if names := re.findall(r"""['"](\w+)['"]""", arguments):
            yield from (id for id, node in project.relations.items() if node.name == names[-1])
        elif table:
            parts = re.sub('["`]', "", table).lower().split(".")
            yield from project.find(tuple(parts))


def _edited_functions(base: Project, head: Project) -> list[str]:
    """The warehouse functions that the project defined, and now defines otherwise; and those that call them."""
    old, new = _functions(base), _functions(head)
    edited = [name for name in old if old[name] != new.get(name)]
    for name in edited:  # grows as it goes
        for other, text in old.items():
            if other not in edited and re.search(rf"\b{name}\b", text):
                edited.append(other)
    return edited


def _functions(project: Project) -> dict[str, str]:
    """Each function's definition: a resource of its own from dbt 1.11, or a statement that a run starts with."""
    found = {}
    for function in (project.manifest.functions or {}).values():
        signature = [*(function.get("arguments") or ()), function.get("returns")]
        types = [as_mapping(part).get("data_type") for part in signature]
        name = str(function.get("alias") or function.get("name"))
        found[name.lower()] = f"{types} {function.get('raw_code')}"
    for operation in project.operations.values():
        for text in (operation.template, *macros_of(project, operation).values()):
            _, *names_and_bodies = _FUNCTION.split(text)
            for name, body in zip(names_and_bodies[::2], names_and_bodies[1::2], strict=True):
                found[name.lower()] = body
    return {name: " ".join(text.lower().split()) for name, text in found.items()}
