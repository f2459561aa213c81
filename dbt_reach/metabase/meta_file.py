"""The file in which users attach their own meta to collections and dashboards."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from dbt_reach.files import user_files
from dbt_reach.files.store import Location
from dbt_reach.metabase.standing import UserMeta


class _MetaFile(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    by_collection: dict[str, dict[str, Any]] | None = None
    by_dashboard: dict[str, dict[str, Any]] | None = None


def load_meta(location: Location) -> UserMeta:
    file = user_files.load(location, _MetaFile)
    return UserMeta(file.by_collection or {}, file.by_dashboard or {})
