"""Settings that `dbt compile` lets through, and that `dbt build` refuses."""

import re
from collections.abc import Iterator

from dbt_reach.core.graph import Unanalysable, Unparsable
from dbt_reach.dbt.adapters import BUILT_IN_STRATEGIES, adapter_name, strategy_of
from dbt_reach.dbt.artifacts import as_list
from dbt_reach.dbt.binding import outside
from dbt_reach.dbt.compiled import BYTE_ORDER_MARK
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.project_functions import defined_functions
from dbt_reach.dbt.storage import storage_of
from dbt_reach.impact.dbt_rules.kept import keeps_table
from dbt_reach.impact.dbt_rules.lookups import did_you_mean, macro_names
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, lacks

_EVERYWHERE = ("table", "view", "incremental", "ephemeral", "seed", "snapshot")
_PASTED_KEYS = ("incremental_predicates", "predicates", "dbt_valid_to_current")
_MATERIALIZATION = re.compile(r"materialization_(\w+)_[^_]+")
_ALIASED_COLUMN = re.compile(r"\b(DBT_INTERNAL_(?:DEST|SOURCE))\.(\w+)", re.IGNORECASE)
_MERGE_KEYS = ("merge_update_columns", "merge_exclude_columns")


def materialization(rebuild: Rebuild, ruling: Ruling) -> None:
    name, head = rebuild.config.get("materialized") or "view", rebuild.edits.head
    if name in _EVERYWHERE or not rebuild.is_edited("materialized"):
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


def strategy_name(rebuild: Rebuild, ruling: Ruling) -> None:
    name, known, head = rebuild.config.get("incremental_strategy"), rebuild.adapter.strategies, rebuild.edits.head
    if not name or not known or not _is_incremental_anew(rebuild, "incremental_strategy"):
        return
    choices = f"Use one of: {', '.join(known)}."
    if name in BUILT_IN_STRATEGIES:
        if name not in known:
            ruling.fail(f"the {adapter_name(head)} adapter has no incremental strategy {name}", choices)
    elif (macros := macro_names(head)) and f"get_incremental_{name.replace('+', '_')}_sql" not in macros:
        ruling.fail(f"dbt has no incremental strategy called {name}", did_you_mean(name, known) + choices)


def strategy_settings(rebuild: Rebuild, ruling: Ruling) -> None:
    config, adapter = rebuild.config, rebuild.adapter
    if not _is_incremental_anew(rebuild, "incremental_strategy", "unique_key", "full_refresh", *_MERGE_KEYS):
        return
    name = config.get("incremental_strategy")
    if name == "microbatch" and adapter.microbatch_key == "required" and not config.get("unique_key"):
        ruling.fail("its microbatch strategy needs a unique_key on this warehouse", "Give it one.")
    if name == "microbatch" and adapter.microbatch_key == "refused" and config.get("unique_key"):
        ruling.fail("its microbatch strategy takes no unique_key on this warehouse", "Remove it.")
    merges = "merge" in (name, strategy_of(adapter, config)) and config.get("full_refresh") is not True
    if merges and all(config.get(key) for key in _MERGE_KEYS):
        ruling.fail("it has both merge_update_columns and merge_exclude_columns", "Keep one of them.")


def _is_incremental_anew(rebuild: Rebuild, *keys: str) -> bool:
    """Whether it is incremental, and has just become so or has had one of these keys edited."""
    return rebuild.config.get("materialized") == "incremental" and rebuild.is_edited("materialized", *keys)


def pasted_sql(rebuild: Rebuild, ruling: Ruling) -> None:
    """Settings that dbt pastes into its own statements, where the node's strategy reads them."""
    config, edits = rebuild.config, rebuild.edits
    if not any(config.get(key) for key in _PASTED_KEYS) or not keeps_table(edits, rebuild.old, rebuild.new):
        return
    used = dict(storage_of(edits.head, rebuild.new).settings)
    has_aliases = used.get("incremental_strategy") != "delete+insert" or rebuild.adapter.names_delete_target
    for key in sorted(used.keys() & _PASTED_KEYS):
        known = [] if rebuild.is_edited("incremental_strategy") else as_list(rebuild.old_config.get(key))
        for sql in as_list(config[key]):
            for problem in _problems_in(rebuild, str(sql), sql not in known, has_aliases):
                ruling.fail(f"its config {key} {problem}", f"Correct its `{key}`.")


def _problems_in(rebuild: Rebuild, sql: str, is_new: bool, has_aliases: bool) -> Iterator[str]:
    for alias, column in _ALIASED_COLUMN.findall(sql):
        if is_new and not has_aliases:
            yield f"names {alias}, which this strategy does not define"
        elif rebuild.lacks(column) and (is_new or not lacks(rebuild.before, column)):
            yield f"names column {column}, which it lacks"
    if is_new and "{" not in sql:
        yield from _slips(rebuild.edits.head, sql)


def _slips(project: Project, expression: str) -> list[str]:
    from dbt_reach.sql.binder import bind
    from dbt_reach.sql.parse import parse

    try:
        bound = bind(parse(f"select {expression}", project.dialect), outside, proofread=True)
    except Unanalysable as error:
        return [f"does not parse: {error.problem}"] if isinstance(error, Unparsable) else []
    defined = defined_functions(project)
    slips = (call for call in bound.unknown_calls if call.slip_for and call.name[-1] not in defined)
    return sorted(f"calls {call.name[-1]}, a slip for {call.slip_for}" for call in slips)


def file_encoding(rebuild: Rebuild, ruling: Ruling) -> None:
    old, new = rebuild.old, rebuild.new
    gains_mark = new.template.startswith(BYTE_ORDER_MARK) and not (old and old.template.startswith(BYTE_ORDER_MARK))
    if gains_mark and rebuild.adapter.refuses_byte_order_mark and new.language != "python":
        message = "its file starts with a byte-order mark, which dbt passes on and the warehouse refuses"
        ruling.fail(message, "Save it as UTF-8 without a byte-order mark.")
