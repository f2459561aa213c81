"""The value that `var()` gives, and which vars two states of a project declare differently."""

import hashlib
from collections.abc import Mapping
from typing import Any

from dbt_reach.dbt.inputs import Inputs
from dbt_reach.jinja.outcomes import Declined

ABSENT = object()


def digests_of(declared: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    """From the `vars:` of a dbt_project.yml: each name's digest, and each digest's value.

    A mapping may be one var or a package's scope, and dbt lets it be both.
    """
    flat = dict(declared)
    for scope, scoped in declared.items():
        if isinstance(scoped, dict):
            flat |= {f"{scope}.{name}": value for name, value in scoped.items()}
    digests = {name: hashlib.sha256(repr(value).encode()).hexdigest()[:16] for name, value in flat.items()}
    return digests, {digests[name]: value for name, value in flat.items()}


def digest_in_force(inputs: Inputs, name: str, package: str, root: str) -> str | None:
    """The root project's word counts over the package's own, and a scoped var over a global one."""
    for project in (root, package):
        declared = inputs.declared.get(project, {})
        if digest := declared.get(f"{package}.{name}") or declared.get(name):
            return digest
    return None


def value_in_force(inputs: Inputs, name: str, package: str, root: str) -> Any:
    """`ABSENT` when nothing sets it."""
    if inputs.passed and name in inputs.passed:
        return inputs.passed[name]
    if name in inputs.withheld:
        raise Declined(f"it reads var {name}, which production passes with --vars and the dbt snapshot does not hold")
    if root not in inputs.declared:
        raise Declined("it reads a var, and dbt_project.yml is not at hand (--project-dir)")
    digest = digest_in_force(inputs, name, package, root)
    if digest is None and package not in inputs.declared:
        raise Declined(f"it reads a var, and the package {package} is not installed (dbt deps)")
    if digest is None:
        return ABSENT
    if digest not in inputs.values:
        raise Declined(f"it reads var {name}, whose value in production the dbt snapshot does not hold")
    return inputs.values[digest]


def edited_vars(before: Inputs, after: Inputs) -> set[str]:
    """What production passes with --vars is left out: no edit to its declaration has any effect."""
    edited = set()
    for project in before.declared.keys() | after.declared.keys():
        old, new = before.declared.get(project, {}), after.declared.get(project, {})
        edited |= {key.rpartition(".")[2] for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    return edited.difference(before.passed or (), before.withheld)
