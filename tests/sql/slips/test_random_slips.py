"""Ordinary slips in valid SQL. A real warehouse says which of them it refuses, and the verdict must agree.

SLIP_SEEDS=100:110 runs those seeds, SLIP_QUERIES names one file of queries here, and `pytest -s` prints the counts.
"""

import os
import random
from collections import Counter
from pathlib import Path

import pytest

from dbt_reach.core.graph import Effect
from tests.impact.pull_request import review
from tests.sql.slips.edits import slipped
from tests.sql.slips.judges import SOURCES, TABLE, judge_of

SEEDS = range(*map(int, os.environ.get("SLIP_SEEDS", "0:3").split(":")))
EDITS_PER_SEED = 100
QUERY_FILES = sorted(Path(__file__).parent.glob(os.environ.get("SLIP_QUERIES", "*queries.sql")))
QUERIES = [query for path in QUERY_FILES for query in path.read_text(encoding="utf-8").strip().split("\n\n")]
# The card needs no column, so only the model's own SQL can shut the gate.
CARDS = {"all of it": "select * from analytics.subject"}


def report_on(base, head, adapter, folder):
    base, head = ({"subject": TABLE.sub(r"{{ source('raw', '\1') }}", sql)} for sql in (base, head))
    return review(folder, base, head, CARDS, anchor=False, sources=SOURCES, adapter=adapter)


@pytest.mark.slow
@pytest.mark.parametrize("adapter", ["postgres", "duckdb"])
def test_a_slip_that_the_warehouse_refuses_shuts_the_gate(adapter, tmp_path):
    verdicts, running, allowed, wrongly_broken = Counter(), 0, [], []
    with judge_of(adapter) as judge:
        assert [query for query in QUERIES if judge.refusal(query)] == []
        for seed in SEEDS:
            dice = random.Random(seed)
            for _ in range(EDITS_PER_SEED):
                query = dice.choice(QUERIES)
                slip, edited = slipped(query, dice)
                refusal, report = judge.refusal(edited), report_on(query, edited, adapter, tmp_path)
                causes = [node.cause.message for node in report.nodes if node.effect is Effect.BREAKS]
                if not refusal:
                    running += 1
                    wrongly_broken += [f"{slip}: {cause}\n{edited}" for cause in causes]
                    continue
                verdicts[report.verdict.value] += 1
                if report.verdict == "allow":
                    allowed.append(f"{slip}: {refusal}\n{edited}")

    print(f"\n{adapter}: refused {dict(verdicts)}; {running} ran, of which {len(wrongly_broken)} were called broken")
    assert not wrongly_broken, "\n\n".join(wrongly_broken)
    assert not allowed, "\n\n".join(allowed)
    assert verdicts["block"] >= 0.95 * verdicts.total()
