"""A node's SQL before and after a pull request, ready to be compared."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pair:
    """A side has no SQL where it is absent, is no query, or was neither compiled nor rendered."""

    old_sql: str | None
    new_sql: str | None
    other_mode: tuple[str, str] | None = None
    """An incremental model's old and new SQL in its other mode, where that differs."""
    unseen: str | None = None
    """Says how its rows may change beyond what this SQL shows."""
    declined: str | None = None
    """Why there is no new SQL, as in "it calls run_query"."""
    broken: str | None = None
    """Why dbt will refuse the new template, as in "it refs orders, which does not exist"."""
    reason: str | None = None
    """Why its SQL differs, when its own file is as it was: "reads the edited var lookback"."""
    uncertain: bool = False
    """The SQL differs although the file and its macros do not, and nothing says why."""
