"""What `follow` needs of anything that reads relations: a model, a test, a card, a metric or an exposure."""

from abc import ABC, abstractmethod

from dbt_reach.core.graph import ROWS, Bound, Fault, Reads, Relation, Unanalysable
from dbt_reach.impact.bound_pair import BoundPair, new_faults
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.difference import Difference, names_of
from dbt_reach.impact.trace import Trace
from dbt_reach.impact.upstream import Upstream

_NO_RESULT = Relation.opaque("", {})


class Reader(ABC):
    """The methods are in the order in which `follow` calls them."""

    upstream: Upstream
    is_edited: bool = False

    def without_binding(self) -> Delta | None:
        """Its delta, if what it is known to read can tell. That spares most readers any parsing."""
        return None

    @abstractmethod
    def bind_both(self) -> BoundPair:
        """Raises `Unanalysable`."""

    @abstractmethod
    def compare(self, pair: BoundPair) -> Difference: ...

    @abstractmethod
    def explain(self, pair: BoundPair, difference: Difference) -> Delta: ...

    def faults(self, pair: BoundPair, difference: Difference) -> list[Fault]:
        """Why it will not run on the head, though it did on the base."""
        return new_faults(pair.before, pair.after, self.upstream)

    def own_edit(self, delta: Delta) -> Trace | None:
        """What to blame for a fault that no parent explains. None if the pull request cannot edit it."""
        return None

    def with_doubts(self, pair: BoundPair, delta: Delta) -> Delta:
        """For one that will run: adds what may differ without any fingerprint showing it."""
        return delta

    @abstractmethod
    def at_table_grain(self, reason: Unanalysable) -> Delta:
        """Its delta when it cannot be bound, and only its parents are known."""


class Leaf(Reader):
    """A reader whose result is one whole, such as a test or a metric. Its `reached` says which reads count.

    One whose output columns matter, such as a card, is a plain `Reader`.
    """

    @abstractmethod
    def reached(self, reads: Reads) -> Trace | None:
        """Why its result may differ, as a trace that ends at its rows."""

    def compare(self, pair: BoundPair) -> Difference:
        nothing = names_of([])
        changed = names_of([ROWS]) if self.reached(pair.after.reads) else nothing
        return Difference(_NO_RESULT, _NO_RESULT, nothing, nothing, nothing, changed, reordered=False)

    def explain(self, pair: BoundPair, difference: Difference) -> Delta:
        return self.delta_by(pair.after.reads) if difference.changed else Delta()

    def delta_by(self, reads: Reads) -> Delta:
        trace = self.reached(reads)
        return Delta(traces={ROWS: trace} if trace else {})


def bound_without_sql(reads: Reads, faults: list[Fault]) -> Bound:
    """For a leaf that declares what it reads."""
    return Bound(_NO_RESULT, reads, frozenset(faults), keys=frozenset)


def lacks(relation: Relation | None, column: str) -> bool:
    """Whether it surely has no such column, in any case."""
    if relation is None or any(name.lower() == column.lower() for name in relation.columns):
        return False
    return relation.rest is None or column in relation.hidden
