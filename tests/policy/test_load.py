import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from dbt_reach.core.errors import ReachError
from dbt_reach.policy.default_file import NAMES, default_policy
from dbt_reach.policy.language import json_schema
from dbt_reach.policy.load import load_policy
from tests.policy.shop import ANYTHING, change, fact, meta, reach, rule, write_policy

ROOT = Path(__file__).parents[2]
EXAMPLES = [
    *re.findall(r"```yaml\n(version: 1\n.*?)```", (ROOT / "docs/policy.md").read_text(), re.DOTALL),
    (ROOT / "benchmarks/parrant_policies.yml").read_text(),
]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("- a", "line 1: expected keys and values, but found a list"),
        ("rules: []", "`version` is missing"),
        ('version: "1"', "version: should be 1, but found '1'"),
        ("version: 2", "version: should be 1, but found 2"),
        ("version: 1\nrules:\n- 3", r"line 3, rules\[0\]: expected keys and values"),
        ("version: 1\ndefaults: {on_error: open}", "Use one of: fail_closed, fail_open, skip"),
    ],
)
def test_a_bad_file(tmp_path, text, message):
    (tmp_path / "p.yml").write_text(text)
    with pytest.raises(ReachError, match=message):
        load_policy(tmp_path / "p.yml")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (rule({}), "needs one of these keys"),
        (rule({"nonsense": 1}), "needs one of these keys"),
        (rule(meta("a") | fact("has_gaps")), "one key, not meta and structural"),
        (rule({"reach": {"kind": "model"}}), "`where` is missing"),
        (rule(reach("dashboard")), "Use one of: model, column, exposure"),
        (rule(reach("model", min_count=0)), "greater than or equal to 1"),
        (rule(reach("model", mechanism=["rowset"])), "Use one of: direct_passthrough"),
        (rule(reach("model", effect="break")), "Did you mean `breaks`"),
        (rule(change("kind", "in", ["removed", "remove"])), "Did you mean `removed`"),
        (rule(change("kind", "matches", "drop.*")), "matches no `kind`"),
        (rule(change("breaking", "eq", "true")), "without quotes"),
        (rule(change("model", "eq", "Orders")), "write `orders`"),
        (rule(change("model", "eq", ["orders"])), "op: in"),
        (rule(ANYTHING, {"type": "blok"}), r"action\.type \(rule `r`\): 'blok' is not a valid value"),
        (rule(ANYTHING, {"type": "notify", "mesage": ""}), "Did you mean `message`"),
        (rule(ANYTHING, None), "no action is given"),
    ],
)
def test_a_bad_rule(tmp_path, written, message):
    with pytest.raises(ReachError, match=message):
        load_policy(write_policy(tmp_path, written))


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        ([], "allows everything"),
        ([rule(meta("a", "in", "x"))], "`in` needs a list"),
        ([rule(meta("a", "eq"))], "has no `value`"),
        ([rule(meta("a", "is_true", False))], "ignores its `value`"),
        ([rule(reach("model", meta("a", "gt", "1")))], "`gt` needs a number"),
        ([rule(reach("model", fact("has_gaps")))], "`where` cannot hold"),
        ([rule(change("semantic", "eq", "equivalent"))], "never holds"),
        ([rule(ANYTHING, "add-to-build-set", scope="aggregate")], "adds nothing"),
        ([rule(ANYTHING, {"type": "notify", "message": "{reach.name}"})], "Did you mean `reach.names`"),
    ],
)
def test_a_doubtful_policy(tmp_path, rules, warning):
    path = write_policy(tmp_path, *rules)
    path.write_text(path.read_text().replace("value: null", ""))
    (found,) = load_policy(path).warnings
    assert warning in found


def test_ids_may_be_numbers_and_may_repeat(tmp_path):
    policy = load_policy(write_policy(tmp_path, rule(ANYTHING, id=7), rule(ANYTHING, id="7")))
    assert [rule.id for rule in policy.rules] == ["7", "7"]


def test_the_default_file_is_the_first_that_exists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert default_policy() is None
    for name in reversed(NAMES):
        Path(name).touch()
        assert default_policy() == Path(name)


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs/schemas/policy.json").read_text())
    assert published == json_schema(), "run: dbt-reach policy schema > docs/schemas/policy.json"


@pytest.mark.parametrize("text", EXAMPLES, ids=range(len(EXAMPLES)))
def test_examples_load_and_fit_the_schema(tmp_path, text):
    (tmp_path / "p.yml").write_text(text)
    assert load_policy(tmp_path / "p.yml").rules
    jsonschema.validate(yaml.safe_load(text), json_schema())


@pytest.mark.parametrize("written", [rule(meta("a") | fact("has_gaps")), rule(reach("model", min_cont=2))])
def test_the_schema_refuses_mistakes(written):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"version": 1, "rules": [written]}, json_schema())
