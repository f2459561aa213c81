"""The head of a comparison, from the files that are in a project's folder now."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import PROJECT_FILE, Project
from dbt_reach.dbt.templates import is_built_in
from dbt_reach.edits.tree.files import NeedsDbt, Tree
from dbt_reach.edits.tree.with_dbt import head_from_dbt
from dbt_reach.edits.tree.without_dbt import head_without_dbt
from dbt_reach.jinja.project_file import read_project_file
from dbt_reach.jinja.source_files import PACKAGE_FILES


def head_of(base: Project, folder: Path, announce: Callable[[str], None] = lambda _: None) -> Project:
    """Uncommitted edits count. No manifest that lies in the folder is read, as it may be stale.

    Edits that need dbt's parser are given to `dbt parse`, and `announce` is told why before it starts.
    """
    if not (folder / PROJECT_FILE).is_file():
        raise ReachError(f"{folder} has no {PROJECT_FILE}. Give the dbt project's folder as --project-dir.")
    tree = Tree(read_project_file(folder), base.inputs) if base.inputs and base.inputs.files else None
    try:
        if tree is None:
            raise NeedsDbt("production's files are not recorded (dbt-extract --project-dir)")
        return head_without_dbt(base, tree)
    except NeedsDbt as need:
        why = str(need)
    announce(why)
    head = replace(head_from_dbt(base, folder, why), dialect=base.dialect)
    if tree:
        _require_installed_packages(base, head, tree)
    return head


def _require_installed_packages(base: Project, head: Project, tree: Tree) -> None:
    """dbt parses whichever version of a package is installed, not the one that is asked for."""
    edited = [path for path in PACKAGE_FILES if path in tree.edited and not tree.has_same_outline(path)]
    if edited and _package_code(base) == _package_code(head):
        raise ReachError(f"{edited[0]} was edited, but the installed packages are still production's. Run `dbt deps`.")


def _package_code(project: Project) -> dict[str, str | None]:
    code = {id: macro.macro_sql for id, macro in (project.manifest.macros or {}).items()}
    code |= {id: node.template for id, node in project.relations.items()}
    return {id: text for id, text in code.items() if id.split(".")[1] != project.name and not is_built_in(id, project)}
