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
    relations = schemas.project.relations
    for id in schemas.analyse(list(relations)):
        if faults := schemas.faults(id):
            node = relations[id]
            found.append(BrokenModel(id, node.label, node.original_file_path, "; ".join(faults)))
    return sorted(found, key=lambda model: model.name)
