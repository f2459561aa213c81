"""The files that dbt parses, and digests that tell which of them were edited, and whether only in their prose."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dbt_reach.dbt.artifacts import Json, as_list, as_mapping
from dbt_reach.dbt.project import PROJECT_FILE
from dbt_reach.jinja.project_file import VARS_FILE, ProjectFile, read_project_file, read_yaml

PACKAGE_FILES = ("packages.yml", "dependencies.yml")
IGNORE_FILE = ".dbtignore"
YAML = (".yml", ".yaml")
_ROOT_FILES = (PROJECT_FILE, VARS_FILE, *PACKAGE_FILES, "package-lock.yml", IGNORE_FILE)
_PARSED = (*YAML, ".sql", ".py", ".js", ".csv", ".md", ".jinja", ".jinja2", ".j2")
_DOCS_BLOCK = re.compile(rb"\{%-?\s*(?:end)?docs\b.*?%\}")
_BUILT = ("models", "seeds", "snapshots", "analyses", "macros")
_DESCRIBED = (*_BUILT, "sources", "tables", "columns", "versions", "exposures", "metrics", "semantic_models")


def source_files(project: ProjectFile) -> dict[str, str]:
    """Each file's path from the project's folder, with the kind of resource in its folder.

    The files of local packages are among them, as an edit to those shows nowhere else.
    """
    found = dict(_own_files(project))
    for relative in _local_packages(project):
        package = read_project_file(project.folder / relative)
        found |= {f"{relative}/{path}": "package" for path, _ in _own_files(package)}
    return dict(sorted(found.items()))


def _own_files(project: ProjectFile) -> Iterator[tuple[str, str]]:
    yield from ((name, "project") for name in _ROOT_FILES if (project.folder / name).is_file())
    for top, kind in project.source_folders.items():
        for folder, _, names in os.walk(project.folder / top):
            inside = Path(os.path.relpath(folder, project.folder)).as_posix()
            for name in names:
                if name.lower().endswith(_PARSED) and not name.startswith((".", "#", "~")):
                    yield f"{inside}/{name}", kind


def _local_packages(project: ProjectFile) -> Iterator[str]:
    for name in PACKAGE_FILES:
        listed = read_yaml(project.folder / name).get("packages") if (project.folder / name).is_file() else None
        for package in as_list(listed):
            path = as_mapping(package).get("local")
            if isinstance(path, str) and (project.folder / path / PROJECT_FILE).is_file():
                yield Path(path).as_posix()


def file_digest(data: bytes) -> str:
    """The same for either kind of line end."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def has_outline(path: str) -> bool:
    return path.lower().endswith((*YAML, ".md"))


def outline_digest(path: str, data: bytes) -> str:
    """Equal for two versions of a file that differ only in comments, descriptions and the project's vars.

    A file that has nothing else gives the empty string, as a file that does not exist would.
    """
    from dbt_reach.files.user_syntax import parse_as_dbt

    outline: object
    if path.lower().endswith(".md"):
        outline = [b"".join(tag.split()) for tag in _DOCS_BLOCK.findall(data)]
    elif path in (PROJECT_FILE, VARS_FILE):
        outline = {key: value for key, value in as_mapping(parse_as_dbt(data, path)).items() if key != "vars"}
    else:
        outline = _without_prose(as_mapping(parse_as_dbt(data, path)) | {"version": None}, may_drop=False)
    return file_digest(repr(outline).encode()) if outline else ""


def _without_prose(item: Json, may_drop: bool) -> Json:
    """A model or column that is only named and described says nothing. A source's column does: it exists."""
    kept: Json = {}
    for key, value in item.items():
        # A description with Jinja can fail to parse.
        if value is None or (key == "description" and "{" not in str(value)):
            continue
        if key in _DESCRIBED and isinstance(value, list):
            value = _listed_without_prose(value, may_drop or key in _BUILT)
        if value != []:
            kept[key] = value
    return kept


def _listed_without_prose(entries: list[Any], may_drop: bool) -> list[Any]:
    kept = [_without_prose(entry, may_drop) if isinstance(entry, dict) else entry for entry in entries]
    return [entry for entry in kept if not (may_drop and isinstance(entry, dict) and entry.keys() == {"name"})]
