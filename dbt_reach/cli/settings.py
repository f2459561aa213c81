"""Makes `dbt-reach.yml` the defaults of a command's options, so that flags win."""

import os
from pathlib import Path
from typing import Any

import click

from dbt_reach.core.errors import ReachError
from dbt_reach.policy.trusted import TrustedFiles

NAMES = ("dbt-reach.yml", "dbt-reach.yaml")
TRUSTED_FILES = "dbt_reach.trusted_files"
"""The key in click's `meta` of the command's `TrustedFiles`."""
FOLDERS = "dbt_reach.folders"
"""The key of the folders in which the settings were looked for, the nearest first."""


def defaults_for(command: click.Command, arguments: list[str], context: click.Context) -> dict[str, Any]:
    """A `default_map` for the command, which is about to be given these arguments."""
    flags = command.make_parser(click.Context(command, resilient_parsing=True)).parse_args(list(arguments))[0]
    flags = {name: value for name, value in flags.items() if isinstance(value, str)}
    project = _project(flags, looks_below=command.name in ("check", "measure") or Path(".git").exists())
    trusted = TrustedFiles(flags.get("trusted_ref") or flags.get("scope_git"), project)
    folders = up_to_the_root(project or Path()) + up_to_the_root(Path())
    context.meta[TRUSTED_FILES], context.meta[FOLDERS] = trusted, folders
    location = trusted.first((folder / name for folder in dict.fromkeys(folders) for name in NAMES), may_be_new=False)
    if location is None or command.name in ("init", "demo"):
        return {}
    from dbt_reach.files.settings import load_settings  # imports pydantic, which is slow

    settings = load_settings(location)
    if command.name == "dbt-extract" and "base_snapshot" in settings:
        settings["output"] = settings.pop("base_snapshot")
    if command.name == "metabase-extract" and len(settings.get("metabase", ())) == 1:
        settings["output"] = settings["metabase"][0]
    # Where there is no --base-manifest, --manifest names production.
    takes_head = any(parameter.name == "base_manifest" for parameter in command.params)
    if flags.get("base_manifest" if takes_head else "manifest"):
        settings.pop("base_snapshot", None)
    return _by_parameter(command, settings, str(Path(location)))


def _project(flags: dict[str, str], looks_below: bool) -> Path | None:
    """The dbt project that the command is about, which need not hold the working directory."""
    if "project_dir" in flags:
        return Path(flags["project_dir"]) if Path(flags["project_dir"]).is_dir() else None
    around_manifest = Path(flags["manifest"]).resolve().parents if "manifest" in flags else ()
    for folder in (*around_manifest, Path.cwd(), *Path.cwd().parents):
        if (folder / "dbt_project.yml").is_file():
            return folder
    if not looks_below:
        return None
    from dbt_reach.edits.tree.discover import find_project

    try:
        return find_project(Path.cwd())
    except ReachError:
        return None


def up_to_the_root(folder: Path) -> list[Path]:
    """The folder, and those above it as far as the repository's root. They are relative, as messages name them."""
    above = [folder.resolve(), *folder.resolve().parents]
    levels = next((level for level, parent in enumerate(above) if (parent / ".git").exists()), 0)
    return [Path(os.path.relpath(parent)) for parent in above[: levels + 1]]


def _by_parameter(command: click.Command, settings: dict[str, Any], file: str) -> dict[str, Any]:
    if isinstance(command, click.Group):
        return {name: _by_parameter(inner, _for_policy(settings), file) for name, inner in command.commands.items()}
    defaults = {}
    for parameter in command.params:
        keys = [flag.removeprefix("--").replace("-", "_") for flag in parameter.opts]
        key = next((key for key in keys if key in settings), None)
        if key is None or parameter.name is None:
            continue
        value = settings[key]
        if isinstance(parameter.type, click.Choice) and value not in parameter.type.choices:
            valid = ", ".join(map(str, parameter.type.choices))
            raise ReachError(f"{file}, {key}: {value!r} is not a valid value. Use one of: {valid}.")
        defaults[parameter.name] = value
    return defaults


def _for_policy(settings: dict[str, Any]) -> dict[str, Any]:
    """The `policy` commands replay stored reports, and have a `--fail-on` of their own."""
    return {key: value for key, value in settings.items() if key == "policy"}
