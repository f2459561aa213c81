"""Where a project and its nodes lie in a checkout."""

from pathlib import Path

import msgspec

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import PROJECT_FILE, Project

__all__ = ["PROJECT_FILE", "checkout_of", "fqn", "posix", "project_folder"]


def checkout_of(project: Project) -> Path | None:
    """The folder that was given for it, else the dbt project that holds its manifest."""
    if project.folder:
        return project.folder
    for folder in Path(project.origin).resolve().parents:
        if (folder / PROJECT_FILE).is_file():
            return folder
    return None


def project_folder(project: Project) -> Path:
    """Its checkout, else the current folder."""
    return checkout_of(project) or Path.cwd()


def posix(path: str) -> str:
    """A path from a manifest, which may have been compiled on Windows, and may start with `package://`."""
    return path.rpartition("://")[2].replace("\\", "/")


def fqn(node: Node) -> tuple[str, ...]:
    """The node's package, folders and name."""
    return tuple(map(str, msgspec.json.decode(node.fqn) or [node.package_name, node.name]))
