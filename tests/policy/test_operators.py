import pytest

from dbt_reach.policy.operators import ABSENT, compare, lookup


@pytest.mark.parametrize(
    ("op", "found", "value", "expected"),
    [
        ("exists", None, None, "true"),
        ("exists", ABSENT, None, "false"),
        ("absent", ABSENT, None, "true"),
        ("absent", False, None, "false"),
        ("is_true", "false", None, "true"),
        ("is_true", 0, None, "false"),
        ("is_true", ABSENT, None, "false"),
        ("is_false", None, None, "true"),
        ("is_false", [1], None, "false"),
        ("is_false", ABSENT, None, "false"),
        ("eq", "a", "a", "true"),
        ("eq", "a", "A", "false"),
        ("eq", "1", 1, "false"),
        ("eq", None, None, "true"),
        ("ne", "1", 1, "true"),
        ("ne", 1, 1, "false"),
        ("in", "a", ["a"], "true"),
        ("in", {"a": 1}, ["a"], "false"),
        ("in", "a", "abc", "error"),
        ("not_in", "a", ["b"], "true"),
        ("not_in", "a", ["a"], "false"),
        ("not_in", "a", None, "error"),
        ("matches", 12, r"\d+", "true"),
        ("matches", "gold tier", "gold", "false"),
        ("matches", "1", 1, "error"),
        ("intersects", ["a", "b"], ["b"], "true"),
        ("intersects", [], ["b"], "false"),
        ("intersects", "a", ["a"], "error"),
        ("intersects", [["a"]], ["a"], "error"),
        ("subset_of", ["a"], ["a"], "true"),
        ("subset_of", ["a", "b"], ["a"], "false"),
        ("subset_of", ["a"], [{"a": 1}], "error"),
        ("not_subset_of", ["a", "b"], ["a"], "true"),
        ("not_subset_of", ["a"], ["a"], "false"),
        ("superset_of", ["a"], ["a"], "true"),
        ("superset_of", ["a"], ["a", "b"], "false"),
        ("superset_of", ["a"], "a", "error"),
        ("gt", 2, 1.5, "true"),
        ("gt", 2, 2, "false"),
        ("ge", 2, 2, "true"),
        ("lt", 2, 2, "false"),
        ("le", 2, 2, "true"),
        ("gt", True, 0, "error"),
        ("lt", 1, "2", "error"),
    ],
)
def test_compare(op, found, value, expected):
    assert compare(op, found, value) == expected


@pytest.mark.parametrize("op", ["eq", "ne", "in", "not_in", "matches", "intersects", "subset_of", "gt", "le"])
def test_a_missing_key_is_missing_even_with_a_bad_value(op):
    assert compare(op, ABSENT, None) == "missing"


@pytest.mark.parametrize(("key", "expected"), [("a.b", None), ("a.B", ABSENT), ("a.b.c", ABSENT), ("a", {"b": None})])
def test_lookup(key, expected):
    assert lookup({"a": {"b": None}}, key) == expected
