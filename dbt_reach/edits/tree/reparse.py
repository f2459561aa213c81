"""Works out the refs and the config of edited nodes, by dbt's first pass over their templates."""

from collections.abc import Iterator

import msgspec

from dbt_reach.dbt.artifacts import DependsOn, Json, Node, mapping
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render_causes import Causes
from dbt_reach.edits.render_inputs import BothInputs
from dbt_reach.edits.tree.files import NeedsDbt
from dbt_reach.jinja.outcomes import Broken, Declined, NotRendered
from dbt_reach.jinja.render import render
from dbt_reach.jinja.render_job import PARSING, Trace
from dbt_reach.jinja.side import Side

_PLAIN_KEYS = frozenset(
    "materialized unique_key incremental_strategy incremental_predicates on_schema_change merge_update_columns "
    "merge_exclude_columns full_refresh partition_by cluster_by sort dist indexes severity".split()
)
"""The config that `config()` simply sets: nothing is merged into it, and no name or parent follows from it."""
_MATERIALIZATIONS = ("table", "view", "incremental")


def reparsed(placement: Placement, inputs: BothInputs) -> Iterator[Node]:
    """Each node of the head whose Jinja or vars differ, as `dbt parse` would give it. Raises `NeedsDbt`."""
    base, head = placement.base, placement.head
    causes = Causes(placement, inputs)
    old_side, new_side = Side(base, inputs.before), Side(head, inputs.after, base)
    for id, new in head.nodes.items():
        old = base.nodes.get(id)
        if not new.template or (old and not causes.is_edited(old, new)):
            continue
        if new.language == "python":
            raise NeedsDbt(f"{new.label} is a Python model, and something that it uses was edited")
        try:
            after = render(new_side, new, PARSING).trace
        except Broken:
            continue  # the comparison renders it again, and reports it
        except Declined as reason:
            raise NeedsDbt(f"{new.label} cannot be parsed here: {reason}") from None
        before = _first_pass(old_side, old) if old else Trace()
        if after.functions != before.functions:
            raise NeedsDbt(f"{new.label} calls other functions")
        _require_access(new, [head.nodes[parent] for parent in after.refs if parent not in before.refs])
        yield _with_config(_with_dependencies(new, before, after), _settings(before), _settings(after))


def _first_pass(side: Side, node: Node) -> Trace:
    try:
        return render(side, node, PARSING).trace
    except NotRendered as reason:
        raise NeedsDbt(f"{node.label} cannot be parsed here: {reason}") from None


def _require_access(node: Node, new_parents: list[Node]) -> None:
    for parent in new_parents:
        if parent.access == "private" or (parent.access and parent.package_name != node.package_name):
            raise NeedsDbt(f"{node.label} starts to ref {parent.label}, to which access may be restricted")


def _with_dependencies(node: Node, before: Trace, after: Trace) -> Node:
    """What the template never named comes from hooks and constraints, and stays."""
    parents = [*after.refs, *(id for id in node.parents if id not in before.refs)]
    macros = [*after.macros, *(id for id in node.macros if id not in before.macros)]
    if set(parents) == set(node.parents) and set(macros) == set(node.macros):
        return node
    depends_on = DependsOn(tuple(dict.fromkeys(parents)), tuple(dict.fromkeys(macros)))
    return msgspec.structs.replace(node, depends_on=depends_on)


def _settings(trace: Trace) -> Json:
    """A key that several calls set may be merged, so it keeps all its values."""
    values: dict[str, list[object]] = {}
    for call in trace.config:
        for key, value in call.items():
            values.setdefault(key, []).append(value)
    return values


def _with_config(node: Node, before: Json, after: Json) -> Node:
    edited = {key for key in before | after if before.get(key) != after.get(key)}
    if not edited:
        return node
    # A key that is no longer set falls back on the folder's, which only dbt knows.
    if hard := sorted(key for key in edited if key not in _PLAIN_KEYS or key not in after):
        raise NeedsDbt(f"the config {hard[0]} of {node.label} was edited")
    try:
        values = msgspec.json.decode(msgspec.json.encode({key: after[key][-1] for key in edited}))
    except TypeError:
        raise NeedsDbt(f"the config of {node.label} is no plain value") from None
    config = node.config
    if "materialized" in edited and not all(c.get("materialized") in _MATERIALIZATIONS for c in (config, values)):
        raise NeedsDbt(f"the materialization of {node.label} was edited")
    return msgspec.structs.replace(
        node,
        raw_config=msgspec.Raw(msgspec.json.encode(config | values)),
        unrendered_config=msgspec.Raw(msgspec.json.encode(mapping(node.unrendered_config) | values)),
    )
