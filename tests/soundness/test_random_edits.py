"""Random pull requests, run on DuckDB: no different result is called unaffected, no running query broken.

SOUNDNESS_SEEDS=0:2000 runs those seeds, and `pytest -s` prints how often each grade was given.
"""

import os
from collections import Counter

import msgspec
import pytest

from dbt_reach import api
from dbt_reach.core.graph import Effect
from tests.soundness.examiner import UNSOUND, Examiner, shown
from tests.soundness.pull_requests import RandomProject
from tests.soundness.warehouse import Warehouse

SEEDS = range(*map(int, os.environ.get("SOUNDNESS_SEEDS", "0:8").split(":")))
PULL_REQUESTS_PER_SEED = 8
REFACTORS = {"restyle", "inline_parent", "extract_model"}


@pytest.fixture(scope="module")
def tally():
    counts = Counter()
    yield counts
    print("\n", dict(counts))


def findings(examiner, seed, tally):
    """Yields the first unsound answer of each pull request."""
    project = RandomProject(seed, examiner.warehouse)
    pulls = [project.pull_request() for _ in range(PULL_REQUESTS_PER_SEED)]
    before = examiner.warehouse.build(project.base)
    for pull in pulls:
        try:
            grades = examiner.grades(pull, before)
        except Exception as error:
            error.add_note(f"seed {seed}\n{shown(pull)}")
            raise
        unsound = [grade for grade in grades if grade.grade in UNSOUND]
        if unsound and unsound[0].grade == "miss" and examiner.depends_on_row_order(pull, unsound[0].name, seed):
            tally["pull requests left out for ties"] += 1
            continue
        tally.update(["pull requests", *(grade.grade for grade in grades)])
        if all(grade.truth == "same" for grade in grades) and set(pull.edits) <= REFACTORS:
            tally.update({"refactors": 1, "refactors flagged": int(any(grade.grade != "same" for grade in grades))})
        if unsound:
            yield pull, unsound[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_answer_is_unsound(seed, tmp_path, tally):
    examiner = Examiner(Warehouse(), tmp_path)
    for pull, found in findings(examiner, seed, tally):
        pytest.fail(f"seed {seed}: {found}\n{shown(examiner.shrunk(pull, found))}", pytrace=False)


def blind_to_cards(report):
    return msgspec.structs.replace(report, cards=[])


def blind_to_unedited_models(report):
    edited = {change.unique_id for change in report.changes if not change.follows}
    return msgspec.structs.replace(report, nodes=[node for node in report.nodes if node.unique_id in edited])


def alarmist(report):
    return msgspec.structs.replace(
        report, nodes=[msgspec.structs.replace(n, effect=Effect.BREAKS) for n in report.nodes]
    )


@pytest.mark.parametrize(
    ("spoil", "grade"), [(blind_to_cards, "miss"), (blind_to_unedited_models, "miss"), (alarmist, "false breaks")]
)
def test_a_spoiled_report_is_caught(spoil, grade, tmp_path):
    examiner = Examiner(Warehouse(), tmp_path, lambda *sides, **options: spoil(api.impact(*sides, **options)))
    assert any(found.grade == grade for seed in range(4) for _, found in findings(examiner, seed, Counter()))
