"""Edits each documented config key at random, with real dbt as the judge.

A long run: `CONFIG_SEEDS=1000:1300 pytest -s tests/edits/test_config_keys.py`. Seeds take the keys in turn.
"""

import os
from collections import Counter

import pytest

from tests.edits.config_edits import KEYS, Editor
from tests.edits.deployment import Production
from tests.edits.small_shop import files, resources

SEEDS = range(*map(int, os.environ.get("CONFIG_SEEDS", "12:60:4").split(":")))

pytestmark = pytest.mark.slow


def grade(outcome):
    report = outcome.report
    breaks = any(node.effect == "breaks" for node in report.nodes)
    if outcome.errors:
        return "refused, " + ("blocked" if report.failed else report.verdict)
    listed = {node.name for node in report.nodes} | {change.model for change in report.changes}
    if outcome.differing - listed:
        return "runs, with a change that was missed"
    return "runs, called broken" if breaks else "runs"


def test_what_dbt_refuses_is_blocked_and_what_runs_is_not(warehouse, tmp_path):
    production = Production(tmp_path, warehouse, files(resources(warehouse.name)))
    grades, mistakes = Counter(), []
    for seed in SEEDS:
        nodes = resources(warehouse.name)
        edit = Editor(seed).edit(nodes, list(KEYS)[seed % len(KEYS)])
        outcome = production.deploy(files(nodes))
        result = grade(outcome) if outcome else "does not compile"
        grades[result] += 1
        if result not in ("runs", "refused, blocked", "does not compile"):
            causes = [node.cause.message for node in outcome.report.nodes if node.effect == "breaks"]
            mistakes.append(f"seed {seed} {result}: {edit}\n    {outcome.errors[:1] or causes or outcome.differing}")
            print(mistakes[-1][:700], flush=True)
    print(warehouse.name, dict(sorted(grades.items())))

    assert grades["runs"] and grades["refused, blocked"]
    assert [mistake for mistake in mistakes if " refused, warn:" not in mistake] == []
    # Whether a role exists, or the data suits an index, cannot be told offline. A small sample may hold one such edit.
    assert grades["refused, warn"] <= max(1, 0.05 * (grades["refused, warn"] + grades["refused, blocked"]))
