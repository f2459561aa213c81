"""Edits that no model's compiled SQL shows: hooks that write to other tables, and macros that dbt itself calls."""

import re

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.placement import Placement
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import writing_hooks
from dbt_reach.dbt.templates import NAMING, code_of, is_built_in, whole_text

_WRITTEN = re.compile(
    r"\b(?:update|delete\s+from|(?:insert|merge|copy)\s+(?:into|overwrite)|(?:truncate|alter|drop)(?:\s+table)?)\s+"
    r"""(?:\{\{-?\s*(?:ref|source)\(([^)]*)\)|([\w."`]+))""",
    re.IGNORECASE,
)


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


def edited_build_macros(placement: Placement) -> list[str]:
    """The project's edited macros that dbt calls by itself, and whose effect on the tables no artifact shows."""
    head = placement.head
    macros = [project.manifest.macros or {} for project in (placement.base, head)]
    old, new = ({id: code_of(macro.macro_sql) for id, macro in side.items() if _is_own(id, head)} for side in macros)
    differing = [id for id in old | new if old.get(id) != new.get(id) and not NAMING.search(id)]
    built_in = {_plain_name(id) for id in macros[1] if is_built_in(id, head)} if differing else set()
    found = {id for id in differing if _plain_name(id) in built_in or ".materialization_" in id}
    if found:  # one that a model calls shows in its SQL
        found -= {id for node in head.nodes.values() if node.depends_on for id in node.depends_on.macros or ()}
    return sorted(found | (placement.edited_rules if placement.is_other_target else set()))


def _is_own(macro_id: str, project: Project) -> bool:
    return macro_id.split(".")[1] == project.name


def _plain_name(macro_id: str) -> str:
    """Without its package, and without the adapter that `dispatch` puts in front."""
    return macro_id.rpartition(".")[2].rpartition("__")[2]
