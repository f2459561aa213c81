"""Finds the columns behind a semantic model's measures, dimensions and entities, through the joins that they need."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

import msgspec

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Input, Relation, Unanalysable
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.semantic_layer import Element, Measure, SemanticModel, section

_PLAIN_NAME = re.compile(r"(?!(?:true|false|null|current_\w+)$)[a-z_]\w*", re.IGNORECASE)
_KEY_TYPES = ("primary", "unique", "natural")


class Part(NamedTuple):
    """Part of a metric, followed down to columns."""

    inputs: frozenset[Input] = frozenset()
    digest: str = ""
    """Equal for two parts that compute the same thing from those inputs."""
    homes: frozenset[str] = frozenset()
    """The semantic models that it aggregates, from which a filter on it starts."""


def combine(settings: object, *parts: Part) -> Part:
    encoded = msgspec.json.encode([settings, [part.digest for part in parts]], order="sorted")
    return Part(
        frozenset().union(*(part.inputs for part in parts)),
        sha256(encoded).hexdigest(),
        frozenset().union(*(part.homes for part in parts)),
    )


def expression(sql: object, models: Sequence[str], dialect: Dialect) -> Part:
    """SQL over a model's columns."""
    columns, meaning = _analyse(str(sql).strip(), dialect)
    inputs = frozenset((model, column) for model in models for column in (ROWS, *columns))
    return combine([models, meaning])._replace(inputs=inputs)


@lru_cache(maxsize=10_000)  # the base and the head have nearly the same expressions
def _analyse(sql: str, dialect: Dialect) -> tuple[frozenset[str], str]:
    """The columns of an expression, and a text that reformatting it does not change."""
    if sql == "*" or sql.replace(".", "", 1).isdigit():
        return frozenset(), sql
    if _PLAIN_NAME.fullmatch(sql):
        column = dialect.written(sql, quoted=False)
        return frozenset({column}), column

    from dbt_reach.sql.binder import bind
    from dbt_reach.sql.parse import parse

    table = Relation.opaque("t", None)
    try:
        bound = bind(parse(f"select {sql}\nas x from t", dialect), lambda name: table if name == ("t",) else None)
    except Unanalysable:
        return frozenset({EVERY_COLUMN}), sql
    if bound.faults:
        return frozenset({EVERY_COLUMN}), sql
    columns = frozenset(column for _, column in bound.reads.inputs() if column != ROWS)
    return columns, str([column.fingerprint for column in bound.relation.columns.values()])


class SemanticModels:
    """A project's semantic models, by name."""

    def __init__(self, project: Project) -> None:
        self._dialect = project.dialect
        self._models = {model.name: model for model in section(project, "semantic_models", SemanticModel).values()}
        self._elements: dict[tuple[str, str], Element] = {}
        self._keyed_by: dict[str, list[str]] = defaultdict(list)
        self.measures: dict[str, tuple[str, Measure]] = {}
        for home, model in sorted(self._models.items()):
            entities = model.entities or []
            self._elements |= {(home, item.name.lower()): item for item in (*entities, *(model.dimensions or ()))}
            self.measures |= {measure.name: (home, measure) for measure in model.measures or ()}
            for key in filter(None, {model.primary_entity, *(e.name for e in entities if e.type in _KEY_TYPES)}):
                self._keyed_by[key.lower()].append(home)

    def measure(self, home: str, measure: Measure) -> Part:
        if home not in self._models:
            raise Unanalysable(f"no semantic model is called {home}")
        time = measure.agg_time_dimension or (self._models[home].defaults or {}).get("agg_time_dimension")
        window = measure.non_additive_dimension or {}
        names = filter(None, [time, window.get("name"), *(window.get("window_groupings") or ())])
        parameters = {key: value for key, value in (measure.agg_params or {}).items() if value}
        return combine(
            [measure.agg, parameters, window.get("window_choice")],
            self.expression(home, measure.name if measure.expr is None else measure.expr),
            *(self.element(home, [name]) for name in names),
        )._replace(homes=frozenset({home}))

    def measures_of(self, home: str) -> list[Measure]:
        return self._models[home].measures or []

    def expression(self, home: str, sql: object) -> Part:
        return expression(sql, self._models[home].parents, self._dialect)

    def element(self, home: str, path: Sequence[str]) -> Part:
        """The dimension or entity at the end of a path of entities. A time grain may follow it, as in `day`."""
        path = [part.lower() for part in path]
        if path[0] == "metric_time":  # the measure's own time dimension, which it reads anyway
            return combine(path)
        if found := self._follow(home, path):
            return found
        if len(path) > 1 and (found := self._follow(home, path[:-1])):
            return combine(path[-1], found)
        raise Unanalysable(f"{'__'.join(path)} cannot be reached from the semantic model {home}")

    def _follow(self, home: str, path: Sequence[str]) -> Part | None:
        entity, *rest = path
        if not rest:
            return self._own(home, entity)
        keyed = self._keyed_by.get(entity, [])
        if home in keyed and (local := self._follow(home, rest)):
            return local
        for other in keyed:
            if other != home and (join := self._join(home, other, entity)) and (far := self._follow(other, rest)):
                return combine("join", join, far)
        return None

    def _join(self, home: str, other: str, entity: str) -> Part | None:
        left, right = self._own(home, entity), self._own(other, entity)
        dimensions = self._models[other].dimensions or ()
        validity = [
            self._own(other, d.name.lower()) for d in dimensions if (d.type_params or {}).get("validity_params")
        ]
        return combine(None, left, right, *filter(None, validity)) if left and right else None

    def _own(self, home: str, name: str) -> Part | None:
        if (element := self._elements.get((home, name))) is None:
            return None
        grain = (element.type_params or {}).get("time_granularity")
        return combine(grain, self.expression(home, element.name if element.expr is None else element.expr))
