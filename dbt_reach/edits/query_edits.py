"""Compares a model, snapshot or test by its SQL, its parents and its config."""

from dataclasses import replace
from enum import Enum, auto

from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clean_sql
from dbt_reach.dbt.storage import storage_of
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.edit import Edit, SqlPair
from dbt_reach.edits.render import Pair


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
    pair = comparison.pairs.pair(old, new)
    if pair is None and only_sql:
        return None, None
    if pair is None:
        sql = clean_sql(comparison.base, old)
        pair = Pair(sql, sql)

    edit = edit_of_pair(old, new, pair, only_sql)
    if pair.old_sql and pair.new_sql:
        is_same = only_sql and templates.same_lines(pair.old_sql, pair.new_sql) and _same_in_other_mode(edit)
        return (None if is_same and not edit.unseen else edit), None
    is_declined = pair.old_sql and (pair.declined or pair.broken)
    if is_declined or not templates.same_source(comparison.base, old, comparison.head, new):
        return replace(edit, contents="was edited"), None

    # Its file and macros are as they were, and at least one side has no SQL.
    doubt = _doubt(comparison, old, new, edit.old_sql)
    if edit.old_sql:
        return (None if only_sql else replace(edit, new_sql=edit.old_sql)), doubt
    if not same_settings and not _only_layout_differs(comparison, old, new):
        return Edit(old, new, contents="has other parents or settings"), doubt
    return (Edit(old, new) if comparison.catalogs_differ(old, new) else None), doubt


def edit_of_pair(old: Node | None, new: Node, pair: Pair, only_sql: bool = False) -> Edit:
    return Edit(
        old,
        new,
        pair.old_sql,
        pair.new_sql,
        other_mode=SqlPair(*pair.other_mode) if pair.other_mode else None,
        declined=pair.declined,
        broken=pair.broken,
        only_sql=only_sql,
        uncertain=pair.uncertain and only_sql,
        reason=pair.reason,
        unseen=pair.unseen,
    )


def _same_in_other_mode(edit: Edit) -> bool:
    return edit.other_mode is None or templates.same_lines(*edit.other_mode)


def _only_layout_differs(comparison: Comparison, old: Node, new: Node) -> bool:
    before, after = storage_of(comparison.base, old), storage_of(comparison.head, new)
    return comparison.same_parents(old, new) and replace(before, named=after.named) == after


def _doubt(comparison: Comparison, old: Node, new: Node, old_sql: str | None) -> Doubt | None:
    if new.resource_type == "test" or not new.template:
        return None
    if new.language == "python":
        return None if old.compiled_code and new.compiled_code else Doubt.UNCOMPARED
    if not old_sql or not comparison.head_is_compiled:
        return Doubt.UNCOMPARED
    return Doubt.USES_VARS if templates.uses_vars(comparison.head, new) else None
