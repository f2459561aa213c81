"""Compares a model, snapshot or test by its SQL, its parents and its config."""

from dataclasses import replace
from enum import Enum, auto

from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clean_sql
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.edit import Edit, SqlPair
from dbt_reach.edits.modes import in_one_mode


class Doubt(Enum):
    """Why a model whose file is as it was may differ all the same."""

    UNCOMPARED = auto()
    """There is no compiled code to compare."""
    USES_VARS = auto()
    """The head was compiled in part, without this model, which reads a var."""


def query_edit(comparison: Comparison, old: Node, new: Node) -> tuple[Edit | None, Doubt | None]:
    """The edit is None when the node is defined as it was."""
    same_settings = comparison.same_parents(old, new) and comparison.same_storage(old, new)
    only_sql = same_settings and not comparison.catalogs_differ_in_kind(old, new)
    if only_sql and old.sql and old.sql == new.sql:
        return None, None

    edit = Edit(old, new, clean_sql(comparison.base, old), comparison.head_sql(new), only_sql=only_sql)
    if edit.old_sql and edit.new_sql:
        return _compiled_edit(comparison, old, new, SqlPair(edit.old_sql, edit.new_sql), only_sql), None
    if not templates.same_source(comparison.base, old, comparison.head, new):
        return replace(edit, contents="was edited"), None

    # Its file and macros are as they were, and at least one side has no SQL.
    doubt = _doubt(comparison, old, new, edit.old_sql)
    if edit.old_sql:
        return (None if only_sql else replace(edit, new_sql=edit.old_sql)), doubt
    if not same_settings:
        return Edit(old, new, contents="has other parents or settings"), doubt
    return (Edit(old, new) if comparison.catalogs_differ(old, new) else None), doubt


def _compiled_edit(comparison: Comparison, old: Node, new: Node, compiled: SqlPair, only_sql: bool) -> Edit | None:
    if only_sql and compiled.old == compiled.new:
        return None
    sql = in_one_mode(comparison.placement, old, new, compiled)
    if only_sql and templates.same_lines(sql.old, sql.new):
        return None
    uncertain = only_sql and templates.same_source(comparison.base, old, comparison.head, new)
    return Edit(old, new, sql.old, sql.new, only_sql=only_sql, uncertain=uncertain)


def _doubt(comparison: Comparison, old: Node, new: Node, old_sql: str | None) -> Doubt | None:
    if new.resource_type == "test" or not new.template:
        return None
    if new.language == "python":
        return None if old.compiled_code and new.compiled_code else Doubt.UNCOMPARED
    if not old_sql or not comparison.head_is_compiled:
        return Doubt.UNCOMPARED
    return Doubt.USES_VARS if templates.uses_vars(comparison.head, new) else None
