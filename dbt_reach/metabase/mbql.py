"""Reads legacy MBQL and MBQL 5 into one form: a list of stages, innermost first."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dbt_reach.core.graph import Unanalysable
from dbt_reach.metabase.replies import Json

_UNDERSTOOD = frozenset(
    {"aggregation", "breakout", "expressions", "fields", "filter", "filters", "joins", "order-by", "source-query"}
    | {"source-metadata", "lib/stage-metadata"}  # these describe a result, and are not run
)
_MAY_START_WITH_NULL = ("value", "=", "!=")


class Clause(NamedTuple):
    operator: str
    options: Json
    args: list[Any]
    """Clauses, literals, and lists of either."""


class Native(NamedTuple):
    sql: str
    tags: dict[str, Json]


class Join(NamedTuple):
    alias: str
    stages: list["Stage"]
    strategy: str
    conditions: list[Any]
    fields: list[Any] | None
    """None for all of them."""


@dataclass(slots=True)
class Stage:
    table: Any = None
    card: Any = None
    native: Native | None = None
    joins: list[Join] = field(default_factory=list)
    expressions: dict[str, Any] = field(default_factory=dict)
    filters: list[Any] = field(default_factory=list)
    aggregations: list[Any] = field(default_factory=list)
    breakouts: list[Any] = field(default_factory=list)
    fields: list[Any] = field(default_factory=list)
    order_by: list[Any] = field(default_factory=list)
    limited: bool = False


def stages_of(query: Any) -> list[Stage]:
    """The stages of a card's query, of a join, or of a segment's legacy fragment."""
    stages = [_stage(stage) for stage in raw_stages(query)]
    if any(stage.native or stage.table or stage.card for stage in stages[1:]):
        raise Unanalysable("its query is malformed: only the first stage may have a source")
    return stages


def raw_stages(query: Any) -> list[Json]:
    """The same as they were sent, and not copied."""
    query = _mapping(query)
    if "stages" in query:
        raw = _items(query["stages"])
    elif query.get("type") == "native":
        raw = [query.get("native")]
    else:
        raw = [query.get("query") if "type" in query else query]
        while inner := _mapping(raw[-1]).get("source-query"):
            raw.append(inner)
        raw.reverse()
    if not query or not raw:
        raise Unanalysable("its query is empty")
    return [_mapping(stage) for stage in raw]


def join_query(join: Json) -> Any:
    """What a join reads from."""
    return join.get("source-query") or {
        key: join[key] for key in ("stages", "source-table", "source-card") if key in join
    }


def expression(raw: Any) -> Any:
    """A clause, a literal, or a list of either. One reply may mix the formats, so each clause is judged by itself."""
    if not isinstance(raw, list):
        return raw
    if not raw or not isinstance(raw[0], str):
        return [expression(item) for item in raw]
    operator, *args = raw
    options: Json = {}
    if args and isinstance(args[0], dict):
        options = args.pop(0)
    elif len(args) > 1 and args[0] is None and operator not in _MAY_START_WITH_NULL:
        args.pop(0)  # an export writes empty options as null
    elif args and isinstance(args[-1], dict):
        options = args.pop()
        if "default" in options:  # of a legacy `case`
            options = dict(options)
            args.append(options.pop("default"))
    if any(isinstance(value, list | dict) and _names_a_column(value) for value in options.values()):
        raise Unanalysable("the options of one of its clauses are not understood")
    args = [expression(arg) for arg in args]
    if operator == "aggregation-options" and args and isinstance(args[0], Clause):
        return args[0]._replace(options=args[0].options | options)
    return Clause(operator, options, args)


def tags_of(raw: Any) -> dict[str, Json]:
    """Template tags by name. They are a map up to 0.65, and then a list."""
    if isinstance(raw, dict):
        return {name: _mapping(tag) for name, tag in raw.items()}
    return {str(_mapping(tag).get("name")): tag for tag in _items(raw)}


def nested(raw: Any) -> Iterator[list[Any] | Json]:
    """Every list and map within a JSON value, however deep."""
    pending = [raw]
    while pending:
        value = pending.pop()
        if isinstance(value, list | dict):
            yield value
            pending.extend(value.values() if isinstance(value, dict) else value)


def source_card(raw: Json) -> Any:
    table = raw.get("source-table")
    if isinstance(table, str) and (number := table.removeprefix("card__")).isdecimal() and len(number) < 20:
        return int(number)
    return raw.get("source-card")


def _stage(raw: Json) -> Stage:
    if "native" in raw or "query" in raw:
        sql = raw.get("native", raw.get("query"))
        if not isinstance(sql, str):
            raise Unanalysable("its native query is not SQL")
        return Stage(native=Native(sql, tags_of(raw.get("template-tags"))))
    for key in raw.keys() - _UNDERSTOOD:
        if isinstance(raw[key], list | dict) and _names_a_column(raw[key]):
            raise Unanalysable(f"its {key!r} step is not understood")
    card = source_card(raw)
    return Stage(
        table=raw.get("source-table") if card is None else None,
        card=card,
        joins=[_join(_mapping(join)) for join in _items(raw.get("joins"))],
        expressions=_custom_columns(raw.get("expressions")),
        filters=_clauses(raw.get("filters")) + _clauses([raw.get("filter")]),
        aggregations=_clauses(raw.get("aggregation")),
        breakouts=_clauses(raw.get("breakout")),
        fields=_clauses(raw.get("fields")),
        order_by=_clauses(raw.get("order-by")),
        limited=raw.get("limit") is not None or bool(raw.get("page")),
    )


def _join(raw: Json) -> Join:
    fields = raw.get("fields")
    return Join(
        alias=str(raw.get("alias") or "__join"),
        stages=stages_of(join_query(raw)),
        strategy=str(raw.get("strategy") or "left-join"),
        conditions=_clauses(raw.get("conditions")) + _clauses([raw.get("condition")]),
        fields=None if fields == "all" else [] if fields == "none" else _clauses(fields),
    )


def _custom_columns(raw: Any) -> dict[str, Any]:
    if isinstance(raw, dict):
        return {name: expression(value) for name, value in raw.items()}
    return {str(clause.options.get("lib/expression-name")): clause for clause in _clauses(raw)}


def _clauses(raw: Any) -> list[Any]:
    clauses = [expression(item) for item in _items(raw) if item]
    if not all(isinstance(clause, Clause) for clause in clauses):
        raise Unanalysable("its query is malformed: a clause was expected")
    return clauses


def _names_a_column(raw: Any) -> bool:
    references = ("field", "expression", "segment", "metric", "measure")
    return any(isinstance(value, list) and len(value) > 1 and value[0] in references for value in nested(raw))


def _items(raw: Any) -> list[Any]:
    if raw and not isinstance(raw, list):
        raise Unanalysable("its query is malformed: a list was expected")
    return raw or []


def _mapping(raw: Any) -> Json:
    if not isinstance(raw, dict):
        raise Unanalysable("its query is malformed: a map was expected")
    return raw
