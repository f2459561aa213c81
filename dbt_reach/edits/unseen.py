"""Edits that can change a model's rows although its compiled SQL does not show them."""

import re

from dbt_reach.dbt.artifacts import Node, as_list, as_mapping


def unseen_edit(old: Node, new: Node) -> str | None:
    """What happened to a node whose file or config differs, as a phrase that follows its name."""
    if revoked := _readers(old) - _readers(new):
        return f"is no longer granted to {', '.join(sorted(revoked))}"
    if new.language == "python" and _python_settings(old) != _python_settings(new):
        return "is given other settings"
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
