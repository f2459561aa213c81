"""Three-valued logic, in which an unknown keeps its cause."""

from collections.abc import Callable, Iterable
from enum import StrEnum

from dbt_reach.policy.language import Predicate


class Truth(StrEnum):
    TRUE = "true"
    FALSE = "false"
    MISSING = "missing"
    ERROR = "error"


TRUE, FALSE, MISSING, ERROR = Truth.TRUE, Truth.FALSE, Truth.MISSING, Truth.ERROR
UNKNOWNS = (ERROR, MISSING)


def known(value: object) -> Truth:
    return TRUE if value else FALSE


def any_of(truths: Iterable[Truth]) -> Truth:
    return _settle(truths, TRUE, FALSE)


def all_of(truths: Iterable[Truth]) -> Truth:
    return _settle(truths, FALSE, TRUE)


def _settle(truths: Iterable[Truth], decisive: Truth, neutral: Truth) -> Truth:
    result = neutral
    for truth in truths:
        if truth is decisive:
            return truth
        if truth is not neutral and result is not ERROR:
            result = truth
    return result


def holds(predicate: Predicate, leaf: Callable[[Predicate], Truth]) -> Truth:
    """Applies the combinators to what `leaf` says of each test."""
    if predicate.all_ is not None:
        return all_of(holds(part, leaf) for part in predicate.all_)
    if predicate.any_ is not None:
        return any_of(holds(part, leaf) for part in predicate.any_)
    if predicate.not_ is not None:
        inner = holds(predicate.not_, leaf)
        return inner if inner in UNKNOWNS else known(inner is FALSE)
    return leaf(predicate)
