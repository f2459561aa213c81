"""Which dbt nodes a branch's edits could have changed. In doubt the answer is yes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Json, Node, as_list, as_mapping
from dbt_reach.dbt.checkout import fqn, posix
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import is_implicit, plain_name
from dbt_reach.edits.branch_edits import BranchEdits
from dbt_reach.jinja.mentions import Mentions


class Authorship:
    def __init__(self, edits: BranchEdits, base: Project, head: Project) -> None:
        self._edits = edits
        self._projects = (base, head)
        self._files = _by_ending(edits.files)
        self._fixtures = {PurePosixPath(path).stem for path in edits.files}
        self._subtrees = self._edited_subtrees()
        self._macros = self._edited_macros()
        self._mentions = Mentions(head)
        self._concerned = self._nodes_concerned()

    @property
    def everything(self) -> str | None:
        """The edited file or macro that could have changed any node."""
        # dbt calls these itself, so no node lists them.
        implicit = sorted(plain_name(id) for id in self._macros if is_implicit(id))
        return f"the macro {implicit[0]}" if implicit else self._edits.everything

    def made(self, id: str) -> bool:
        """Whether the branch edited it, or a part of it such as an ephemeral model or a metric's measure.

        An id of a kind that has no rule here is the branch's own.
        """
        if id.startswith("macro."):
            return id in self._macros
        if id in self._concerned:
            return True
        nodes = [node for project in self._projects for node in _with_inlined(project, id)]
        if nodes:
            return any(map(self._made_node, nodes))
        entries = [entry for project in self._projects for entry in _semantic_parts(project, id)]
        return not entries or any(map(self._made_entry, entries))

    def _made_node(self, node: Node) -> bool:
        return (
            any(self._in_file(posix(file), node) for file in (node.original_file_path, node.patch_path) if file)
            or not self._macros.isdisjoint(node.macros)
            or self._reaches_edited_macro(node)
            or self._edits.reads_edited_var(node.template + bytes(node.raw_config).decode().replace("\\", ""))
            or not self._subtrees.isdisjoint(_beginnings(fqn(node)))
        )

    def _reaches_edited_macro(self, node: Node) -> bool:
        """A manifest does not list a macro that is passed by name."""
        return bool(self._macros) and not self._macros.isdisjoint(self._mentions.of(node).macros)

    def _made_entry(self, entry: Json) -> bool:
        file = entry.get("original_file_path")
        return not file or posix(file) in self._files

    def _in_file(self, file: str, node: Node) -> bool:
        names = self._files.get(file)
        if names is None or node.resource_type == "test":
            return file in self._files
        return (node.source_name or node.name) in names

    def _nodes_concerned(self) -> set[str]:
        """Those that an edit elsewhere is reported on: to their unit test, a function or a parent's `event_time`."""
        found: set[str] = set()
        for project in self._projects:
            for test in (project.manifest.unit_tests or {}).values():
                if self._made_entry(test) or not self._fixtures.isdisjoint(_fixture_names(test)):
                    found.update(_parents(test))
            if functions := self._edited_functions(project.manifest.functions or {}):
                found.update(id for id, node in project.nodes.items() if not functions.isdisjoint(node.parents))
        for id, node in self._projects[1].nodes.items():
            if b"microbatch" in bytes(node.raw_config) and any(map(self._made_event_time, node.parents)):
                found.add(id)
        return found

    def _edited_functions(self, functions: dict[str, Json]) -> set[str]:
        """With those that call them."""
        edited: set[str] = set()
        for id in parents_first(functions, lambda caller: filter(functions.get, _parents(functions[caller]))):
            if self._made_function(functions[id]) or not edited.isdisjoint(_parents(functions[id])):
                edited.add(id)
        return edited

    def _made_function(self, function: Json) -> bool:
        macros = as_list(as_mapping(function.get("depends_on")).get("macros"))
        return (
            self._made_entry(function)
            or posix(function.get("patch_path") or "") in self._files
            or not self._macros.isdisjoint(macros)
            or self._edits.reads_edited_var(function.get("raw_code") or "")
        )

    def _made_event_time(self, id: str) -> bool:
        sides = [project.nodes[id] for project in self._projects if id in project.nodes]
        return len({str(node.config.get("event_time")) for node in sides}) > 1 and any(map(self._made_node, sides))

    def _edited_subtrees(self) -> set[tuple[str, ...]]:
        if not self._edits.settings:
            return set()
        fqns = [fqn(node) for project in self._projects for node in project.nodes.values()]
        known = {folder for parts in fqns for folder in _beginnings(parts)} | {()}
        return {max(known & _beginnings(keys), key=len) for keys in self._edits.settings}

    def _edited_macros(self) -> set[str]:
        """The macros that were edited or read an edited var, those that they stand in for, and all their callers."""
        callers, namesakes, pending = defaultdict(set), defaultdict(set), []
        for project in self._projects:
            for id, macro in (project.manifest.macros or {}).items():
                namesakes[plain_name(id)].add(id)
                for callee in macro.macros:
                    callers[callee].add(id)
                is_edited = posix(macro.original_file_path or "") in self._files
                if is_edited or self._edits.reads_edited_var(macro.macro_sql or ""):
                    pending.append(id)
        pending = [namesake for id in pending for namesake in namesakes[plain_name(id)]]
        found = set()
        while pending:
            if (id := pending.pop()) not in found:
                found.add(id)
                pending += callers[id]
        return found


def _by_ending(files: dict[str, set[str] | None]) -> dict[str, set[str] | None]:
    """A manifest's paths start at its project or package, which may be in any folder of the repository."""
    found: dict[str, set[str] | None] = {}
    for path, names in files.items():
        parts = path.split("/")
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            found[ending] = None if ending in found else names
    return found


def _with_inlined(project: Project, id: str) -> list[Node]:
    def inlined(child: str) -> frozenset[str]:
        return project.ephemeral.intersection(project.nodes[child].parents)

    return [project.nodes[found] for found in parents_first([id], inlined)] if id in project.nodes else []


def _semantic_parts(project: Project, id: str) -> list[Json]:
    """A metric or saved query, with all that can define it: any semantic model may supply a dimension by a join."""
    manifest = project.manifest
    named = (manifest.metrics or {}) | (manifest.saved_queries or {}) | (manifest.semantic_models or {})
    if id not in named:
        return []

    def parents(child: str) -> list[str]:
        return [parent for parent in _parents(named[child]) if parent in named]

    return [*(named[part] for part in parents_first([id], parents)), *(manifest.semantic_models or {}).values()]


def _parents(entry: Json) -> list[str]:
    return as_list(as_mapping(entry.get("depends_on")).get("nodes"))


def _fixture_names(unit_test: Json) -> list[str]:
    tables = [*as_list(unit_test.get("given")), unit_test.get("expect")]
    return [name for table in tables if (name := as_mapping(table).get("fixture"))]


def _beginnings(parts: Sequence[str]) -> set[tuple[str, ...]]:
    return {tuple(parts[:length]) for length in range(len(parts) + 1)}
