"""The names by which people refer to a project's relations and columns."""

from collections.abc import Iterator, Mapping

from dbt_reach.dbt.project import Project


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
