"""Compares a value that a rule found with the one that it names."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from dbt_reach.policy.truth import ERROR, MISSING, Truth, known

ABSENT: Any = object()
"""What a key that is not there holds. Null is a value."""

_PATTERN_SECONDS = 1

_Test = Callable[[Any, Any], object]
_PRESENCE: dict[str, Callable[[Any], object]] = {
    "exists": lambda found: found is not ABSENT,
    "absent": lambda found: found is ABSENT,
    "is_true": lambda found: found is not ABSENT and found,
    "is_false": lambda found: not found,
}
_VALUES: dict[str, _Test] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "in": lambda found, value: found in value,
    "not_in": lambda found, value: found not in value,
    "matches": lambda found, value: _matches(value, str(found)),
}
_ORDER: dict[str, _Test] = {"gt": operator.gt, "ge": operator.ge, "lt": operator.lt, "le": operator.le}
SETS: dict[str, _Test] = {
    "intersects": operator.and_,
    "subset_of": operator.le,
    "not_subset_of": operator.sub,
    "superset_of": operator.ge,
}


class SlowPattern(Exception):
    """Its argument is the pattern."""


def _matches(pattern: str, text: str) -> bool:
    import regex  # unlike `re`, it can be stopped

    try:
        return regex.fullmatch(pattern, text, timeout=_PATTERN_SECONDS) is not None
    except TimeoutError:
        raise SlowPattern(pattern) from None


def lookup(mapping: Mapping[str, Any], key: str) -> Any:
    """The value at a dotted path, or `ABSENT`."""
    found: Any = mapping
    for step in key.split("."):
        if not isinstance(found, dict) or step not in found:
            return ABSENT
        found = found[step]
    return found


def compare(op: str, found: Any, value: Any) -> Truth:
    if op in _PRESENCE:
        return known(_PRESENCE[op](found))
    if found is ABSENT:
        return MISSING
    if unusable_value(op, value):
        return ERROR
    if op in SETS:
        return known(SETS[op](set(found), set(value))) if _is_flat_list(found) else ERROR
    if op in _ORDER:
        return known(_ORDER[op](found, value)) if _is_number(found) else ERROR
    return known(_VALUES[op](found, value))


def unusable_value(op: str, value: Any) -> str | None:
    """What the operator needs, if `value` is not that."""
    if op in ("in", "not_in") and not isinstance(value, list):
        return "a list"
    if op == "matches" and not isinstance(value, str):
        return "text"
    if op in SETS and not _is_flat_list(value):
        return "a list of plain values"
    if op in _ORDER and not _is_number(value):
        return "a number"
    return None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, list | dict | set) for item in value)
