"""Records what production renders with, for the dbt snapshot, and checks on every model that it is enough."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.core.progress import progress
from dbt_reach.core.workers import ordered_map
from dbt_reach.dbt.artifacts import Json, Node, as_mapping
from dbt_reach.dbt.checkout import posix
from dbt_reach.dbt.inputs import Inputs
from dbt_reach.dbt.project import Project
from dbt_reach.files import store
from dbt_reach.jinja.mentions import Mentions
from dbt_reach.jinja.outcomes import Declined, NotRendered
from dbt_reach.jinja.project_file import declared_in, read_project_file
from dbt_reach.jinja.render import modes_of, render, reproduce
from dbt_reach.jinja.side import Side
from dbt_reach.jinja.source_files import file_digest, has_outline, outline_digest, source_files
from dbt_reach.jinja.variables import digest_in_force

_SECRET_PREFIX = "DBT_ENV_SECRET"
_READS_MORE_THAN_ITS_FILES = frozenset({"var", "env_var", "adapter", "graph", "model", "target", "modules"})


class _RunMetadata(msgspec.Struct):
    invocation_id: str | None = None


class _RunResults(msgspec.Struct):
    metadata: _RunMetadata
    args: Json = {}


class _Outcome(NamedTuple):
    declined: str | None
    vars: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True)
class Share:
    """How many of the compiled models were reproduced."""

    reproduced: int
    models: int
    reasons: list[tuple[str, list[str]]]
    """Why the others were not, commonest first, each with its models' names."""


def with_inputs(
    project: Project,
    *,
    target_name: str | None = None,
    vars: Mapping[str, Any] | None = None,
    env_vars: Iterable[str] = (),
    earlier: Project | None = None,
) -> Project:
    """The project with its `inputs`, ready for `dump_dbt_snapshot`.

    `vars` are what production passes with `--vars`; without them, the run_results.json beside the manifest is asked.
    `env_vars` names the environment variables whose values may be stored. `earlier` only saves time.
    """
    arguments = _arguments_of_run(project)
    inputs = _from_checkout(project, earlier.inputs if earlier else None)
    inputs.target_name = target_name or (arguments or {}).get("target")
    inputs.passed = dict(vars) if vars is not None else _passed_vars(arguments)
    inputs.env = _environment(env_vars)

    side, mentions = Side(project, inputs), Mentions(project)
    outcomes = _settled_earlier(side, mentions, earlier)
    pending = [id for id, node in project.nodes.items() if id not in outcomes and _is_checked(node, mentions)]
    checked = progress(ordered_map(partial(_check, side), pending), len(pending), "Rendering")
    outcomes.update(zip(pending, checked, strict=True))

    recorded = _with_only_what_was_read(inputs, project, {var for found in outcomes.values() for var in found.vars})
    models = (id for id in project.relations if id in outcomes)
    recorded.declined = {id: reason for id in models if (reason := outcomes[id].declined)}
    return replace(project, inputs=recorded)


def share_of(project: Project) -> Share:
    declined = project.inputs.declined if project.inputs else {}
    models = sum(bool(node.sql and node.template) for node in project.relations.values())
    reasons = [
        (reason, [project.nodes[id].label for id, why in declined.items() if why == reason])
        for reason, _ in Counter(declined.values()).most_common()
    ]
    return Share(models - len(declined), models, reasons)


def _arguments_of_run(project: Project) -> Json | None:
    """What dbt was started with, if it left its results beside the manifest."""
    invocation = project.manifest.metadata.invocation_id
    location = project.origin.removesuffix(Path(project.origin).name) + "run_results.json"
    with suppress(ReachError, msgspec.DecodeError):
        results = msgspec.json.decode(store.read(location), type=_RunResults)
        if invocation and results.metadata.invocation_id == invocation:
            return results.args
    return None


def _passed_vars(arguments: Json | None) -> Json | None:
    passed = arguments.get("vars") if arguments else None
    if isinstance(passed, str):  # before dbt 1.5
        from dbt_reach.files.user_syntax import parse_as_dbt

        return as_mapping(parse_as_dbt(passed.encode(), "the vars in run_results.json"))
    return passed if isinstance(passed, dict) else None


def _environment(names: Iterable[str]) -> dict[str, str | None]:
    recorded = {name: os.environ.get(name) for name in sorted(names)}
    if secret := next((name for name in recorded if name.upper().startswith(_SECRET_PREFIX)), None):
        raise ReachError(f"--env-var {secret}: that is a secret, and dbt lets no model read one. Leave it out.")
    return recorded


