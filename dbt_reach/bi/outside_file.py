"""Reads the file that `--outside-tables` names."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from dbt_reach.bi.outside_tables import OutsideTables
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Name
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.typed_names import relation_names
from dbt_reach.files import store, user_files


def _parts(pattern: str) -> Name:
    return tuple(part.strip().strip('"`') for part in pattern.lower().split("."))


def _valid_pattern(pattern: str) -> str:
    parts = _parts(pattern)
    if len(parts) > 3 or not all(parts):
        raise ValueError(f"{pattern!r} is not a table's name. Write `schema.table`, with * for any text")
    return pattern


Pattern = Annotated[str, AfterValidator(_valid_pattern)]


class OutsideFile(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    version: Literal[1]
    views: dict[Pattern, Annotated[list[str], Field(min_length=1)]] | None = None
    unrelated: list[Pattern] | None = None


def load_outside_tables(location: store.Location, projects: Sequence[Project]) -> OutsideTables:
    """A model must exist in one of the projects: the other may have removed it."""
    document = user_files.read(location)
    written = document.validate(OutsideFile)
    known = [relation_names(project) for project in projects]
    views: dict[Name, list[str]] = {}
    for view, models in (written.views or {}).items():
        for position, model in enumerate(models):
            # A bare name means the latest version, which may be another on each side.
            ids = [names[model] for names in known if model in names]
            if not ids:
                meant = user_files.nearest(model, known[0])
                fix = f"Did you mean `{meant}`?" if meant else "Name a model, a seed, a snapshot or `source.table`."
                raise ReachError(f"{document.place(['views', view, position])}: dbt has no {model!r}. {fix}")
            views.setdefault(_parts(view), []).extend(ids)
    return OutsideTables(views, [_parts(pattern) for pattern in written.unrelated or ()])
