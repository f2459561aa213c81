"""What dbt's own generic tests read, without parsing their SQL, which many manifests lack."""

from dbt_reach.core.graph import ROWS, Input, Reads
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project

_BUILT_IN = ("unique", "not_null", "accepted_values", "relationships")


def tested_columns(project: Project, test: Node) -> list[Input]:
    """The columns that a generic test names as such."""
    arguments = test.test_metadata.get("kwargs") or {}
    arguments |= arguments.get("arguments") or {}
    parents = [id for id in test.parents if id in project.relations]
    if not parents:
        return []
    # dbt renders the tested model last.
    subject = test.attached_node if test.attached_node in parents else parents[-1]
    named = [(subject, test.column_name or arguments.get("column_name"))]
    named += [(subject, name) for name in arguments.get("combination_of_columns") or ()]
    if test.test_metadata.get("name") == "relationships":
        named.append((next((id for id in parents if id != subject), subject), arguments.get("field")))
    return [(id, project.dialect.written(name, False)) for id, name in named if str(name).isidentifier() and name]


def plain_reads(project: Project, test: Node) -> Reads | None:
    """None unless it is a built-in test of whole columns."""
    metadata = test.test_metadata
    if metadata.get("name") not in _BUILT_IN or metadata.get("namespace") or test.config.get("where"):
        return None
    columns = tested_columns(project, test)
    if len(columns) != 1 + (metadata["name"] == "relationships"):
        return None
    inputs = frozenset(columns) | {(id, ROWS) for id, _ in columns}
    return Reads(rows=inputs, required=inputs)
