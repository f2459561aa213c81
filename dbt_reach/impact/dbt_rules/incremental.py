"""An incremental model's next run, which writes its new columns into its old table."""

from dbt_reach.core.column_types import for_people
from dbt_reach.core.phrases import some
from dbt_reach.dbt.adapters import strategy_of
from dbt_reach.dbt.artifacts import as_list
from dbt_reach.impact.dbt_rules.kept import FULL_REFRESH, compares, keeps_table, retyped_columns, stored_columns, takes
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, stays_in_place

_MODES = ("fail", "append_new_columns", "sync_all_columns")


def schema_mode(config: dict[str, object]) -> str:
    """dbt takes any other value for `ignore`."""
    mode = str(config.get("on_schema_change"))
    return mode if mode in _MODES else "ignore"


def incremental_run(rebuild: Rebuild, ruling: Ruling) -> None:
    edits, old, new, config = rebuild.edits, rebuild.old, rebuild.new, rebuild.config
    if config.get("materialized") != "incremental":
        return
    was_view = rebuild.old_config.get("materialized") == "materialized_view" and stays_in_place(edits, old, new)
    if was_view and rebuild.adapter.keeps_materialized_views and config.get("full_refresh") is not True:
        ruling.fail("its next run writes into the materialized view that it was", FULL_REFRESH)
    stored = stored_columns(rebuild)
    if not keeps_table(edits, old, new) or not rebuild.before:
        return
    _retypes(rebuild, ruling)
    if stored is not None and rebuild.after.rest is None:
        _other_columns(rebuild, ruling, stored)
        _positions(rebuild, ruling, stored)


def _other_columns(rebuild: Rebuild, ruling: Ruling, stored: list[str]) -> None:
    mode, after = schema_mode(rebuild.config), rebuild.after.columns
    before = rebuild.before.columns if rebuild.before else {}
    # Where the table and production's SQL disagree already, this pull request is to blame only if it makes that matter.
    is_stricter = mode != schema_mode(rebuild.old_config)
    lost = [name for name in stored if name not in after and (name in before or is_stricter)]
    added = [name for name in after if name not in stored and (name not in before or is_stricter)]
    if mode == "fail" and (lost or added):
        message = f"its next run fails, as its columns change ({some(lost + added, 3)}) and on_schema_change is fail"
        ruling.fail(message, FULL_REFRESH)
    elif mode == "ignore" and lost:
        message = f"its next run fails, as its table still has {some(lost, 3)}, which its SQL no longer gives"
        ruling.fail(message, "Deploy it with --full-refresh, or set on_schema_change to sync_all_columns.")
    elif mode == "ignore" and (keys := [name for name in added if name in _key_columns(rebuild)]):
        ruling.fail(f"its next run fails, as its table lacks its new unique_key {some(keys, 3)}", FULL_REFRESH)


def _retypes(rebuild: Rebuild, ruling: Ruling) -> None:
    mode, adapter = schema_mode(rebuild.config), rebuild.adapter
    for name, old, new in retyped_columns(rebuild):
        was, now = for_people(old), for_people(new)
        if mode == "fail":
            problem = f"{name} goes from {was} to {now} and on_schema_change is fail"
        elif mode == "sync_all_columns":
            problem = "" if takes(adapter, new, old) else f"dbt copies the stored {was} of {name} to {now} with no cast"
        elif name in _key_columns(rebuild) and not compares(adapter, old, new):
            problem = f"its unique_key {name} is {was} in its table, and now {now}"
        else:
            problem = "" if takes(adapter, old, new) else f"{name} is {was} in its table, which takes no {now}"
        if problem:
            ruling.fail(f"its next run fails, as {problem}", FULL_REFRESH, name)


def _key_columns(rebuild: Rebuild) -> list[str]:
    if strategy_of(rebuild.adapter, rebuild.config) not in ("merge", "delete+insert", "microbatch"):
        return []
    return [str(name).lower() for name in as_list(rebuild.config.get("unique_key"))]


def _positions(rebuild: Rebuild, ruling: Ruling, stored: list[str]) -> None:
    """`insert overwrite into t select * ...` puts each value in the column that has its place, whatever its name."""
    config, after = rebuild.config, list(rebuild.after.columns)
    is_by_position = rebuild.adapter.overwrites_by_position and not config.get("overwrite_columns")
    if not is_by_position or config.get("incremental_strategy") != "insert_overwrite":
        return
    if rebuild.before and list(rebuild.before.columns) == after and not rebuild.is_edited("incremental_strategy"):
        return
    mode, table = schema_mode(config), stored
    if mode != "ignore":  # new columns go at the end
        table = [name for name in stored if name in after or mode != "sync_all_columns"]
        table += [name for name in after if name not in stored]
    if len(table) != len(after):
        message = f"its next run inserts {len(after)} columns by position into a table of {len(table)}"
        ruling.fail(message, FULL_REFRESH)
        return
    for name, source in zip(table, after, strict=True):
        if name != source:
            ruling.changed[name] = f"gets the values of {source}, as insert_overwrite goes by position"
