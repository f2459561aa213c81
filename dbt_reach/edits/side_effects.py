"""Edits that reach a model from elsewhere: a run's hooks, a function that it calls, or one of its unit tests."""

import re
from collections.abc import Iterator

from dbt_reach.dbt.hooks import hooks_of
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.project_functions import Function, call_pattern, defined_functions
from dbt_reach.dbt.unit_tests import unit_tests
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.finding import Finding


def paired_operations(comparison: Comparison) -> Iterator[tuple[str | None, str | None]]:
    """The ids of the run's hooks that differ. dbt numbers them, so one that only moved in the list is left out."""
    old, new = _operation_texts(comparison.base), _operation_texts(comparison.head)
    dropped = [id for id, text in old.items() if text not in new.values()]
    added = [id for id, text in new.items() if text not in old.values()]
    for id in dict.fromkeys([*dropped, *added]):
        yield (id if id in dropped else None), (id if id in added else None)
    twins = {" ".join(text): id for id, text in old.items()}
    for id, text in new.items():
        if id not in added and comparison.reads_edited_var(" ".join(text)):
            yield twins[" ".join(text)], id


def _operation_texts(project: Project) -> dict[str, list[str]]:
    return {id: hooks_of(project, node)[0].text.split() for id, node in project.operations.items()}


def function_findings(comparison: Comparison) -> Iterator[tuple[str, str, Finding]]:
    """With the id and name of each model that calls an edited function, and of each new or edited resource."""
    base = comparison.base
    old, new = defined_functions(base), defined_functions(comparison.head)
    differing = [name for name in old if name not in new or _differs(comparison, old[name], new[name])]
    for name, function in new.items():
        if function.id and (name not in old or name in differing):
            sentence = "a new or edited function was not run, and cards that call it are not followed."
            yield function.id, name, Finding(unchecked=sentence)
    for name in _with_callers(differing, old):
        call = call_pattern(name)
        for id, node in base.relations.items():
            if (node.sql and call.search(node.sql)) or old[name].id in node.parents:
                yield id, node.label, Finding(f"calls the edited function {name}")


def _with_callers(names: list[str], old: dict[str, Function]) -> list[str]:
    """These functions, and those that call them."""
    edited = list(names)
    for name in edited:  # grows as it goes
        for other, function in old.items():
            if other not in edited and re.search(rf"\b{re.escape(name)}\b", function.body, re.IGNORECASE):
                edited.append(other)
    return edited


def _differs(comparison: Comparison, old: Function, new: Function) -> bool:
    if old._replace(compiled=None, id=None) != new._replace(compiled=None, id=None):
        return True
    if comparison.pairs.edited_vars is not None:
        return comparison.reads_edited_var(new.body)
    # Else only the compiled code shows a var. It shows the target's schemas too, which are no edit.
    reads_var = re.search(r"\bvar\s*\(", new.body)
    return bool(
        reads_var and old.compiled and new.compiled and _less_schemas(old.compiled) != _less_schemas(new.compiled)
    )


def _less_schemas(sql: str) -> str:
    return re.sub(r"""(?:["`]?[A-Za-z_]\w*["`]?\.)+""", "", sql)


def with_edited_unit_tests(base: Project, head: Project) -> list[str]:
    """The ids of the head's models that have a new or edited unit test."""
    if base.manifest.unit_tests == head.manifest.unit_tests:
        return []
    if base.manifest.unit_tests is None:  # a dbt snapshot of release 0.1 has none, whatever production has
        return []
    old = unit_tests(base)
    return [
        model
        for model, tests in unit_tests(head).items()
        if model in head.nodes and not all(test.same_as(old.get(model, {}).get(id)) for id, test in tests.items())
    ]
