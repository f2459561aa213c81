"""Config that is written to follow the target differs between production and CI without anyone's edit."""

import re
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from dbt_reach.dbt.artifacts import Node, mapping
from dbt_reach.dbt.hooks import HOOK_KEYS
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import same_lines, same_source, whole_text
from dbt_reach.edits.config import HARMLESS
from dbt_reach.edits.finding import Finding

_FOLLOWS_TARGET = re.compile(r"\btarget[.\[]|\benv_var\s*\(")
_CONFIG_CALL = re.compile(r"config(?<!\wconfig)\s*\((.*?)\)\s*-?\}\}", re.DOTALL)
"""A pattern that starts with a letter is found many times faster than one that starts with a word boundary."""
_CONFIG_TAG = re.compile(rf"\{{\{{-?\s*{_CONFIG_CALL.pattern}", re.DOTALL)
_ARGUMENT = re.compile(r"(?:^|,)\s*(\w+)\s*=(?!=)")
_WORKED_OUT = re.compile(r"(?:^|,)\s*(\w+)\s*=\s*(?![Tt]rue\b|[Ff]alse\b|[Nn]one\b)[A-Za-z_(]")
"""An argument whose value is no literal."""
_VAR = re.compile(r"\bvar\s*\(")
_IN_PRODUCTION = {"enabled": "may be disabled in production"} | dict.fromkeys(
    ("alias", "schema", "database", "target_schema", "target_database"), "may move in production"
)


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
        if new and new.raw_config != old.raw_config and (keys := _following_target(base, old, head, new)):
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
            if _as_written(twin, "enabled"):
                nodes[id] = _as_enabled(base.nodes[id], twin)
    return nodes


def _as_enabled(old: Node, twin: Node) -> Node:
    """dbt neither compiles a disabled node nor resolves its refs, so production's node stands in, with the new file."""
    if same_lines(old.template, twin.template):
        return msgspec.structs.replace(old, unrendered_config=twin.unrendered_config)
    has_same_query = _CONFIG_TAG.sub("", old.template).split() == _CONFIG_TAG.sub("", twin.template).split()
    return msgspec.structs.replace(
        old,
        raw_code=twin.template,
        compiled_code=old.sql if has_same_query else None,
        compiled_sql=None,
        checksum=twin.checksum,
        unrendered_config=twin.unrendered_config,
    )


def target_findings(old: Node, new: Node) -> Iterator[Finding]:
    """Config whose new Jinja asks for the target. The head shows its value on one target, perhaps not production."""
    for key in dict.fromkeys([*_ARGUMENT.findall(_config_arguments(new)), *mapping(new.unrendered_config)]):
        text = None if key in HARMLESS else _as_written(new, key)
        if not text or text.split() == (_as_written(old, key) or "").split() or _is_harmless_choice(key, text):
            continue
        sentence = f"the config `{key}` now depends on the target, so its value in production is not known."
        yield Finding(_IN_PRODUCTION.get(key, f"may have another `{key}` in production"), sentence)


def _is_harmless_choice(key: str, text: str) -> bool:
    """Hooks are compared as they are written, a view shows what a table would, and all targets have one type."""
    if not _FOLLOWS_TARGET.search(text.replace("target.type", "")):
        return True
    if key == "materialized":
        return not re.search(r"incremental|ephemeral|materialized_view|var\s*\(", text)
    return key in HOOK_KEYS


def _following_target(base: Project, old: Node, head: Project, new: Node) -> list[str]:
    """The keys whose values differ, although both sides write them with the same Jinja."""
    before, after = old.config, new.config
    differing = (key for key in before | after if before.get(key) != after.get(key))
    # `config(hours=hours)` may get its value from a `{% set %}` or a macro that asks for the target.
    jinja = whole_text(head, new)
    asks_only_target = _FOLLOWS_TARGET.search(jinja) and not _VAR.search(jinja) and same_source(base, old, head, new)
    worked_out = _WORKED_OUT.findall(_config_arguments(new)) if asks_only_target else []
    return [
        key
        for key in differing
        if key in worked_out or ((text := _as_written(old, key)) and text == _as_written(new, key))
    ]


def _as_written(node: Node, key: str) -> str | None:
    """The setting's Jinja, if it asks for the target: from `config(...)` in the file, else from the YAML."""
    arguments = _config_arguments(node)
    argument = re.search(rf"\b{re.escape(key)}\s*=(?!=)(.*?)(?:,\s*\w+\s*=(?!=)|\Z)", arguments, re.DOTALL)
    text = argument[1] if argument else str(mapping(node.unrendered_config).get(key))
    return text if _FOLLOWS_TARGET.search(text) else None


def _config_arguments(node: Node) -> str:
    return ", ".join(_CONFIG_CALL.findall(node.template))
