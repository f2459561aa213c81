"""Models and columns that nothing reads. A test is no reader; what is known only by table reads every column."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dbt_reach.bi.queries import Queries
from dbt_reach.core.graph import EVERY_COLUMN, Consumer, Input, Precision, Reads
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.explore.audit.dead_weight import needed_by_dbt, with_twins


@dataclass(frozen=True)
class Unread:
    unique_id: str
    name: str
    columns: list[str] | None = None
    """None when nothing reads the model at all."""


def unread(schemas: Schemas, bi: Iterable[Queries], consumers: Iterable[Consumer]) -> list[Unread]:
    read: dict[str, set[str]] = defaultdict(set)
    for id, column in _inputs(schemas, bi, consumers):
        read[id].add(column.lower())
    for id in [id for id in read if id in schemas.project.relations]:
        for twin in with_twins(schemas.project, id):
            read[twin] |= read[id]
    for id in needed_by_dbt(schemas.project) - read.keys():
        read[id].add(EVERY_COLUMN)
    found = []
    for id, node in sorted(schemas.project.relations.items(), key=lambda item: item[1].label):
        if node.resource_type == "source":
            continue
        if id not in read:
            found.append(Unread(id, node.label))
        elif EVERY_COLUMN not in read[id]:
            columns = [column for column in schemas.relation(id).columns if column.lower() not in read[id]]
            found += [Unread(id, node.label, columns)] if columns else []
    return found


def _inputs(schemas: Schemas, bi: Iterable[Queries], consumers: Iterable[Consumer]) -> Iterator[Input]:
    for id in schemas.project.relations:
        yield from (input for input in _of_query(schemas.reads(id), schemas.parents(id)) if input[0] != id)
    for queries in bi:
        for id in queries.by_id:
            yield from _of_query(queries.reads(id), queries.parents(id))
    for consumer in consumers:
        is_exact = consumer.precision is Precision.COLUMN
        yield from ((id, column if is_exact else EVERY_COLUMN) for id, column in consumer.inputs)


def _of_query(reads: Reads | None, parents: list[str]) -> Iterator[Input]:
    inputs = set(reads.inputs()) if reads else set()
    named = {id for id, _ in inputs}
    yield from inputs
    yield from ((id, EVERY_COLUMN) for id in parents if id not in named)
