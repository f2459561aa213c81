"""Which dbt nodes a branch's edits could have changed. In doubt the answer is yes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from dbt_reach.core.errors import ReachError
from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.checkout import PROJECT_FILE, fqn, posix
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import is_implicit, plain_name
from dbt_reach.edits.git import Branch
from dbt_reach.files import user_syntax

_FILES_THAT_REACH_ALL = {"packages.yml", "dependencies.yml", "package-lock.yml", "profiles.yml"}
_CONFIG_TREES = {"models", "seeds", "snapshots", "sources", "tests", "data_tests"}
_YAML = (".yml", ".yaml")
_INERT = (".sql", ".csv", ".md")
# dbt calls these itself, so no node lists them.
_VAR_CALL = re.compile(r"""\bvar(?:\.has_var)?\s*\(\s*(?:["']([^"']*)["']\s*[,)])?""")


class Authorship:
    def __init__(self, branch: Branch, base: Project, head: Project) -> None:
        self._branch = branch
        self._projects = (base, head)
        self.everything: str | None = None
        """The edited file or macro that could have changed any node."""
        self._vars: set[str] = set()
        self._subtrees: set[tuple[str, ...]] = set()
        # A manifest's paths start at its project or package, which may be in any folder of the repository.
        self._files = {ending for path in branch.edited for ending in _endings(path)}
        self._entries: dict[str, set[str] | None] = {}
        """For each edited YAML file, the names of its edited entries; None for all of them."""
        self.edits_environment = False
        """Whether it edits a file, such as a workflow, that could pass dbt other variables."""
        for path in sorted(branch.edited):
            self._read(path)
        self._follow_vars_into_yaml()
        self._macros = self._edited_macros()

    def made(self, id: str) -> bool:
        """Whether the branch edited the node, or an ephemeral model that is compiled into it."""
        return any(self._made(node) for project in self._projects for node in _with_inlined(project, id))

    def _made(self, node: Node) -> bool:
        return (
            any(self._in_file(posix(file), node) for file in (node.original_file_path, node.patch_path) if file)
            or not self._macros.isdisjoint((node.depends_on and node.depends_on.macros) or ())
            or self._reads_var(node.template + bytes(node.raw_config).decode().replace("\\", ""))
            or not self._subtrees.isdisjoint(_beginnings(fqn(node)))
        )

    def _in_file(self, file: str, node: Node) -> bool:
        names = self._entries.get(file)
        if names is None or node.resource_type == "test":
            return file in self._files
        return (node.source_name or node.name) in names

    def _reads_var(self, template: str) -> bool:
        # A call whose argument is computed could read any of them.
        return bool(self._vars) and any(not name or name in self._vars for name in _VAR_CALL.findall(template))

    def _read(self, path: str) -> None:
        name = PurePosixPath(path).name
        is_submodule = (self._branch.root / path).is_dir()
        if name in _FILES_THAT_REACH_ALL or is_submodule:
            self.everything = path
        elif name == PROJECT_FILE:
            self._read_project_file(path)
        elif name.endswith(_YAML):
            before, now = (_entries(_mapping(raw)) for raw in (self._branch.before(path), self._branch.now(path)))
            names = _differing(before, now) if before and now else None
            self.edits_environment |= not (before or now)
            for ending in _endings(path):
                self._entries[ending] = None if ending in self._entries else names
        elif not name.endswith(_INERT):
            self.edits_environment = True

    def _read_project_file(self, path: str) -> None:
        before, now = _mapping(self._branch.before(path)), _mapping(self._branch.now(path))
        differences = list(_differences(before, now, ()))
        if not (before and now) or any(keys[0] not in (*_CONFIG_TREES, "vars", "version") for keys in differences):
            self.everything = path
        fqns = [fqn(node) for project in self._projects for node in project.nodes.values()]
        known = {folder for parts in fqns for folder in _beginnings(parts)} | {()}
        for section, *keys in differences:
            if section == "vars":
                self._vars.update(keys[:2])  # a var may stand under the name of a package
            elif section in _CONFIG_TREES:
                # The keys are folders at first, then the setting.
                self._subtrees.add(max(known & _beginnings(keys), key=len))

    def _follow_vars_into_yaml(self) -> None:
        for path in sorted(self._branch.tracked) if self._vars else ():
            if path.endswith(_YAML) and self._reads_var(self._branch.now(path).decode(errors="replace")):
                if PurePosixPath(path).name in (PROJECT_FILE, *_FILES_THAT_REACH_ALL):
                    self.everything = path
                self._files.update(_endings(path))
                self._entries.update(dict.fromkeys(_endings(path)))

    def _edited_macros(self) -> set[str]:
        """The macros that were edited or read an edited var, those that they stand in for, and all their callers."""
        callers, namesakes, pending = defaultdict(set), defaultdict(set), []
        for project in self._projects:
            for id, macro in (project.manifest.macros or {}).items():
                namesakes[plain_name(id)].add(id)
                for callee in (macro.depends_on and macro.depends_on.macros) or ():
                    callers[callee].add(id)
                if posix(macro.original_file_path or "") in self._files or self._reads_var(macro.macro_sql or ""):
                    pending.append(id)
        pending = [namesake for id in pending for namesake in namesakes[plain_name(id)]]
        found = set()
        while pending:
            if (id := pending.pop()) not in found:
                found.add(id)
                pending += callers[id]
        if implicit := sorted(plain_name(id) for id in found if is_implicit(id)):
            self.everything = f"the macro {implicit[0]}"
        return found


def _with_inlined(project: Project, id: str) -> list[Node]:
    def inlined(child: str) -> frozenset[str]:
        return project.ephemeral.intersection(project.nodes[child].parents)

    return [project.nodes[found] for found in parents_first([id], inlined)] if id in project.nodes else []


def _beginnings(parts: Sequence[str]) -> set[tuple[str, ...]]:
    return {tuple(parts[:length]) for length in range(len(parts) + 1)}


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _mapping(raw: bytes) -> dict[Any, Any]:
    """Empty for a file that is missing or unreadable, which callers take as wholly edited."""
    try:
        document = user_syntax.parse(raw, "YAML")
    except ReachError:
        return {}
    return document if isinstance(document, dict) else {}


def _entries(properties: dict[Any, Any]) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for section in ("models", "seeds", "snapshots", "sources"):
        listed = properties.get(section)
        for entry in listed if isinstance(listed, list) else ():
            if isinstance(entry, dict):
                found[str(entry.get("name"))].append(entry)
    return found


def _differing(before: dict[Any, Any], now: dict[Any, Any]) -> set[Any]:
    # Unlike ==, repr tells 1 from 1.0 and sees the order of keys, as a template does.
    return {key for key in before.keys() | now.keys() if repr(before.get(key, ...)) != repr(now.get(key, ...))}


def _differences(before: Any, now: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The path of keys to each value that differs."""
    one, other = (side if isinstance(side, dict) else {} for side in (before, now))
    differing = _differing(one, other)
    if keys and not differing:
        yield keys
    for key in differing:
        yield from _differences(one.get(key), other.get(key), (*keys, str(key)))
