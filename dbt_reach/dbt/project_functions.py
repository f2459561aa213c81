"""The warehouse functions that a project defines: as resources from dbt 1.11, or in the hooks of a run."""

import re
from typing import NamedTuple

from dbt_reach.dbt.artifacts import Json, as_list, as_mapping
from dbt_reach.dbt.hooks import hooks_of
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import closure

_CREATE = re.compile(r"\bcreate\s+(?:\w+\s+){0,3}?(?:function|macro)\s+(?:[^(\n]*[.\s])?(\w+)\W?\s*\(", re.IGNORECASE)
"""`create or replace function {{ target.schema }}.tax(`, with the function's last name."""
_SETTINGS = ("type", "volatility", "runtime_version", "entry_point", "packages", "schema", "database")


class Function(NamedTuple):
    body: str
    """Its code and that of its macros, without layout."""
    signature: tuple[str, ...] = ()
    """The types of its arguments, then of its result. Empty for one that a hook makes."""
    required: int = 0
    """How many of its arguments have no default."""
    settings: str = ""
    parents: tuple[str, ...] = ()
    """The ids of the relations that it reads."""
    compiled: str | None = None
    id: str | None = None


def defined_functions(project: Project) -> dict[str, Function]:
    """By last name, in lower case."""
    found = {}
    for operation in project.operations.values():
        for hook in hooks_of(project, operation):
            for text in (hook.sql, *hook.macros.values()):
                _, *names_and_bodies = _CREATE.split(text)
                for name, body in zip(names_and_bodies[::2], names_and_bodies[1::2], strict=True):
                    found[name.lower()] = Function(_without_layout(body))
    for id, resource in (project.manifest.functions or {}).items():
        found[str(resource.get("alias") or resource.get("name")).lower()] = _function(project, id, resource)
    return found


def _function(project: Project, id: str, resource: Json) -> Function:
    depends_on, config = as_mapping(resource.get("depends_on")), as_mapping(resource.get("config"))
    arguments = [as_mapping(argument) for argument in as_list(resource.get("arguments"))]
    macros = closure(project, as_list(depends_on.get("macros")))
    names_and_defaults = [(argument.get("name"), argument.get("default_value")) for argument in arguments]
    compiled = resource.get("compiled_code")
    return Function(
        body=_without_layout(" ".join([str(resource.get("raw_code") or ""), *macros.values()])),
        signature=tuple(
            str(part.get("data_type")).lower() for part in (*arguments, as_mapping(resource.get("returns")))
        ),
        required=sum(default is None for _, default in names_and_defaults),
        settings=str([names_and_defaults, *(config.get(key) or None for key in _SETTINGS)]),
        parents=tuple(parent for parent in as_list(depends_on.get("nodes")) if not parent.startswith("function.")),
        compiled=_without_layout(compiled) if isinstance(compiled, str) else None,
        id=id,
    )


def _without_layout(code: str) -> str:
    return " ".join(code.split())


def call_pattern(name: str) -> re.Pattern[str]:
    """Matches up to the opening bracket of a call."""
    return re.compile(rf"""\b{re.escape(name)}["`\]]?\s*\(""", re.IGNORECASE)
