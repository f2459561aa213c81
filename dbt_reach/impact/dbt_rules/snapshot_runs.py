"""A snapshot's next run, which compares its new rows with its stored ones. No full refresh makes its table anew."""

from dbt_reach.core.column_types import for_people
from dbt_reach.core.phrases import some
from dbt_reach.dbt.artifacts import as_list, as_mapping
from dbt_reach.dbt.storage import snapshot_columns
from dbt_reach.impact.dbt_rules.kept import compares, keeps_table, retyped_columns, stored_columns, takes
from dbt_reach.impact.dbt_rules.lookups import did_you_mean, macro_names
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, stays_in_place

_ALTER = "Alter its table first: a full refresh does not rebuild a snapshot."
_DELETES = ("ignore", "invalidate", "new_record")
_STRATEGIES = ("check", "timestamp")


def snapshot_run(rebuild: Rebuild, ruling: Ruling) -> None:
    edits, old, new = rebuild.edits, rebuild.old, rebuild.new
    if new.resource_type != "snapshot":
        return
    _settings(rebuild, ruling)
    if old and old.resource_type != "snapshot" and stays_in_place(edits, old, new):
        ruling.fail("its table exists, and is no snapshot", "Drop that table first, or give the snapshot another name.")
    elif keeps_table(edits, old, new):
        _missing_columns(rebuild, ruling)
        _retypes(rebuild, ruling)


def _settings(rebuild: Rebuild, ruling: Ruling) -> None:
    config = rebuild.config
    strategy, deletes = str(config.get("strategy")), config.get("hard_deletes")
    if rebuild.is_edited("strategy") and strategy not in _STRATEGIES:
        macros = macro_names(rebuild.edits.head)
        if macros and f"snapshot_{strategy.rpartition('.')[2]}_strategy" not in macros:
            fix = f"{did_you_mean(strategy, _STRATEGIES)}Use check or timestamp."
            ruling.fail(f"dbt has no snapshot strategy called {strategy}", fix)
    if deletes is not None and rebuild.is_edited("hard_deletes", "invalidate_hard_deletes"):
        if config.get("invalidate_hard_deletes") is not None:
            ruling.fail("it has both hard_deletes and invalidate_hard_deletes", "Keep hard_deletes.")
        elif deletes not in _DELETES:
            ruling.fail(f"its hard_deletes is {deletes}", f"Use one of: {', '.join(_DELETES)}.")


def _missing_columns(rebuild: Rebuild, ruling: Ruling) -> None:
    """dbt adds the query's new columns to the table, but only after it has looked for its own and for the key."""
    config, stored = rebuild.config, stored_columns(rebuild)
    had = stored or [name for name, _ in snapshot_columns(rebuild.old_config)]
    missing = [name for name, _ in snapshot_columns(config) if name not in had]
    if missing and snapshot_columns(config) != snapshot_columns(rebuild.old_config):
        ruling.fail(f"its next run fails, as its table lacks {some(missing, 3)}", _ALTER)
    if stored and rebuild.is_edited("unique_key"):
        keys = [name for name in _names(config.get("unique_key")) if name in rebuild.after.columns]
        if missing := [name for name in keys if name not in stored]:
            ruling.fail(f"its next run fails, as its table lacks its new unique_key {some(missing, 3)}", _ALTER)


def _retypes(rebuild: Rebuild, ruling: Ruling) -> None:
    config, adapter = rebuild.config, rebuild.adapter
    checked = config.get("check_cols") if config.get("strategy") == "check" else None
    compared = _names(config.get("unique_key")) + _names(checked)
    for name, old, new in retyped_columns(rebuild):
        is_compared = checked == "all" or name in compared
        if not (compares(adapter, old, new) if is_compared else takes(adapter, old, new)):
            message = f"its next run fails, as {name} is {for_people(old)} in its table, and now {for_people(new)}"
            ruling.fail(message, _ALTER, name)

    if not rebuild.is_edited("updated_at", "strategy") or not rebuild.before:
        return
    column = rebuild.after.columns.get(str(config.get("updated_at")).lower())
    renamed = as_mapping(rebuild.old_config.get("snapshot_meta_column_names")).get("dbt_valid_from")
    valid_from = rebuild.before.types.get((renamed or "dbt_valid_from").lower())
    if column and not takes(adapter, valid_from, column.type):
        message = f"its updated_at is {for_people(column.type)}, and its table holds {for_people(valid_from)} there"
        ruling.fail(message, "Name a column of the type that the old one had.")


def _names(value: object) -> list[str]:
    return [str(name).lower() for name in as_list(value)]
