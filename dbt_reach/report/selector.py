"""The `dbt build --select` that covers what a report says is affected."""

from dbt_reach.dbt.project import Project
from dbt_reach.impact.result import Report


def selector(report: Report, head: Project) -> str:
    """Empty when there is nothing to build."""
    wanted = {node.unique_id for node in report.nodes} | {change.unique_id for change in report.changes}
    return " ".join(sorted(head.nodes[id].name for id in wanted if id in head.nodes))
