"""Where a project and its nodes lie in a checkout."""

from pathlib import Path

import msgspec

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project

PROJECT_FILE = "dbt_project.yml"


def project_folder(project: Project) -> Path:
    """The dbt project that holds the manifest, else the current folder."""
    return next(
        (path for path in Path(project.origin).resolve().parents if (path / PROJECT_FILE).is_file()), Path.cwd()
    )


def posix(path: str) -> str:
    """A path from a manifest, which may have been compiled on Windows, and may start with `package://`."""
    return path.rpartition("://")[2].replace("\\", "/")


def fqn(node: Node) -> tuple[str, ...]:
    """The node's package, folders and name."""
    return tuple(map(str, msgspec.json.decode(node.fqn) or [node.package_name, node.name]))
