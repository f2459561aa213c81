"""Between a `Relation`, which is what one query shows to another, and the `Frame` that stands for it inside a query."""

from functools import lru_cache

from dbt_reach.core.graph import ROWS, Column, Relation
from dbt_reach.sql.values import NOTHING, Frame, Inputs, Rest, Value


@lru_cache(maxsize=256)  # a few parents are read by most queries
def frame_of(relation: Relation) -> Frame:
    id = relation.id
    columns = {name: _value(column, frozenset([(id, name)]), True) for name, column in relation.columns.items()}
    frame = Frame(columns, relation.rows, frozenset([(id, ROWS)]), relations=frozenset([id]))
    if relation.rest is not None:
        frame.rest = Rest(Value(relation.rest), frozenset([id]), relation.hidden)
    if relation.order is not None:
        frame.order = Value(relation.order)
    return frame


def _value(column: Column, sources: Inputs, is_whole: bool) -> Value:
    fields = {name: _value(field, sources, False) for name, field in column.fields} if column.fields else None
    return Value(column.fingerprint, column.type, sources, NOTHING, is_whole, fields, False, column.spelling)


def relation_of(frame: Frame, columns: dict[str, Value]) -> Relation:
    """`columns` are the frame's, under the names that they have outside."""
    return Relation(
        id="",
        columns={name: _column(value) for name, value in columns.items()},
        rows=frame.rows,
        rest=frame.rest.shared.fingerprint if frame.rest else None,
        hidden=frame.rest.hidden if frame.rest else frozenset(),
        order=frame.order.fingerprint if frame.order else None,
    )


def _column(value: Value) -> Column:
    fields = tuple((name, _column(field)) for name, field in value.fields.items()) if value.fields else ()
    return Column(value.type, value.fingerprint, value.spelling, fields)
