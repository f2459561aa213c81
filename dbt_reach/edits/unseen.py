"""Edits to a node that can change its rows, or fail its build, although its compiled SQL does not show them."""

import re
from collections.abc import Iterator

from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.adapters import adapter_of
from dbt_reach.dbt.artifacts import Node, as_list, as_mapping
from dbt_reach.dbt.hooks import without_comments
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import LIVE, storage_of
from dbt_reach.edits.finding import Finding
from dbt_reach.edits.placement import Placement

_CLOCK = re.compile(
    r"\b(current_(date|time|timestamp|datetime)|localtime(stamp)?|sysdate)\b"
    r"|\b(now|today|yesterday|getdate|getutcdate|sysdatetime|curdate|(clock|statement|transaction)_timestamp)\s*\(",
    re.IGNORECASE,
)


def unseen_edits(base: Project, old: Node, head: Project, new: Node) -> Iterator[Finding]:
    """For a node whose file, config or YAML differs."""
    if new.language == "python" and _python_settings(old) != _python_settings(new):
        yield Finding("is given other settings")
    if _is_live(old) != _is_live(new) and _reads_clock(head, new):
        yield Finding(f"reads the clock, and now does so when it is {'queried' if _is_live(new) else 'built'}")
    if name := _recased(head, old, new):
        yield Finding(f"moves to {name}, which differs only in case", "queries that use its old name will fail.")
    if _constraints(new) - _constraints(old) and old.constraints is not None:
        yield Finding(unchecked="a new constraint fails the run if the data breaks it.")


def lost_history(placement: Placement, old: Node, new: Node) -> list[Finding]:
    """An incremental model or a snapshot that moves starts an empty table, so those who `ref` it feel the move too."""
    before, after = placement.base.locations.get(old.unique_id), placement.production.get(new.unique_id)
    if before == after or not before or not after:
        return []
    keeps_history = "materialized" in dict(storage_of(placement.base, old).settings)
    return [Finding("starts its new table without the rows of earlier runs")] if keeps_history else []


def _python_settings(node: Node) -> dict[str, object]:
    """What `dbt.config.get` gives it, vars included."""
    config = node.config
    names = re.findall(r"""config\.(?:meta_)?get\(\s*['"](\w+)""", node.template)
    return {name: (config.get(name), node.meta.get(name)) for name in names}


def _is_live(node: Node) -> bool:
    """Whether its SQL runs anew for each reader."""
    return node.config.get("materialized") in LIVE


def _reads_clock(project: Project, node: Node) -> bool:
    """Itself, or through the views that it reads."""

    def live_parents(id: str) -> list[str]:
        return [
            parent
            for parent in project.nodes[id].parents
            if parent in project.relations and _is_live(project.nodes[parent])
        ]

    nodes = (project.nodes[id] for id in parents_first([node.unique_id], live_parents))
    return any(_CLOCK.search(without_comments(each.sql or each.template)) for each in nodes)


def _recased(project: Project, old: Node, new: Node) -> str | None:
    """Locations are kept in lower case, so `Placement` does not see such a move."""
    if not adapter_of(project).minds_table_case or not (old.relation_name and new.relation_name):
        return None
    names = [(_stored_name(project, old), _stored_name(project, new))]
    if _is_quoted(old) and _is_quoted(new):
        names += [
            (old.schema or "", new.schema or ""),
            (old.config.get("schema") or "", new.config.get("schema") or ""),
        ]
    return next((after for before, after in names if before != after and before.lower() == after.lower()), None)


def _stored_name(project: Project, node: Node) -> str:
    name = node.identifier or node.alias or node.name
    if _is_quoted(node):
        return name
    return name.upper() if project.dialect.case == "folds_upper" else name.lower()


def _is_quoted(node: Node) -> bool:
    return (node.relation_name or "").endswith(('"', "`"))


def _constraints(node: Node) -> set[str]:
    """dbt applies them only under an enforced contract."""
    if not as_mapping(node.config.get("contract")).get("enforced"):
        return set()
    owned = [("", constraint) for constraint in node.constraints or ()]
    for name, column in node.documented_columns.items():
        owned += [(name, as_mapping(constraint)) for constraint in as_list(column.get("constraints"))]
    keys = ("type", "expression", "columns", "to", "to_columns")
    return {str([name, *(constraint.get(key) or None for key in keys)]) for name, constraint in owned}
