"""Random pull requests, built on DuckDB and measured: "same" is never wrong, and neither is "differs" or "fails".

MEASURE_SEEDS=0:500 runs those seeds, and `pytest -s` prints how often each outcome met each truth.
"""

import os
from collections import Counter

import pytest

from dbt_reach import api
from dbt_reach.measure import comparison_sql
from dbt_reach.measure import run as entry
from dbt_reach.measure.options import MeasureOptions
from tests.measure.direct import connect_directly
from tests.soundness.examiner import NOW, Examiner, bi_snapshot, load, shown, truth_of
from tests.soundness.pull_requests import RandomProject
from tests.soundness.warehouse import Warehouse, compiled

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("MEASURE_SEEDS", "0:6").split(":")))
PULL_REQUESTS_PER_SEED = 8
RIGHT = {"same": {"same"}, "empty": {"same"}, "differs": {"changes"}, "fails": {"breaks"}}


@pytest.fixture(scope="module")
def tally():
    counts = Counter()
    yield counts
    print("\n", dict(sorted(counts.items())))


def measured(warehouse, pull, before, folder):
    (folder / "dbt_project.yml").touch()
    production = api.Production(load(folder / "base", pull.base, results=before), metabase=bi_snapshot(pull.base))
    with pytest.MonkeyPatch.context() as patch:
        connect_directly(patch, warehouse.db)
        patch.setattr(entry.CardCompiler, "sql_of", lambda _, card: compiled(pull.base.sql(card.id)))
        report = production.measure(
            load(folder / "head", pull.head, "pr_7"), MeasureOptions(project_dir=folder), now=NOW
        )
    return {item.name: item.measured for item in (*report.nodes, *report.cards) if item.measured}


def wrong_answers(seed, folder, tally):
    warehouse = Warehouse()
    project = RandomProject(seed, warehouse)
    for pull in [project.pull_request() for _ in range(PULL_REQUESTS_PER_SEED)]:
        after = warehouse.build(pull.head)
        before = warehouse.build(pull.base)  # last, so that production is what stands in the warehouse
        truth, said = truth_of(before, after), measured(warehouse, pull, before, folder)
        tally["pull requests"] += 1
        for name in said.keys() & truth.keys():
            outcome, (effect, evidence) = said[name].outcome, truth[name]
            # The real build ran an incremental model twice, so only "same" can be held against it.
            is_wrong = effect not in RIGHT.get(outcome, {effect}) and not (
                outcome == "differs" and said[name].full_refresh
            )
            if is_wrong and Examiner(warehouse, folder).depends_on_row_order(pull, name, seed):
                tally["left out for ties"] += 1
            elif is_wrong:
                yield f"seed {seed}: {name} is {effect} ({evidence}), and was measured as {said[name]}\n{shown(pull)}"
            else:
                tally[f"{outcome}, truly {effect}"] += 1


@pytest.mark.parametrize("seed", SEEDS)
def test_no_measurement_is_wrong(seed, tmp_path, tally):
    for message in wrong_answers(seed, tmp_path, tally):
        pytest.fail(message, pytrace=False)


def test_a_comparison_of_row_counts_alone_is_caught(tmp_path, monkeypatch):
    read = comparison_sql.Comparison.read

    def by_counts(self, figures):
        return read(self, figures | {"gone": 0, "new": abs((figures["after"] or 0) - (figures["before"] or 0))})

    monkeypatch.setattr(comparison_sql.Comparison, "read", by_counts)
    assert any("SAME" in message for seed in range(6) for message in wrong_answers(seed, tmp_path, Counter()))
