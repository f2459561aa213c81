"""`dbt-reach.yml`: the paths and options that every command would repeat. Each key is named after its option."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from dbt_reach.files import store, user_files

_PATHS = ("project_dir", "base_snapshot", "exposures", "outside_tables", "policy", "dashboard_meta_file", "store")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    project_dir: str | None = None
    base_branch: str | None = None
    base_snapshot: str | None = None
    metabase: Annotated[list[str], BeforeValidator(user_files.listed)] = []
    exposures: str | None = None
    outside_tables: str | None = None
    policy: str | None = None
    fail_on: str | None = None
    stale_after: float | None = Field(default=None, ge=0)
    adapter: str | None = None
    target_name: str | None = None
    env_var: Annotated[list[str], BeforeValidator(user_files.listed)] = []
    metabase_url: str | None = None
    database_id: Annotated[list[int], BeforeValidator(user_files.listed)] = []
    dashboard_meta_file: str | None = None
    store: str | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _is_filled_in(cls, value: Any) -> Any:
        """An empty `metabase` would pass as a wish to check no dashboard."""
        if value is None or value == "":
            raise ValueError("it has no value. Fill it in, or delete the line.")
        return value


def load_settings(location: store.Location) -> dict[str, Any]:
    """The keys that are set. A path in the file starts at the file's folder; here it starts at the working one."""
    settings = user_files.load(location, Settings)
    values = {key: value for key, value in settings if value is not None and value != []}
    folder = Path(location).parent
    for key in values.keys() & _PATHS:
        values[key] = _from(folder, values[key])
    if "metabase" in values:
        values["metabase"] = [_from(folder, path) for path in values["metabase"]]
    return values


def _from(folder: Path, path: str) -> str:
    return path if store.is_url(path) else os.path.normpath(folder / Path(path).expanduser())
