"""Settings that `dbt compile` lets through, and that `dbt build` refuses."""

import re

from dbt_reach.core.spelling import closest, is_one_slip
from dbt_reach.dbt.adapters import BUILT_IN_STRATEGIES, adapter_name, strategy_of
from dbt_reach.dbt.artifacts import as_mapping
from dbt_reach.dbt.compiled import BYTE_ORDER_MARK
from dbt_reach.dbt.project import Project
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, stays_in_place

_MATERIALIZATION = re.compile(r"materialization_(\w+)_[^_]+")
_MERGE_KEYS = ("merge_update_columns", "merge_exclude_columns")


def macro_names(project: Project) -> set[str] | None:
    """None when the manifest lacks dbt's own macros, so that a missing one proves nothing."""
    names = {id.rpartition(".")[2] for id in project.manifest.macros or ()}
    return names if "materialization_table_default" in names else None


def did_you_mean(name: str, known: set[str] | tuple[str, ...]) -> str:
    """Ends in a space, or is empty."""
    suggestion = closest(name, known)
    return f"Did you mean {suggestion}? " if suggestion else ""


def slip_for(word: str, known: tuple[str, ...]) -> str | None:
    """For a list that may be incomplete: only a word that is one letter away from it is taken to be wrong."""
    return None if word in known else next((other for other in known if is_one_slip(word, other)), None)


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


def table_name(rebuild: Rebuild, ruling: Ruling) -> None:
    old, new, adapter, edits = rebuild.old, rebuild.new, rebuild.adapter, rebuild.edits
    location = edits.placement.production.get(new.unique_id)
    if location is None:
        return
    in_place = stays_in_place(edits, old, new)
    if not in_place and adapter.longest_name and len(location[-1]) > adapter.longest_name:
        message = f"its table's name is longer than {adapter.longest_name} characters"
        ruling.fail(message, "Give it a shorter name or alias.")
    if (
        in_place
        and old
        and adapter.minds_table_case
        and old.alias != new.alias
        and (old.alias or "").lower() == (new.alias or "").lower()
    ):
        message = f"its name {new.alias} differs only in case from the existing {old.alias}, which dbt refuses"
        ruling.fail(message, f"Keep the name {old.alias}.")
    database = rebuild.config.get("database")
    if adapter.has_one_database and database and rebuild.is_edited("database"):
        known = {
            node.database
            for project in (edits.base, edits.head)
            for node in project.relations.values()
            if not node.config.get("database")
        }
        if database not in known | {node.database for node in edits.base.relations.values()}:
            ruling.fail(f"it is built in the database {database}, and a run can use only one", "Remove `database`.")


def privileges(rebuild: Rebuild, ruling: Ruling) -> None:
    known = rebuild.adapter.privileges
    if not known or rebuild.config.get("materialized") == "ephemeral":
        return
    old = as_mapping(rebuild.old_config.get("grants"))
    for name, grantees in as_mapping(rebuild.config.get("grants")).items():
        words = re.findall(r"\w+", name.lower())
        if grantees and name not in old and words[:1] and words[0] not in known:
            ruling.fail(f"it grants {name}, which is no privilege", f"{did_you_mean(name, known)}Correct its `grants`.")


def file_encoding(rebuild: Rebuild, ruling: Ruling) -> None:
    old, new = rebuild.old, rebuild.new
    gains_mark = new.template.startswith(BYTE_ORDER_MARK) and not (old and old.template.startswith(BYTE_ORDER_MARK))
    if gains_mark and rebuild.adapter.refuses_byte_order_mark and new.language != "python":
        message = "its file starts with a byte-order mark, which dbt passes on and the warehouse refuses"
        ruling.fail(message, "Save it as UTF-8 without a byte-order mark.")
