"""Follows metrics and saved queries down to the columns that they read."""

import re
from collections.abc import Iterable
from operator import attrgetter

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Consumer, Precision, Unanalysable
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.semantic_layer import (
    Conversion,
    Cumulative,
    Filter,
    Measure,
    Metric,
    Operand,
    Parameters,
    QueryParameters,
    Resource,
    SavedQuery,
    section,
)
from dbt_reach.dbt.semantic_models import Part, SemanticModels, combine, expression

_REFERENCE = re.compile(r"\b(Dimension|TimeDimension|Entity|Metric)\s*\(\s*(?:\w+\s*=\s*)?['\"](\w+)['\"]([^()]*)\)")
_TAG = re.compile(r"\{\{([^{}]*)\}\}")
_LIST = re.compile(r"\[([^\[\]]*)\]")
_QUOTED = re.compile(r"['\"](\w+)['\"]")
_DIGEST = attrgetter("digest")


def metrics(project: Project) -> dict[str, Consumer]:
    """Metrics and saved queries by unique id. Their inputs include those of the metrics that they are built on.

    As with any fingerprint, a `definition` can be compared only within this process.
    """
    if not project.manifest.metrics and not project.manifest.saved_queries:
        return {}
    follower = _Follower(project)
    return {id: _consumer(id, resource, follower.follow(id)) for id, resource in follower.resources.items()}


def _consumer(id: str, resource: Resource, part: Part) -> Consumer:
    coarse = not part.inputs or any(column == EVERY_COLUMN for _, column in part.inputs)
    return Consumer(
        id=id,
        name=resource.name,
        kind="metric" if isinstance(resource, Metric) else "saved_query",
        inputs=part.inputs,
        precision=Precision.TABLE if coarse else Precision.COLUMN,
        definition=part.digest,
        meta=resource.merged_meta,
    )


