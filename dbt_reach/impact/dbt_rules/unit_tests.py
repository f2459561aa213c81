"""A model's unit tests. `dbt build` runs them first, and skips the model and all below it if one fails."""

from collections.abc import Iterator
from typing import NamedTuple

from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Input, Relation
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project, function_parents
from dbt_reach.dbt.templates import words_of
from dbt_reach.dbt.unit_tests import UnitTest
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, lacks


class _Problem(NamedTuple):
    message: str
    """Follows the test's name."""
    fix: str
    column: str = ""
    inputs: frozenset[Input] = frozenset()


def fixtures(rebuild: Rebuild, ruling: Ruling) -> None:
    edits, old = rebuild.edits, rebuild.old
    if not edits.head.manifest.unit_tests:
        return
    old_tests = edits.unit_tests[0].get(old.unique_id, {}) if old else {}
    for id, test in edits.unit_tests[1].get(rebuild.new.unique_id, {}).items():
        # A dbt snapshot of release 0.1 has no unit tests. Each is then taken to be production's.
        was = test if edits.base.manifest.unit_tests is None else old_tests.get(id)
        known = set(_problems(rebuild, was, on_head=False)) if was and old else set()
        problems = [problem for problem in _problems(rebuild, test, on_head=True) if problem not in known]
        problems += _unmocked_columns(rebuild, test, was)
        for problem in problems:
            ruling.fail(f"its unit test {test.name} {problem.message}", problem.fix, problem.column, problem.inputs)
        if not problems and test.same_as(was) and _gives_other_values(rebuild, test):
            ruling.warnings.append(
                f"The unit test {test.name} expects what {rebuild.new.label} gave before this edit, and was not run."
            )


def _problems(rebuild: Rebuild, test: UnitTest, on_head: bool) -> Iterator[_Problem]:
    edits = rebuild.edits
    project = edits.head if on_head else edits.base
    model, own = (rebuild.new, rebuild.after) if on_head or not rebuild.old else (rebuild.old, rebuild.before)
    for column in test.expect.columns:
        if lacks(own, column):
            yield _Problem(
                f"expects column {column}, which it lacks",
                f"Rename or drop {column} in the unit test's `expect`.",
                column,
            )
    for fixture in test.given:
        if fixture.input.strip() == "this":
            yield from _missing(fixture.columns, own, model.label, None)
    for parent in _mocked_parents(project, model):
        given = [fixture for fixture in test.given if fixture.stands_for(parent)]
        if not given:
            yield _Problem(f"gives no rows for {parent.label}", f"Add {parent.label} to the test's `given`.")
        id = edits.key(parent.unique_id)
        for fixture in given:
            yield from _missing(fixture.columns, rebuild.parent(id, on_head), parent.label, id)


def _mocked_parents(project: Project, model: Node) -> list[Node]:
    """Those that it names itself: a test does not stand in for what a function reads."""
    of_functions = function_parents(project.manifest, model)
    parents = [project.relations[id] for id in model.parents if id in project.relations]
    return [node for node in parents if node.unique_id not in of_functions or node.name in model.template]


def _missing(columns: list[str], relation: Relation | None, label: str, id: str | None) -> Iterator[_Problem]:
    for column in columns:
        if lacks(relation, column):
            inputs = frozenset([(id, column)] if id else [])
            yield _Problem(
                f"gives {label} a column {column}, which that lacks",
                f"Rename or drop {column} in the unit test's `given`.",
                column,
                inputs,
            )


def _unmocked_columns(rebuild: Rebuild, test: UnitTest, was: UnitTest | None) -> Iterator[_Problem]:
    """A fixture in SQL has only the columns that it lists, where one in rows has all of its table's."""
    if rebuild.reads is None or rebuild.edit is None:
        return
    named = words_of(rebuild.sql)
    if test.same_as(was):
        named -= words_of(rebuild.edit.old_sql or "")
    for parent in _mocked_parents(rebuild.edits.head, rebuild.new):
        id = rebuild.edits.key(parent.unique_id)
        read = {column.lower() for owner, column in rebuild.reads.inputs() if owner == id} - {ROWS, EVERY_COLUMN}
        for fixture in test.given:
            if fixture.sql and "*" not in fixture.sql and fixture.stands_for(parent):
                for column in sorted((read & named) - words_of(fixture.sql)):
                    message = f"gives {parent.label} no column {column}, which the model reads"
                    yield _Problem(message, "Add it to the fixture's SQL.", column)


def _gives_other_values(rebuild: Rebuild, test: UnitTest) -> bool:
    """By its own edit: a parent's edit does not reach a test, which stands in for the parents."""
    edit, before, after = rebuild.edit, rebuild.before, rebuild.after
    if edit is None or before is None or edit.old_sql == edit.new_sql:
        return False
    tested = [
        name for name in test.expect.columns or before.columns if name in before.columns and name in after.columns
    ]
    return before.rows != after.rows or any(
        before.columns[n].fingerprint != after.columns[n].fingerprint for n in tested
    )
