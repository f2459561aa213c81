"""Says in words what was edited, when that is not the SQL of the node's own file."""

from dbt_reach.core.phrases import series, some
from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import storage_of

_MATERIALIZED = {"incremental": "incremental", "ephemeral": "ephemeral"}


def macro_reason(base: Project, old: Node, head: Project, new: Node) -> str | None:
    """None if its own file was edited too: that is then the first place to look."""
    if not templates.same_lines(old.template, new.template):
        return None
    before, after = templates.macros_of(base, old), templates.macros_of(head, new)
    edited = [id for id in after if templates.code_of(before.get(id)) != templates.code_of(after[id])]
    names = list(dict.fromkeys(f"`{templates.plain_name(id)}`" for id in edited))
    return f"calls the edited macro{'s' if names[1:] else ''} {some(names, 2)}" if names else None


def settings_reason(base: Project, old: Node, head: Project, new: Node) -> str | None:
    """For an edit to the config that decides what its table stores."""
    before, after = dict(storage_of(base, old).settings), dict(storage_of(head, new).settings)
    keys = [key for key in before | after if before.get(key) != after.get(key)]
    if not keys:
        return None
    materialized = str(new.config.get("materialized"))
    if "materialized" in keys and materialized != old.config.get("materialized"):
        return f"became {_MATERIALIZED.get(materialized) or 'a ' + materialized.replace('_', ' ')}"
    if "materialized" in keys:
        return f"{'now keeps' if 'materialized' in after else 'no longer keeps'} the rows of earlier runs"
    if keys == ["batched"]:
        return "reads other rows in each batch, as the `event_time` of a parent was edited"
    if keys == ["hooks"]:
        verb = "gains" if "hooks" not in before else "loses" if "hooks" not in after else "edits"
        return f"{verb} a hook that writes to it"
    # Only what was written counts: a first `unique_key` also changes the strategy that is in effect.
    written = [key for key in keys if old.config.get(key) != new.config.get(key)] or keys
    return f"had its config {series([f'`{key}`' for key in written])} edited"


def config_reason(keys: list[str]) -> str:
    return f"had its config {some((f'`{key}`' for key in keys), 3)} edited"
