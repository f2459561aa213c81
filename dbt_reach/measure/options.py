"""How to reach the warehouse and Metabase, and how much measuring may cost."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dbt_reach.metabase.extract_settings import Credentials, Settings

__all__ = ["Credentials", "MeasureOptions", "Settings"]


@dataclass(frozen=True, kw_only=True)
class MeasureOptions:
    project_dir: str | os.PathLike[str] | None = None
    """The folder of the dbt_project.yml that names the profile. By default, the head's checkout."""
    profiles_dir: str | os.PathLike[str] | None = None
    """By default, where dbt looks: DBT_PROFILES_DIR, the project's folder, then ~/.dbt."""
    target: str | None = None
    """A target of the profile that can read production's tables. By default, the profile's own."""
    metabase: tuple[Settings, Credentials] | None = None
    """Without it, a card is measured only when the edited models behind it are the same."""
    transport: Any = None
    """An httpx transport that takes the place of the network, on the way to Metabase."""
    time_limit: float = 120
    """Seconds for one statement."""
    budget: float = 600
    """Seconds for all statements."""
    max_scan_gb: float = 100
    """What one statement may read, on the warehouses that can enforce it."""
    values: bool = False
    """Whether the report holds totals, and progress shows errors that may quote data."""
    say: Callable[[str], object] = lambda line: None
    """Takes each line of progress."""
