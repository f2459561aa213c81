"""Settings that `dbt compile` lets through, and that `dbt build` refuses."""

import re

from dbt_reach.core.graph import Unanalysable, Unparsable
from dbt_reach.dbt.adapters import BUILT_IN_STRATEGIES, adapter_name, strategy_of
from dbt_reach.dbt.artifacts import as_list
from dbt_reach.dbt.compiled import BYTE_ORDER_MARK
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.storage import storage_of
from dbt_reach.impact.dbt_rules.kept import keeps_table
from dbt_reach.impact.dbt_rules.lookups import did_you_mean, macro_names
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, lacks

_MATERIALIZATION = re.compile(r"materialization_(\w+)_[^_]+")
_ALIASED_COLUMN = re.compile(r"\b(DBT_INTERNAL_(?:DEST|SOURCE))\.(\w+)", re.IGNORECASE)
_MERGE_KEYS = ("merge_update_columns", "merge_exclude_columns")


def materialization(rebuild: Rebuild, ruling: Ruling) -> None:
    name, head = rebuild.config.get("materialized") or "view", rebuild.edits.head
    if name in ("table", "view", "incremental", "ephemeral", "seed", "snapshot") or not rebuild.is_edited(
        "materialized"
    ):
        return
    macros = macro_names(head)
    if macros is None or any(node.config.get("materialized") == name for node in rebuild.edits.base.relations.values()):
        return
    known = {match[1] for macro in macros if (match := _MATERIALIZATION.fullmatch(macro))} | {"ephemeral"}
    if name not in known:
        fix = f"{did_you_mean(name, known)}Use one that dbt or the project defines."
        ruling.fail(f"dbt has no materialization called {name}", fix)
    elif name == "materialized_view" and not _has_materialized_views(macros):
        ruling.fail(f"the {adapter_name(head)} adapter has no materialized views", "Make it a table or a view.")


def _has_materialized_views(macros: set[str]) -> bool:
    """dbt's default only says that they are not implemented."""
    endings = ("__get_create_materialized_view_as_sql", "materialization_materialized_view_")
    return any("default" not in macro and any(ending in macro for ending in endings) for macro in macros)


def strategy(rebuild: Rebuild, ruling: Ruling) -> None:
    config, adapter, head = rebuild.config, rebuild.adapter, rebuild.edits.head
    keys = ("materialized", "incremental_strategy", "unique_key", "full_refresh", *_MERGE_KEYS)
    if config.get("materialized") != "incremental" or not rebuild.is_edited(*keys):
        return
    name = config.get("incremental_strategy") or "default"
    if name in BUILT_IN_STRATEGIES:
        if adapter.strategies and name not in adapter.strategies:
            message = f"the {adapter_name(head)} adapter has no incremental strategy {name}"
            ruling.fail(message, f"Use one of: {', '.join(adapter.strategies)}.")
    elif (
        adapter.strategies
        and (macros := macro_names(head))
        and f"get_incremental_{name.replace('+', '_')}_sql" not in macros
    ):
        fix = f"{did_you_mean(name, adapter.strategies)}Use one of: {', '.join(adapter.strategies)}."
        ruling.fail(f"dbt has no incremental strategy called {name}", fix)
    if config.get("full_refresh") is True and name != "microbatch":
        return  # the strategy is looked up, and never used
    if name == "microbatch" and adapter.microbatch_key == "required" and not config.get("unique_key"):
        ruling.fail("its microbatch strategy needs a unique_key on this warehouse", "Give it one.")
    if name == "microbatch" and adapter.microbatch_key == "refused" and config.get("unique_key"):
        ruling.fail("its microbatch strategy takes no unique_key on this warehouse", "Remove it.")
    if "merge" in (name, strategy_of(adapter, config)) and all(config.get(key) for key in _MERGE_KEYS):
        ruling.fail("it has both merge_update_columns and merge_exclude_columns", "Keep one of them.")


def pasted_sql(rebuild: Rebuild, ruling: Ruling) -> None:
    """Settings that dbt pastes into its own statements, where the node's strategy reads them."""
    config, edits, old, new = rebuild.config, rebuild.edits, rebuild.old, rebuild.new
    keys = [key for key in ("incremental_predicates", "predicates", "dbt_valid_to_current") if config.get(key)]
    if not keys or not keeps_table(edits, old, new):
        return
    used = dict(storage_of(edits.head, new).settings)
    for key in (key for key in keys if key in used):
        known = as_list(rebuild.old_config.get(key)) if not rebuild.is_edited("incremental_strategy") else []
        for sql in map(str, as_list(config[key])):
            for alias, column in _ALIASED_COLUMN.findall(sql):
                is_deleting = used.get("incremental_strategy") == "delete+insert"
                if is_deleting and not rebuild.adapter.names_delete_target and sql not in known:
                    ruling.fail(f"its {key} name {alias}, which this strategy does not define", "Leave it out.")
                elif rebuild.lacks(column) and not (sql in known and lacks(rebuild.before, column)):
                    ruling.fail(f"its {key} name column {column}, which it lacks", f"Correct its `{key}`.", column)
            if sql not in known and "{" not in sql and (problem := _syntax_problem(edits.head, sql)):
                ruling.fail(f"its {key} does not parse: {problem}", f"Correct its `{key}`.")


def _syntax_problem(project: Project, expression: str) -> str | None:
    from dbt_reach.sql.parse import parse

    try:
        parse(f"select {expression}", project.dialect)
    except Unanalysable as error:
        return error.problem if isinstance(error, Unparsable) else None
    return None


def file_encoding(rebuild: Rebuild, ruling: Ruling) -> None:
    old, new = rebuild.old, rebuild.new
    gains_mark = new.template.startswith(BYTE_ORDER_MARK) and not (old and old.template.startswith(BYTE_ORDER_MARK))
    if gains_mark and rebuild.adapter.refuses_byte_order_mark and new.language != "python":
        message = "its file starts with a byte-order mark, which dbt passes on and the warehouse refuses"
        ruling.fail(message, "Save it as UTF-8 without a byte-order mark.")
