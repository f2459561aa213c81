"""Makes `dbt-reach.yml` the defaults of a command's options, so that flags win."""

from pathlib import Path
from typing import Any

import click

from dbt_reach.core.errors import ReachError
from dbt_reach.policy.trusted import TrustedFiles

NAMES = ("dbt-reach.yml", "dbt-reach.yaml")
TRUSTED_FILES = "dbt_reach.trusted_files"
"""The key in click's `meta` of the command's `TrustedFiles`."""
SETTINGS_FOLDER = "dbt_reach.settings_folder"


def defaults_for(command: click.Command, arguments: list[str], context: click.Context) -> dict[str, Any]:
    """A `default_map` for the command, which is about to be given these arguments."""
    flags = command.make_parser(click.Context(command, resilient_parsing=True)).parse_args(list(arguments))[0]
    flags = {name: value for name, value in flags.items() if isinstance(value, str)}
    start = Path(flags.get("project_dir", "."))
    trusted = TrustedFiles(flags.get("trusted_ref") or flags.get("scope_git"), _checkout(start, flags.get("manifest")))
    context.meta[TRUSTED_FILES] = trusted
    location = trusted.first(_candidates(start), may_be_new=False)
    if location is None or command.name in ("init", "demo"):
        return {}
    from dbt_reach.files.settings import load_settings  # imports pydantic, which is slow

    context.meta[SETTINGS_FOLDER] = Path(location).parent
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


def _checkout(start: Path, manifest: str | None) -> Path | None:
    """Where git is asked: in the dbt project, which need not hold the working directory."""
    above_manifest = Path(manifest).resolve().parents if manifest else ()
    return next((folder for folder in (start, *above_manifest) if (folder / "dbt_project.yml").is_file()), None)


def _candidates(start: Path) -> list[Path]:
    """In `start` and then the working directory, each with the folders above it up to the repository's root."""
    folders = []
    for folder in dict.fromkeys([start, Path()]):
        above = [folder.resolve(), *folder.resolve().parents]
        levels = next((level for level, parent in enumerate(above) if (parent / ".git").exists()), 0)
        folders += [folder.joinpath(*[".."] * level) for level in range(levels + 1)]
    return [folder / name for folder in folders for name in NAMES]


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
