"""What to read from Metabase, and how to reach it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dbt_reach.files.store import Location


@dataclass(frozen=True, repr=False)
class Credentials:
    """An API key, or a username and password. Extra headers go here because they often hold a proxy's secret."""

    api_key: str | None = None
    username: str | None = None
    password: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Settings:
    url: str
    database_ids: Sequence[int]
    meta_file: Location | None = None
    include_archived: bool = False
    exclude_personal: bool = False
    unused_days: int | None = None
    """Leave out content that is known to have gone unused for longer."""
    partial_access: bool = False
    """The user means the snapshot to hold only what a non-admin key can see."""
    dbt_databases: Mapping[int, str] = field(default_factory=dict)
    """The dbt database that a connection opens, where Metabase does not say or calls it something else."""
    search_paths: Mapping[int, Sequence[str]] = field(default_factory=dict)
    timeout: float = 120
    """Seconds to wait for a reply."""
    concurrency: int = 8
    """How many downloads run at once. Metabase's own database pool holds 15 connections, which its users need too."""
    ca_bundle: str | None = None
