"""Edits that fool simpler comparisons. DuckDB decides what each does, and the report must say exactly that."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.soundness.examiner import GRADES, UNSOUND, Examiner, shown
from tests.soundness.pull_requests import PullRequest, reference
from tests.soundness.warehouse import SOURCES, Side, Warehouse

TRAPS = yaml.safe_load((Path(__file__).parent / "traps.yml").read_text())
EDIT = re.compile(r"«(.*?)→(.*?)»")


def jinja(match):
    return f"{{{{ source('raw', '{match[1]}') }}}}" if match[1] in SOURCES else reference(match[1])


def side(models, which):
    text = EDIT.sub(lambda match: match[which], json.dumps(models, ensure_ascii=False))
    return Side(json.loads(re.sub(r"@(\w+)", jinja, text)))


def case(name):
    return pytest.param(name, marks=pytest.mark.xfail(TRAPS[name].get("open", False), reason="open", strict=True))


@pytest.mark.parametrize("name", [case(name) for name in TRAPS])
def test_the_report_says_what_running_shows(name, tmp_path):
    trap = TRAPS[name]
    models = {key: model for key, model in trap.items() if key not in ("effect", "cautious", "open")}
    pull = PullRequest(side(models, 1), side(models, 2), [name])
    warehouse = Warehouse()
    warehouse.load(seed=0)
    grades = Examiner(warehouse, tmp_path).grades(pull)
    wrong = UNSOUND if trap.get("cautious") else UNSOUND | set(GRADES.values())
    assert not [grade for grade in grades if grade.grade in wrong], shown(pull)
    # The trap must spring on this data, or the case would pass for nothing.
    assert {grade.truth for grade in grades if grade.name == "card"} == {trap["effect"]}
