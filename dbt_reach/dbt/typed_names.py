"""The names by which people refer to a project's relations and columns."""

from collections.abc import Iterator, Mapping

from dbt_reach.core.graph import EVERY_COLUMN, ROWS
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas


def relation_names(project: Project) -> dict[str, str]:
    """Unique ids by name. As in `ref()`, a bare name means the latest version, and the root project's own model."""
    names = {}
    for id, node in sorted(project.relations.items(), key=lambda item: item[1].package_name == project.name):
        names[node.label] = id
        if node.version not in (None, "") and str(node.version) == str(node.latest_version):
            names[node.name] = id
    return names


def column_readings(text: str, names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """The ways to read `relation.column` as an id and a column, longest relation first: both parts can hold dots."""
    relation = text
    while "." in relation:
        relation = relation.rpartition(".")[0]
        if relation in names:
            yield names[relation], text[len(relation) + 1 :]


def find_column(schemas: Schemas, id: str, text: str) -> str | None:
    """Our name for the column that someone means, or None if the relation surely has no such column."""
    if text in (ROWS, EVERY_COLUMN):
        return None
    relation = schemas.relation(id)
    spellings = [schemas.project.dialect.written(text, quoted) for quoted in (False, True)]
    listed = [name for name in spellings if name in relation.columns]
    if not listed and (reads := schemas.reads(id)):  # the catalog can be older than the SQL
        listed = [name for name in spellings if name in reads.values]
    if listed:
        return listed[0]
    return None if relation.rest is None else spellings[0]
