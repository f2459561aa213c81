"""Config that is written to follow the target differs between production and CI without anyone's edit."""

import re
from dataclasses import replace

import msgspec

from dbt_reach.dbt.artifacts import Node, mapping
from dbt_reach.dbt.project import Project

_FOLLOWS_TARGET = re.compile(r"\btarget[.\[]|\benv_var\s*\(")
_CONFIG_CALL = re.compile(r"\bconfig\s*\((.*?)\)\s*-?\}\}", re.DOTALL)


def with_production_config(head: Project, base: Project) -> Project:
    """The head, with production's value for each such setting, and with the nodes that only its target disables."""
    nodes = _with_production_values(head, base) | _disabled_by_target(head, base)
    if not nodes:
        return head
    return replace(head, manifest=msgspec.structs.replace(head.manifest, nodes=head.manifest.nodes | nodes))


def _with_production_values(head: Project, base: Project) -> dict[str, Node]:
    nodes = {}
    for id, old in base.manifest.nodes.items():
        new = head.manifest.nodes.get(id)
        if new and new.raw_config != old.raw_config and (keys := _following_target(old, new)):
            config = new.config | {key: old.config.get(key) for key in keys}
            nodes[id] = msgspec.structs.replace(new, raw_config=msgspec.Raw(msgspec.json.encode(config)))
    return nodes


def _disabled_by_target(head: Project, base: Project) -> dict[str, Node]:
    missing = [id for id in base.relations if id in base.manifest.nodes and id not in head.manifest.nodes]
    disabled = mapping(head.manifest.disabled) if missing else {}
    nodes = {}
    for id in missing:
        for item in disabled.get(id) or ():
            twin = msgspec.json.decode(msgspec.json.encode(item), type=Node)
            if "enabled" in _following_target(base.nodes[id], twin):
                nodes[id] = base.nodes[id]
    return nodes


def _following_target(old: Node, new: Node) -> list[str]:
    """The keys whose values differ, although both sides write them with the same Jinja."""
    before, after = old.config, new.config
    differing = (key for key in before | after if before.get(key) != after.get(key))
    return [key for key in differing if (text := _as_written(old, key)) and text == _as_written(new, key)]


def _as_written(node: Node, key: str) -> str | None:
    """The setting's Jinja, if it asks for the target: from `config(...)` in the file, else from the YAML."""
    call = _CONFIG_CALL.search(node.template)
    argument = call and re.search(rf"\b{re.escape(key)}\s*=(?!=)(.*?)(?:,\s*\w+\s*=(?!=)|\Z)", call[1], re.DOTALL)
    text = argument[1] if argument else str(mapping(node.unrendered_config).get(key))
    return text if _FOLLOWS_TARGET.search(text) else None
