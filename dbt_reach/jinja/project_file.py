"""What a checkout's dbt_project.yml files say about rendering."""

from dataclasses import dataclass
from pathlib import Path

from dbt_reach.dbt.artifacts import Json, as_list, as_mapping
from dbt_reach.dbt.inputs import Inputs
from dbt_reach.dbt.project import PROJECT_FILE
from dbt_reach.files import store
from dbt_reach.jinja.variables import digests_of

VARS_FILE = "vars.yml"
_USUAL_FOLDERS = {
    "model": "models",
    "macro": "macros",
    "seed": "seeds",
    "test": "tests",
    "snapshot": "snapshots",
    "analysis": "analyses",
    "function": "functions",
}


@dataclass(frozen=True)
class ProjectFile:
    folder: Path
    settings: Json

    @property
    def name(self) -> str:
        return str(self.settings.get("name"))

    @property
    def vars(self) -> Json:
        beside = read_yaml(self.folder / VARS_FILE) if (self.folder / VARS_FILE).is_file() else {}
        return as_mapping(self.settings.get("vars")) | as_mapping(beside.get("vars"))

    @property
    def dispatch(self) -> dict[str, list[str]]:
        rules = [as_mapping(rule) for rule in as_list(self.settings.get("dispatch"))]
        return {str(rule.get("macro_namespace")): list(map(str, as_list(rule.get("search_order")))) for rule in rules}

    @property
    def source_folders(self) -> dict[str, str]:
        """The kind of resource in each folder that dbt reads."""
        found = {}
        for kind, usual in _USUAL_FOLDERS.items():
            for folder in as_list(self.settings.get(f"{kind}-paths", usual)):
                found[Path(str(folder)).as_posix()] = kind
        return found

    @property
    def installed_packages(self) -> list["ProjectFile"]:
        installed = self.folder / str(self.settings.get("packages-install-path") or "dbt_packages")
        return [read_project_file(path.parent) for path in sorted(installed.glob(f"*/{PROJECT_FILE}"))]


def read_project_file(folder: Path) -> ProjectFile:
    return ProjectFile(folder, read_yaml(folder / PROJECT_FILE))


def read_yaml(path: Path) -> Json:
    from dbt_reach.files.user_syntax import parse_as_dbt

    return as_mapping(parse_as_dbt(store.read(path), str(path)))


def declared_in(root: ProjectFile) -> Inputs:
    """The vars of a project and of its installed packages, and its order of dispatch."""
    inputs = Inputs(dispatch=root.dispatch)
    for project in (*root.installed_packages, root):
        inputs.declared[project.name], values = digests_of(project.vars)
        inputs.values.update(values)
    return inputs
