"""What an edit adds that the warehouse may not have: unknown functions, and syntax that only some versions take."""

from collections.abc import Iterator

from dbt_reach.core.graph import Fault, FaultKind, UnknownCall
from dbt_reach.impact.bound_pair import BoundPair
from dbt_reach.impact.delta import Delta, Limit, LimitKind
from dbt_reach.impact.step import Step


def misspelt_calls(step: Step, pair: BoundPair) -> list[Fault]:
    """`coalese(a, b)` will fail."""
    faults = []
    for call in _new_calls(step, pair):
        if call.slip_for:
            name = ".".join(call.name)
            faults.append(Fault(FaultKind.MISUSE, name, frozenset(), f"function {name} does not exist", call.slip_for))
    return faults


def with_unknown_calls(step: Step, pair: BoundPair, delta: Delta) -> Delta:
    """`score(a, b)` may be someone's own function, made outside dbt, so it is only not checked."""
    delta = _with_doubtful_slips(step, pair, delta)
    names = [".".join(call.name) for call in _new_calls(step, pair)]
    if not names:
        return delta
    return delta.with_limit(Limit(LimitKind.UNKNOWN_FUNCTION, step.node.label, ", ".join(names)))


def _with_doubtful_slips(step: Step, pair: BoundPair, delta: Delta) -> Delta:
    """One that the node has in production shows that the server takes it."""
    if not step.edit:
        return delta
    label = step.node.label
    for slip in sorted(pair.after.doubtful_slips - (pair.before.doubtful_slips if pair.before else frozenset())):
        message = f"In {label}, {slip}. Some versions of the warehouse refuse that, so the build may fail."
        delta = delta.with_limit(Limit(LimitKind.DBT_RUN, label, message))
    return delta


def _new_calls(step: Step, pair: BoundPair) -> Iterator[UnknownCall]:
    if step.edit:
        calls = pair.after.unknown_calls - (pair.before.unknown_calls if pair.before else frozenset())
        for call in sorted(calls, key=lambda call: call.name):
            if not step.sides.knows_function(call.name[-1]):
                yield call
