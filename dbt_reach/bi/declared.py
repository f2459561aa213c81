"""Exposures that people declare by hand, for consumers that no API reveals."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Consumer, Input, Precision
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.typed_names import column_readings, find_column, relation_names
from dbt_reach.files import store, user_files

_NAMES_SHOWN = 8


def _no_repeats(names: list[str]) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is listed twice. Remove one")
    return names


Names = Annotated[list[str], AfterValidator(_no_repeats), Field(json_schema_extra={"uniqueItems": True})]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Dependencies(_Strict):
    """What an exposure reads. At least one list must have an entry."""

    metrics: Names = Field([], description="Names of dbt metrics.")
    models: Names = Field([], description="Models, seeds and snapshots by name, and sources as `source.table`.")
    marts: Names = Field([], description="Another spelling of `models`.")
    columns: Names = Field([], description="Single columns, as `model.column`.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not (self.metrics or self.models or self.marts or self.columns):
            raise ValueError("nothing is listed, so no change could reach it. Add `metrics`, `models` or `columns`")
        _no_repeats(self.models + self.marts)
        return self


class Declaration(_Strict):
    """One consumer of the project."""

    kind: Literal["dashboard", "notebook", "analysis", "ml", "application"]
    owner: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] = Field(description="Whom to tell.")
    url: str | None = Field(None, description="Never fetched.")
    depends_on: Dependencies
    meta: dict[str, Any] = Field({}, description="For policy rules.")
    requires_evidence: Literal["assumed", "locked"] = Field("assumed", description="Accepted and ignored.")


class Declarations(_Strict):
    """The file that `--exposures` names."""

    exposures_version: Literal[1]
    exposures: dict[Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")], Declaration]


def load_declared(location: store.Location, projects: Sequence[Project]) -> list[Consumer]:
    """Sorted by name. A dependency must exist in one of the projects: the other may have removed it."""
    declarations = user_files.load(location, Declarations).exposures
    indexes = [_Index(project) for project in projects]
    consumers, dangling = [], []
    for name, declaration in sorted(declarations.items()):
        inputs: set[Input] = set()
        for kind, wanted in _dependencies(declaration.depends_on):
            found = [input for index in indexes for input in index.inputs(kind, wanted)]
            inputs.update(found)
            if not found:
                known = {other for index in indexes for other in index.names(kind, wanted)}
                dangling.append(_refusal(name, kind, wanted, known))
        consumers.append(_consumer(name, declaration, frozenset(inputs)))
    if dangling:
        raise ReachError("\n".join(f"{store.shown(location)}: {message}" for message in dangling))
    return consumers


def _dependencies(depends_on: Dependencies) -> Iterator[tuple[str, str]]:
    yield from (("metric", name) for name in depends_on.metrics)
    yield from (("model", name) for name in depends_on.models + depends_on.marts)
    yield from (("column", name) for name in depends_on.columns)


def _consumer(name: str, declaration: Declaration, inputs: frozenset[Input]) -> Consumer:
    whole_models = declaration.depends_on.models or declaration.depends_on.marts
    return Consumer(
        id=name,
        name=name,
        kind=declaration.kind,
        inputs=inputs,
        precision=Precision.TABLE if whole_models else Precision.COLUMN,
        url=declaration.url,
        owner={"email": declaration.owner},
        meta=declaration.meta,
    )


def _refusal(exposure: str, kind: str, wanted: str, known: Collection[str]) -> str:
    names = sorted(known)
    listed = ", ".join(map(repr, names[:_NAMES_SHOWN])) or "none"
    if len(names) > _NAMES_SHOWN:
        listed += f", ... ({len(names):,} in all)"
    hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(wanted, names, n=1, cutoff=0.8))
    return (
        f"exposure {exposure!r} depends on {kind} {wanted!r}, which is not in the manifest, so no change could ever "
        f"reach it.{hint}\nCorrect the name or define the {kind}. {kind.capitalize()}s: {listed}"
    )


class _Index:
    """What one project offers to depend on."""

    def __init__(self, project: Project) -> None:
        self._schemas = Schemas(project)
        self._relations = relation_names(project)
        self._metrics = {str(metric.get("name")): id for id, metric in (project.manifest.metrics or {}).items()}

    def inputs(self, kind: str, name: str) -> list[Input]:
        if kind != "column":
            ids = self._metrics if kind == "metric" else self._relations
            return [(ids[name], EVERY_COLUMN)] if name in ids else []
        for id, column in column_readings(name, self._relations):
            if found := find_column(self._schemas, id, column):
                return [(id, ROWS), (id, found)]
        return []

    def names(self, kind: str, wanted: str) -> Collection[str]:
        """What could have been meant instead."""
        if kind != "column":
            return self._metrics if kind == "metric" else self._relations
        for id, column in column_readings(wanted, self._relations):
            return [wanted.removesuffix(column) + other for other in self._schemas.relation(id).columns]
        return [f"{name}.{wanted.rpartition('.')[2]}" for name in self._relations]
