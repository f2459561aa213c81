"""The exposures that a dbt project defines in its own YAML."""

from dbt_reach.core.graph import EVERY_COLUMN, Consumer, Precision
from dbt_reach.dbt.artifacts import Json
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.semantic_layer import Resource, section

DASHBOARD_KEY = "dbt_reach_dashboard"
"""In the meta of an exposure that `export` wrote from a BI snapshot: the id of its dashboard."""


class _Exposure(Resource):
    type: str | None = None
    url: str | None = None
    owner: Json | None = None


def dbt_exposures(project: Project) -> list[Consumer]:
    return [
        Consumer(
            id=id,
            name=exposure.name,
            kind=exposure.type or "dashboard",
            inputs=frozenset((parent, EVERY_COLUMN) for parent in exposure.parents),
            precision=Precision.TABLE,
            url=exposure.url,
            owner=owner_fields(exposure.owner or {}),
            meta=exposure.merged_meta,
        )
        for id, exposure in sorted(section(project, "exposures", _Exposure).items())
    ]


def owner_fields(owner: Json) -> dict[str, str]:
    """dbt allows a list of addresses."""
    given = {key: owner[key] for key in ("name", "email") if owner.get(key)}
    return {key: ", ".join(map(str, value)) if isinstance(value, list) else str(value) for key, value in given.items()}
