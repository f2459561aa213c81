"""Models whose SQL cannot run against their parents."""

from dataclasses import dataclass

from dbt_reach.dbt.schemas import Schemas


@dataclass(frozen=True)
class BrokenModel:
    unique_id: str
    name: str
    file: str | None
    message: str


def broken_models(schemas: Schemas) -> list[BrokenModel]:
    found = []
    for id, node in schemas.project.relations.items():
        if node.sql and (faults := schemas.faults(id)):
            found.append(BrokenModel(id, node.label, node.original_file_path, "; ".join(faults)))
    return sorted(found, key=lambda model: model.name)
