"""Edits that can change a model's rows although its compiled SQL does not show them."""

import re

from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node, as_list, as_mapping
from dbt_reach.dbt.compiled import clock_logic
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import is_incremental
from dbt_reach.edits import branches


def unseen_edit(base: Project, old: Node, head: Project, new: Node) -> str | None:
    """What happened to a node whose file, macros or config differ, as a phrase that follows its name."""
    if revoked := _readers(old) - _readers(new):
        return f"is no longer granted to {', '.join(sorted(revoked))}"
    if new.language == "python":
        return "is given other settings" if _python_settings(old) != _python_settings(new) else None
    before, after = templates.whole_text(base, old), templates.whole_text(head, new)
    if before == after or not (old.sql and new.sql):
        return None
    if clock_logic(before) - clock_logic(after):
        return "works out a time differently"
    if branches.target_logic(before) != branches.target_logic(after):
        return "is edited in Jinja that depends on the target"
    if is_incremental(old.config) and is_incremental(new.config):
        old_all, old_untaken = branches.untaken_logic(before, old.sql, old.relation_name or "")
        new_all, new_untaken = branches.untaken_logic(after, new.sql, new.relation_name or "")
        if new_untaken - old_all or old_untaken - new_all:
            return "is edited in an incremental branch that was not compiled"
    return None


def _readers(node: Node) -> set[str]:
    grants = as_mapping(node.config.get("grants"))
    privileges = ("select", "roles/bigquery.dataViewer")
    return {str(name) for privilege in privileges for name in as_list(grants.get(privilege))}


def _python_settings(node: Node) -> dict[str, object]:
    """What `dbt.config.get` gives it, vars included."""
    config = node.config
    names = re.findall(r"""config\.(?:meta_)?get\(\s*['"](\w+)""", node.template)
    return {name: (config.get(name), node.meta.get(name)) for name in names}