def _from_checkout(project: Project, earlier: Inputs | None) -> Inputs:
    """The project that lies around the manifest is not taken unasked: it may be a pull request's."""
    if project.folder is None:
        return Inputs()
    project_file = read_project_file(project.folder)
    if project_file.name != project.name:
        raise ReachError(
            f"{project.folder} holds the project {project_file.name}, but {project.origin} is {project.name}."
        )
    _require_same_code(project, project.folder)
    inputs, known = declared_in(project_file), earlier or Inputs()
    for path in source_files(project_file):
        data = store.read(project_file.folder / path)
        inputs.files[path] = file_digest(data)
        if path in known.outlines and known.files.get(path) == inputs.files[path]:
            inputs.outlines[path] = known.outlines[path]
        elif has_outline(path):
            with suppress(ReachError):  # dbt may ignore the file; any edit to it will count
                inputs.outlines[path] = outline_digest(path, data)
    return inputs


def _require_same_code(project: Project, folder: Path) -> None:
    """The files are about to be recorded as production's, so any edit that they hold would never be seen again."""
    macros = (project.manifest.macros or {}).items()
    code = [(id, macro.original_file_path, macro.macro_sql) for id, macro in macros]
    # The code of a generic test, or of a snapshot in YAML, is in no file.
    code += [(id, node.original_file_path, node.template) for id, node in project.nodes.items()]
    for id, path, text in code:
        if id.split(".")[1] != project.name or not path or not text or not path.endswith(".sql"):
            continue
        file = folder / posix(path)
        written = store.read(file).decode(errors="replace") if file.is_file() else ""
        if "".join(text.split()) not in "".join(written.split()):
            raise ReachError(
                f"{project.origin} was not made from the files now in {folder}: {posix(path)} was edited or removed. "
                "Give the checkout that production was built from as --project-dir."
            )


def _is_checked(node: Node, mentions: Mentions) -> bool:
    """A test is rendered only to learn which vars it reads."""
    if not node.sql or not node.template:
        return False
    return node.resource_type != "test" or "var" in mentions.of(node).words


def _check(side: Side, id: str) -> _Outcome:
    node = side.project.nodes[id]
    try:
        proof = reproduce(side, node)
    except Declined as reason:
        return _Outcome(str(reason))
    read = set(proof.trace.vars)
    for mode in modes_of(node):
        with suppress(NotRendered):
            read |= set() if mode == proof.mode else render(side, node, mode).trace.vars
    return _Outcome(None, frozenset(read))


def _settled_earlier(side: Side, mentions: Mentions, earlier: Project | None) -> dict[str, _Outcome]:
    """A model that was reproduced from its file and macros alone still is, while those and its SQL stay the same."""
    project = side.project
    if not earlier or not earlier.inputs or earlier.inputs.dispatch != side.inputs.dispatch:
        return {}
    if earlier.manifest.macros != project.manifest.macros:
        return {}
    settled = {}
    for id, node in project.relations.items():
        twin = earlier.nodes.get(id)
        if not twin or not node.sql or id in earlier.inputs.declined or not project.ephemeral.isdisjoint(node.parents):
            continue
        is_same = (twin.template, twin.sql, twin.raw_config) == (node.template, node.sql, node.raw_config)
        words = mentions.of(node).words if is_same else _READS_MORE_THAN_ITS_FILES
        if words.isdisjoint(_READS_MORE_THAN_ITS_FILES):
            settled[id] = _Outcome(None)
    return settled


def _with_only_what_was_read(inputs: Inputs, project: Project, read: set[tuple[str, str]]) -> Inputs:
    """A var that no model was rendered with may be a secret, so its value is not stored."""
    passed, names = inputs.passed or {}, {name for name, _ in read}
    digests = {digest_in_force(inputs, name, package, project.name) for name, package in read if name not in passed}
    kept = {name: value for name, value in passed.items() if name in names and not _is_secret(value)}
    return msgspec.structs.replace(
        inputs,
        values={digest: value for digest, value in inputs.values.items() if digest in digests},
        passed=None if inputs.passed is None else kept,
        withheld=sorted(passed.keys() - kept.keys()),
    )


def _is_secret(value: Any) -> bool:
    secrets = (secret for name, secret in os.environ.items() if name.upper().startswith(_SECRET_PREFIX) and secret)
    return any(secret in str(value) for secret in secrets)
