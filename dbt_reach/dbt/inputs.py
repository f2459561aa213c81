"""What dbt read besides its artifacts: the target, vars and the project's files. Rendering needs them."""

from typing import Any

import msgspec


class Inputs(msgspec.Struct, omit_defaults=True):
    """Vars may be secrets, so a dbt snapshot holds the value of a var only if a model was rendered with it."""

    target_name: str | None = None
    declared: dict[str, dict[str, str]] = {}
    """For each dbt_project.yml that was read, by its project's name: a digest of each var's value.

    A var that is scoped to one package is listed as `package.name`.
    """
    values: dict[str, Any] = {}
    """The values of declared vars, by digest."""
    passed: dict[str, Any] | None = None
    """What production passes with `--vars`. None when that is not known."""
    withheld: list[str] = []
    """The names of the other vars that it passes."""
    env: dict[str, str | None] = {}
    """The environment variables that were listed for recording. None for one that is not set."""
    dispatch: dict[str, list[str]] = {}
    files: dict[str, str] = {}
    """A digest of each file of the project, by its path."""
    outlines: dict[str, str] = {}
    """For each YAML file, a digest of what it says apart from descriptions and vars."""
    declined: dict[str, str] = {}
    """The models whose compiled SQL was not reproduced, each with the reason."""
