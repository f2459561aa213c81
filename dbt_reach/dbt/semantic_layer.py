"""The keys that we read from a manifest's metrics, semantic models and saved queries, and nothing descriptive."""

from typing import Any, TypeVar

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.artifacts import DependsOn, Json, merged_meta
from dbt_reach.dbt.project import Project

T = TypeVar("T")


class _Record(msgspec.Struct, kw_only=True):
    pass


class Filter(_Record):
    """One condition until dbt 1.6, a list of them since."""

    where_sql_template: str | None = None
    where_filters: "list[Filter] | None" = None

    def templates(self) -> list[str]:
        return [sql for part in (self, *(self.where_filters or ())) if (sql := part.where_sql_template)]


class Element(_Record):
    """An entity or a dimension."""

    name: str
    type: str | None = None
    expr: str | int | float | None = None
    type_params: Json | None = None


class Measure(_Record):
    name: str = ""
    agg: str | None = None
    expr: str | int | float | None = None
    agg_params: Json | None = None
    agg_time_dimension: str | None = None
    non_additive_dimension: Json | None = None
    semantic_model: str | None = None
    """Since dbt 1.12 a simple metric holds its own measure, which names its semantic model."""


class Resource(_Record):
    name: str
    depends_on: DependsOn | None = None
    meta: Json | None = None
    config: Json | None = None

    @property
    def parents(self) -> tuple[str, ...]:
        return (self.depends_on and self.depends_on.nodes) or ()

    @property
    def merged_meta(self) -> Json:
        return merged_meta({"meta": self.meta, "config": self.config})


class SemanticModel(Resource):
    entities: list[Element] | None = None
    dimensions: list[Element] | None = None
    measures: list[Measure] | None = None
    defaults: Json | None = None
    primary_entity: str | None = None


class Operand(_Record):
    """A measure or a metric, as another metric uses it."""

    name: str
    filter: Filter | None = None
    alias: str | None = None
    offset_window: Any = None
    offset_to_grain: str | None = None
    join_to_timespine: bool | None = None
    fill_nulls_with: Any = None


class Cumulative(_Record):
    window: Any = None
    grain_to_date: str | None = None
    period_agg: str | None = None
    metric: Operand | None = None


class Conversion(_Record):
    entity: str = ""
    base_measure: Operand | None = None
    conversion_measure: Operand | None = None
    base_metric: Operand | None = None
    conversion_metric: Operand | None = None
    calculation: str | None = None
    window: Any = None
    constant_properties: list[dict[str, str]] | None = None


class Parameters(_Record):
    measure: Operand | None = None
    numerator: Operand | None = None
    denominator: Operand | None = None
    metrics: list[Operand] | None = None
    expr: str | int | float | None = None
    window: Any = None
    grain_to_date: str | None = None
    join_to_timespine: bool | None = None
    fill_nulls_with: Any = None
    cumulative_type_params: Cumulative | None = None
    conversion_type_params: Conversion | None = None
    metric_aggregation_params: Measure | None = None


class Metric(Resource):
    """With no `type_params` it is from before dbt 1.6, and reads a model through the keys after `time_granularity`."""

    type: str | None = None
    type_params: Parameters | None = None
    filter: Filter | None = None
    time_granularity: str | None = None
    calculation_method: str | None = None
    expression: str | int | float | None = None
    sql: str | int | float | None = None
    timestamp: str | None = None
    window: Any = None
    filters: list[Json] | None = None
    dimensions: list[str] | None = None


class QueryParameters(_Record):
    metrics: list[str] | None = None
    group_by: list[str] | None = None
    where: Filter | None = None
    order_by: list[str] | None = None
    limit: int | None = None


class SavedQuery(Resource):
    query_params: QueryParameters | None = None


def section(project: Project, key: str, shape: type[T]) -> dict[str, T]:
    """One top-level key of the manifest, by unique id."""
    records = {}
    for id, item in (getattr(project.manifest, key) or {}).items():
        try:
            records[id] = msgspec.convert(item, shape)
        except msgspec.ValidationError as error:
            raise ReachError(f"{project.origin}: {id} is damaged ({error}). Run `dbt compile` again.") from None
    return records
