"""Whether a manifest has the SQL that an answer needs. One from `dbt parse`, as dagster-dbt prepares, has none."""

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.result.report import Report


def sql_models(project: Project) -> list[Node]:
    """Not Python models, nor another project's, which are stubs with no code."""
    models = (node for node in project.nodes.values() if node.resource_type == "model")
    return [model for model in models if model.template and model.language != "python"]


def require_compiled_edits(report: Report, head: Project) -> None:
    """A report only warns of an edit that it could not read, and a warning would open the gate."""
    edited = {change.unique_id for change in report.changes if change.breaking and not change.follows}
    if unread := [model.label for model in sql_models(head) if model.sql is None and model.unique_id in edited]:
        others = f" and {len(unread) - 1:,} more" if unread[1:] else ""
        raise ReachError(
            f"{head.origin}: there is no compiled SQL for the edited model {unread[0]}{others}. Give the manifest of "
            "`dbt compile`, not of `dbt parse`."
        )
