"""The real reason for a model's own changes: the clause that was edited, and the line that it is on."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dbt_reach.core.phrases import count, series
from dbt_reach.edits.edit import Edit
from dbt_reach.impact.step import Step
from dbt_reach.result.report import Change, ChangeKind

if TYPE_CHECKING:
    from dbt_reach.sql.clause_joins import ClauseEdit
    from dbt_reach.sql.clauses import Clauses

_CLAUSES_NAMED = 2


class EditDetails:
    """For an edit whose SQL was bound on both sides. `repeating_joins` gives the aliases of the unproven joins."""

    def __init__(self, step: Step, edit: Edit, repeating_joins: Callable[[], frozenset[str]]) -> None:
        self._step, self._edit, self._repeating_joins = step, edit, repeating_joins

    def described(self, change: Change) -> Change:
        change = replace(change, uncertain=self._edit.uncertain)
        if change.column is None:
            change = self._of_rows(change)
        elif change.kind is ChangeKind.LOGIC_CHANGED:
            change.clause = self._edit.reason or self._of_column(change.column)
        about = change.renamed_to or f"{change.column or ''} {change.clause or ''}"
        change.line = self._step.lines.edited(about)
        return change

    def _of_rows(self, change: Change) -> Change:
        edit = self._edit
        # A LEFT JOIN that matches once leaves the rows alone.
        row_edits = [each for each in self._row_edits if not each.is_left_join or self._may_multiply(each)]
        row_edits.sort(key=lambda each: not self._may_multiply(each))
        phrases = [phrase for phrase in (edit.reason, edit.settings) if phrase]
        phrases = list(dict.fromkeys(phrases + [each.phrase for each in row_edits]))
        if not phrases:
            return change
        if len(phrases) > _CLAUSES_NAMED:
            phrases[_CLAUSES_NAMED:] = [f"has {count(len(phrases) - _CLAUSES_NAMED, 'more edited clause')}"]
        change.clause = series(phrases)
        change.multiplies_rows = any(map(self._may_multiply, row_edits))
        if change.multiplies_rows:
            change.clause += ", so rows may multiply: nothing proves the join's key unique"
        if edit.settings and edit.old_sql == edit.new_sql:
            change.detail = edit.settings
        return change

    def _of_column(self, column: str) -> str | None:
        if self._clauses and (phrase := self._clauses.column_edit(column)):
            return phrase
        if self._row_edits:
            return f"is taken from other rows, as the model {self._row_edits[0].phrase}"
        return None

    def _may_multiply(self, edit: ClauseEdit) -> bool:
        return edit.join_alias is not None and edit.join_alias in self._repeating

    @cached_property
    def _repeating(self) -> frozenset[str]:
        return self._repeating_joins()

    @property
    def _row_edits(self) -> list[ClauseEdit]:
        return self._clauses.row_edits if self._clauses else []

    @cached_property
    def _clauses(self) -> Clauses | None:
        from dbt_reach.sql.clauses import Clauses

        old, new = self._edit.old_sql, self._edit.new_sql
        return Clauses(old, new, self._step.sides.head.dialect) if old and new and old != new else None