class _Follower:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._models = SemanticModels(project)
        defined = section(project, "metrics", Metric)
        self._ids = {metric.name: id for id, metric in defined.items()}
        self.resources: dict[str, Metric | SavedQuery] = {**defined, **section(project, "saved_queries", SavedQuery)}
        self._semantic_models = section(project, "semantic_models", Resource)
        self._followed: dict[str, Part] = {}

    def follow(self, id: str) -> Part:
        if id not in self._followed:
            self._followed[id] = Part()  # ends a cycle, which `dbt parse` lets through
            resource = self.resources[id]
            try:
                if isinstance(resource, SavedQuery):
                    self._followed[id] = self._saved_query(resource.query_params or QueryParameters())
                elif resource.type_params:
                    self._followed[id] = self._metric(resource, resource.type_params)
                else:
                    self._followed[id] = self._metric_on_model(resource)
            except Unanalysable:
                self._followed[id] = self._whole_models(resource)
        return self._followed[id]

    def _whole_models(self, resource: Metric | SavedQuery) -> Part:
        """What is safe to say of a metric that cannot be followed: it reads all of the models under it."""
        parents = combine(None, *(self.follow(id) for id in resource.parents if id in self.resources))
        homes = [self._semantic_models[id] for id in resource.parents if id in self._semantic_models]
        models = {id for home in (resource, *homes) for id in home.parents if id in self._project.relations}
        models |= {model for model, _ in parents.inputs}
        own = Part(frozenset((id, column) for id in models for column in (ROWS, EVERY_COLUMN)))
        written = [resource.type_params, resource.filter] if isinstance(resource, Metric) else resource.query_params
        measures = [self._models.measures_of(home.name) for home in homes]
        return combine([written, measures], own, parents)

    def _named(self, name: str) -> Part:
        if name not in self._ids:
            raise Unanalysable(f"no metric is called {name}")
        return self.follow(self._ids[name])

    def _metric(self, metric: Metric, parameters: Parameters) -> Part:
        cumulative = parameters.cumulative_type_params or Cumulative()
        settings = [
            metric.type,
            metric.time_granularity,
            parameters.expr if metric.type == "derived" else None,
            cumulative.window or parameters.window,
            cumulative.grain_to_date or parameters.grain_to_date,
            cumulative.period_agg or "first",
        ]
        operands = [parameters.numerator, parameters.denominator, cumulative.metric]
        operands += sorted(parameters.metrics or (), key=lambda operand: operand.alias or operand.name)
        parts = [self._metric_operand(operand) for operand in operands if operand]
        if own := parameters.metric_aggregation_params:
            parts.append(self._own_measure(metric, parameters, own))
        elif parameters.measure:
            parts.append(self._measure_operand(parameters.measure))
        if parameters.conversion_type_params:
            parts.append(self._conversion(parameters.conversion_type_params))
        if not parts:
            raise Unanalysable(f"a metric of type {metric.type} is unknown")
        return self._filtered(combine(settings, *parts), metric.filter)

    def _own_measure(self, metric: Metric, parameters: Parameters, own: Measure) -> Part:
        own.expr = next(sql for sql in (own.expr, parameters.expr, metric.name) if sql is not None)
        measure = self._models.measure(own.semantic_model or "", own)
        return combine([bool(parameters.join_to_timespine), parameters.fill_nulls_with], measure)

    def _measure_operand(self, operand: Operand) -> Part:
        if operand.name not in self._models.measures:
            raise Unanalysable(f"no measure is called {operand.name}")
        measure = self._models.measure(*self._models.measures[operand.name])
        filled = combine([bool(operand.join_to_timespine), operand.fill_nulls_with], measure)
        return self._filtered(filled, operand.filter)

    def _metric_operand(self, operand: Operand) -> Part:
        settings = [operand.alias or operand.name, operand.offset_window, operand.offset_to_grain]
        return self._filtered(combine(settings, self._named(operand.name)), operand.filter)

    def _conversion(self, conversion: Conversion) -> Part:
        sides = []
        for measure, metric, key in (
            (conversion.base_measure, conversion.base_metric, "base_property"),
            (conversion.conversion_measure, conversion.conversion_metric, "conversion_property"),
        ):
            side = self._metric_operand(metric) if metric else self._measure_operand(measure or Operand(name=""))
            names = [conversion.entity, *(pair.get(key, "") for pair in conversion.constant_properties or ())]
            sides += [side, *(self._element(side.homes, name.split("__")) for name in names)]
        return combine([conversion.calculation or "conversion_rate", conversion.window], *sides)

    def _saved_query(self, query: QueryParameters) -> Part:
        selected = combine(None, *map(self._named, sorted(query.metrics or ())))
        groups = sorted((self._reference(text, selected.homes) for text in query.group_by or ()), key=_DIGEST)
        top = [query.order_by or [], query.limit] if query.limit else None
        return self._filtered(combine(top, selected, *groups), query.where)

    def _filtered(self, part: Part, filter: Filter | None) -> Part:
        conditions = [self._condition(template, part.homes) for template in (filter or Filter()).templates()]
        return combine("where", part, *sorted(conditions, key=_DIGEST)) if conditions else part

    def _condition(self, template: str, homes: frozenset[str]) -> Part:
        references = [self._reference(text, homes) for text in _TAG.findall(template)]
        # What is left between the tags can name columns too.
        rest = [self._models.expression(home, _TAG.sub("(null)", template)) for home in sorted(homes)]
        return combine(None, *references, *rest)

    def _reference(self, text: str, homes: frozenset[str]) -> Part:
        """A call such as `Dimension('order__market')`, or a bare `order__market`."""
        if (call := _REFERENCE.search(text)) is None:
            return self._element(homes, text.strip().split("__"))
        function, name, arguments = call.groups()
        listed = _QUOTED.findall(" ".join(_LIST.findall(arguments)))
        if function == "Metric":
            other = self._named(name)
            keys = [self._element(homes | other.homes, entity.split("__")) for entity in listed]
            return combine(None, other, *keys)._replace(homes=frozenset())
        grain = _QUOTED.findall(_LIST.sub("", arguments) + text[call.end() :])
        return combine([part.lower() for part in grain], self._element(homes, [*listed, *name.split("__")]))

    def _element(self, homes: Iterable[str], path: list[str]) -> Part:
        return combine(None, *(self._models.element(home, path) for home in sorted(homes)))

    def _metric_on_model(self, metric: Metric) -> Part:
        """Before dbt 1.6. The filters of a derived metric apply to the models of its parents."""
        parents = [self.follow(id) for id in sorted(metric.parents) if id in self.resources]
        models = sorted({id for id in metric.parents if id in self._project.relations})
        sql = metric.sql if metric.expression is None else metric.expression
        filters = [f"{f.get('field')} {f.get('operator')} {f.get('value')}" for f in metric.filters or ()]
        read = [None if parents else sql, metric.timestamp, *sorted(filters)]
        models += sorted({model for parent in parents for model, _ in parent.inputs})
        dialect = self._project.dialect
        parts = [expression(text, models, dialect) for text in read if text not in (None, "")]
        # Offering one more dimension changes no number, but a query may group by any of them.
        offered = combine(None, *(expression(name, models, dialect) for name in ["*", *(metric.dimensions or ())]))
        settings = [metric.calculation_method or metric.type, metric.window, sql if parents else None]
        return combine(settings, *parents, *parts, Part(offered.inputs))
