"""What `measure` found when it ran production's SQL and the pull request's over the same rows."""

from enum import StrEnum

import msgspec


class Outcome(StrEnum):
    DIFFERS = "differs"
    SAME = "same"
    """Both sides return the same rows, and at least one. A test: as many failing rows on both sides, even none."""
    EMPTY = "empty"
    """Neither side returns a row, which shows nothing. It never counts as the same."""
    FAILS = "fails"
    """The warehouse accepts production's SQL and refuses the pull request's; or a test that passes will fail."""
    NOT_MEASURED = "not_measured"


class ColumnMove(msgspec.Struct, kw_only=True, omit_defaults=True):
    """How one column differs."""

    name: str
    move: float | None = None
    """The relative move of its total: -0.081 is -8.1%. Null if it holds no numbers, or its total was 0."""
    from_zero: bool = False
    """Its total was 0 or NULL and no longer is: a move past any threshold."""
    total_before: float | None = None
    total_after: float | None = None
    """The totals are stored only when values were asked for, since a one-row card's total is its value."""


class Measured(msgspec.Struct, kw_only=True):
    outcome: Outcome
    rows_before: int | None = None
    rows_after: int | None = None
    """Null when nothing was counted. For a test, these are its failing rows."""
    rows_differing: int | None = None
    """The rows of the longer side that have no equal row on the other: "12 of 24 rows differ"."""
    columns: list[ColumnMove] = []
    """The columns that differ, the largest move first."""
    reason: str | None = None
    """A phrase in our own words, never the warehouse's: why it fails or was not measured, or "it loses `tax`"."""
    full_refresh: bool = False
    """An incremental model was recomputed, so the figures hold after a full refresh."""

    @property
    def rows_move(self) -> float | None:
        """The relative move of the row count; null if nothing was counted, or there were no rows."""
        if not self.rows_before or self.rows_after is None:
            return None
        return (self.rows_after - self.rows_before) / self.rows_before

    @property
    def largest_move(self) -> float | None:
        """The size of the largest relative move, of the row count or a column's total. Infinite from zero.

        Null when it is unknown, as for anything that fails, is empty or was not measured.
        """
        if self.outcome is Outcome.SAME:
            return 0.0
        if self.outcome is not Outcome.DIFFERS or self.rows_before is None:
            return None
        if self.rows_before == 0 or any(column.from_zero for column in self.columns):
            return float("inf")
        moves = [self.rows_move, *(column.move for column in self.columns)]
        return max(abs(move or 0.0) for move in moves)


def by_size(measured: Measured | None) -> tuple[int, float, float]:
    """A sort key: what fails, then the largest moves, then what is unknown, and last what is the same."""
    if measured is None:
        return _ORDER.index(Outcome.NOT_MEASURED), 0.0, 0.0
    rows = max(measured.rows_before or 0, measured.rows_after or 0, 1)
    share_differing = (measured.rows_differing or 0) / rows
    return _ORDER.index(measured.outcome), -(measured.largest_move or 0.0), -share_differing


_ORDER = [Outcome.FAILS, Outcome.DIFFERS, Outcome.NOT_MEASURED, Outcome.EMPTY, Outcome.SAME]
