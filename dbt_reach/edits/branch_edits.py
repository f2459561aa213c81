"""What a branch edited, worked out from git alone. `submit` stores it, since Dagster has no checkout."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import PROJECT_FILE
from dbt_reach.edits.git import Branch
from dbt_reach.files import store, user_syntax

FORMAT = "dbt-reach/branch-edits"
VERSION = 1

_FILES_THAT_REACH_ALL = {"packages.yml", "dependencies.yml", "package-lock.yml", "profiles.yml"}
_CONFIG_TREES = {"models", "seeds", "snapshots", "sources", "tests", "data_tests"}
_YAML = (".yml", ".yaml")
_INERT = (".sql", ".csv", ".md")
_VAR_CALL = re.compile(r"""\bvar(?:\.has_var)?\s*\(\s*(?:["']([^"']*)["']\s*[,)])?""")
_REFERENCE = re.compile(r"\b(?:ref|source)\s*\(([^)]*)\)|^[+ ]\s*-?\s*name:(.*)", re.MULTILINE)
_DBT_SECTION = re.compile(r"^[+ ](models|sources|snapshots|seeds|semantic_models|unit_tests):", re.MULTILINE)
_STAR = re.compile(r"\bstar\s*\(|(?:select|distinct|[.,])\s*\*|^\s*\*", re.IGNORECASE | re.MULTILINE)


class Incoming(msgspec.Struct, kw_only=True):
    """A file that the base branch has added or edited since this branch left it."""

    file: str
    models: set[str]
    """The names that it refers to or describes, in lower case."""
    new_words: set[str]
    """The words on its new lines, in lower case, with `*` if they select every column."""


class BranchEdits(msgspec.Struct, kw_only=True):
    """Paths are relative to the repository's root."""

    format: str = FORMAT
    version: int = VERSION
    ref: str
    files: dict[str, set[str] | None] = {}
    """For each edited file, the names of its edited models and sources; null if all of it counts."""
    vars: set[str] = set()
    settings: list[tuple[str, ...]] = []
    """The edited keys under `models:`, `seeds:` and so on in dbt_project.yml: folders at first, then the setting."""
    everything: str | None = None
    """An edited file that could have changed any node."""
    environment: bool = False
    """Whether it edits a file, such as a workflow, that could pass dbt other variables."""
    incoming: list[Incoming] = []
    merged_pragmas: dict[str, list[str]] = {}
    """By file, the lines with a pragma that the branch did not add. Production may not have them yet."""

    def reads_edited_var(self, template: str) -> bool:
        # A call whose argument is computed could read any of them.
        return bool(self.vars) and any(not name or name in self.vars for name in _VAR_CALL.findall(template))


def load_branch_edits(location: store.Location) -> BranchEdits:
    return store.load(location, BranchEdits, FORMAT, VERSION, "Submit the commit again.")


def read_branch_edits(folder: Path, ref: str) -> BranchEdits:
    """The edits of the checkout around `folder` since it left `ref`."""
    branch = Branch(folder, ref)
    edits = BranchEdits(ref=ref, incoming=list(_incoming(branch)), merged_pragmas=branch.lines_before("lineage:"))
    for path in sorted(branch.edited):
        edits.files[path] = None
        name = PurePosixPath(path).name
        is_submodule = (branch.root / path).is_dir()
        if name in _FILES_THAT_REACH_ALL or is_submodule:
            edits.everything = path
        elif name == PROJECT_FILE:
            _add_project_file(edits, branch, path)
        elif name.endswith(_YAML):
            _add_properties_file(edits, branch, path)
        elif not name.endswith(_INERT):
            edits.environment = True
    if edits.vars:
        _add_yaml_that_reads_vars(edits, branch)
    return edits


def _add_project_file(edits: BranchEdits, branch: Branch, path: str) -> None:
    before, now = _mapping(branch.before(path)), _mapping(branch.now(path))
    if not (before and now):
        edits.everything = path
    for section, *keys in _differences(before, now, ()):
        if section == "vars":
            edits.vars.update(keys[:2])  # a var may stand under the name of a package
        elif section in _CONFIG_TREES:
            edits.settings.append(tuple(keys))
        elif section != "version":
            edits.everything = path


def _add_properties_file(edits: BranchEdits, branch: Branch, path: str) -> None:
    before, now = _entries(_mapping(branch.before(path))), _entries(_mapping(branch.now(path)))
    if before and now:
        edits.files[path] = _differing(before, now)
    elif not (before or now):
        edits.environment = True


def _add_yaml_that_reads_vars(edits: BranchEdits, branch: Branch) -> None:
    for path in sorted(branch.tracked):
        if path.endswith(_YAML) and edits.reads_edited_var(branch.now(path).decode(errors="replace")):
            edits.files[path] = None
            if PurePosixPath(path).name in (PROJECT_FILE, *_FILES_THAT_REACH_ALL):
                edits.everything = path


def _incoming(branch: Branch) -> Iterator[Incoming]:
    patch = branch.incoming("*.sql", "*.py", "*.yml", "*.yaml")
    for part in re.split(r"^diff --git ", patch, flags=re.MULTILINE):
        header, _, body = part.partition("\n+++ ")[2].partition("\n")
        file = header.strip('"\t')
        if file.endswith(_YAML) and not _DBT_SECTION.search(body):
            continue  # a workflow or a profile has `name:` lines too
        if models := _words(" ".join(map("".join, _REFERENCE.findall(body)))):
            new_lines = "\n".join(line[1:] for line in body.split("\n") if line.startswith("+"))
            star = {"*"} if _STAR.search(new_lines) else set()
            yield Incoming(file=file, models=models, new_words=_words(new_lines) | star)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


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
