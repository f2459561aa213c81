"""One thing to measure: a model, a test or a card, with its query on each side."""

from dataclasses import dataclass
from enum import Enum, auto

from dbt_reach.measure.inlining import Linked
from dbt_reach.result.measured import Measured, Outcome


class Role(Enum):
    MODEL = auto()
    TEST = auto()
    CARD = auto()


@dataclass(eq=False)
class Subject:
    role: Role
    base: Linked
    head: Linked
    doubt: str | None = None
    """Why equal results would prove nothing."""
    full_refresh: bool = False
    base_again: Linked | None = None
    """Set when some SQL behind it may give other values each time that it runs."""


@dataclass
class Finding:
    measured: Measured
    is_identical: bool = False
    """No reader could tell the sides apart: not by a type, the order of columns, or the last digit of a float."""
    breaks: bool = False
    """The warehouse refuses the head's query, and accepts production's."""


def not_measured(reason: object) -> Finding:
    return Finding(Measured(outcome=Outcome.NOT_MEASURED, reason=str(reason)))


def refusal(phrase: object) -> Finding:
    return Finding(Measured(outcome=Outcome.FAILS, reason=str(phrase)), breaks=True)
