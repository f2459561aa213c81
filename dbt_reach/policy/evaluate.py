"""Says whether the tests of a rule hold: for one change, or for a pull request as a whole."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from dbt_reach.dbt.artifacts import Json
from dbt_reach.dbt.project import Project
from dbt_reach.policy.consequences import Consequences
from dbt_reach.policy.context import Context, Side
from dbt_reach.policy.inheritance import Inheritance
from dbt_reach.policy.language import REPORT_FACTS, KeyTest, Predicate, Reach
from dbt_reach.policy.operators import ABSENT, SETS, compare, lookup
from dbt_reach.policy.reach import Reached, ReachIndex
from dbt_reach.policy.truth import ERROR, FALSE, MISSING, TRUE, Truth, any_of, holds, known
from dbt_reach.result.measured import Measured
from dbt_reach.result.measured import Outcome as MeasuredOutcome
from dbt_reach.result.report import Assessment, Change, ChangeKind

_LOOKS_FALSE = ("false", "no", "off", "0")


class Outcome(NamedTuple):
    truths: frozenset[Truth]
    """A change that stands for several columns can have one for each."""
    columns: Sequence[str] = ()
    """The columns for which it is true, unless that is all of them."""


class Evaluator:
    """A rule is tried on the head and on the base, so that deleting a tag in the same pull request evades nothing."""

    def __init__(self, report: Assessment, context: Context, projects: tuple[Project, Project] | None) -> None:
        """`projects` are the base and the head. Without them, as for a stored report, no meta is inherited."""
        self.reach = ReachIndex(report, context)
        self.false_texts: set[str] = set()
        """The keys at which a text such as "false" counted as true, for a warning."""
        self._report = report
        self._context = context
        self._projects = projects
        self.consequences = Consequences.of(report)
        self._inheritance = cache(self._inheritance_of)
        self._wheres: dict[tuple[int, Side], dict[Truth, set[int]]] = {}

    def per_change(self, predicate: Predicate) -> list[Outcome]:
        leaves = list(predicate.leaves())
        sides = self._sides(leaves)
        by_name, by_meta = _reads_column(leaves)
        outcomes = []
        for index, change in enumerate(self._report.changes):
            groups = self._column_groups(change, by_name, by_meta)
            truths = [
                _either_side(holds(predicate, partial(self._test, index, group[0], side)) for side in sides)
                for group in groups
            ]
            held = [name for group, truth in zip(groups, truths, strict=True) if truth is TRUE for name in group]
            outcomes.append(Outcome(frozenset(truths), held if len(set(truths)) > 1 else ()))
        return outcomes

    def aggregate(self, predicate: Predicate, changes: Sequence[int]) -> Truth:
        def on(side: Side) -> Truth:
            def any_change(leaf: Predicate) -> Truth:
                if leaf.structural and is_about_report(leaf):
                    return known(self._report_fact(leaf.structural.fact))
                return any_of(self._test_any_column(index, side, leaf) for index in changes)

            return holds(predicate, any_change)

        return _either_side(map(on, self._sides(list(predicate.leaves()))))

    def contributors(self, predicate: Predicate, truth: Truth) -> list[int]:
        """The changes for which some test of an aggregate rule is true, or has the rule's own unknown."""
        leaves = [leaf for leaf in predicate.leaves() if not is_about_report(leaf)]
        sides = self._sides(leaves)
        return [
            index
            for index in range(len(self._report.changes))
            if any(self._test_any_column(index, side, leaf) in (TRUE, truth) for leaf in leaves for side in sides)
        ]

    def matches(self, predicate: Predicate) -> list[set[int]]:
        """For each change, the reached objects for which a `where` of the predicate is true."""
        found: list[set[int]] = [set() for _ in self._report.changes]
        for leaf in predicate.leaves():
            if leaf.reach:
                matching = set[int]().union(*(self._where(leaf.reach, side)[TRUE] for side in self._sides([leaf])))
                for numbers, reached in zip(found, self._reached(leaf.reach), strict=True):
                    numbers |= reached & matching
        return found

    def _sides(self, leaves: list[Predicate]) -> list[Side]:
        inherits = self._projects and any(map(uses_inferred_meta, leaves))
        return [Side.HEAD, Side.BASE] if self._context.base or inherits else [Side.HEAD]

    def _column_groups(self, change: Change, by_name: bool, by_meta: bool) -> list[list[str]]:
        """The columns that a change stands for, grouped where the rule cannot tell them apart."""
        if change.column or not (by_name or by_meta):
            return [[(change.column or "").lower()]]
        with_meta = self._context.columns_with_meta(change.unique_id)
        names = [name.lower() for name in change.columns] or [*with_meta, ""]
        plain = [] if by_name else [name for name in names if name not in with_meta]
        return [[name] for name in names if by_name or name in with_meta] + ([plain] if plain else [])

    def _test_any_column(self, index: int, side: Side, leaf: Predicate) -> Truth:
        groups = self._column_groups(self._report.changes[index], *_reads_column([leaf]))
        return any_of(self._test(index, group[0], side, leaf) for group in groups)

    def _test(self, index: int, column: str, side: Side, leaf: Predicate) -> Truth:
        if leaf.structural:
            return known(self._fact(leaf.structural.fact, index))
        if leaf.reach:
            return self._reaches(leaf.reach, index, side)
        if leaf.measured:
            return ERROR
        change = self._report.changes[index]
        if leaf.change:
            return compare(leaf.change.op, self._field(change, leaf.change.field, column), leaf.change.value)
        side = Side.BASE if change.kind is ChangeKind.REMOVED else side
        facts = self._context.facts(change.unique_id, side)
        if leaf.config:
            return self._test_config(leaf.config, facts.config)
        # A new column had no meta before; that is not meta that the pull request deleted.
        column_side = Side.HEAD if change.kind is ChangeKind.ADDED else side
        if leaf.inferred_meta:
            return self._test_inferred(leaf.inferred_meta, change.unique_id, column, column_side)
        assert leaf.meta
        found = lookup(self._context.facts(change.unique_id, column_side).columns.get(column, {}), leaf.meta.key)
        return self._compare(leaf.meta, lookup(facts.meta, leaf.meta.key) if found is ABSENT else found)

    def _field(self, change: Change, field: str, column: str) -> Any:
        if field == "model":
            return (self._context.facts(change.unique_id, Side.HEAD).name or change.model).lower()
        return column if field == "column" else getattr(change, field)

    def _fact(self, fact: str, index: int) -> object:
        match fact:
            case "provable_test_break":
                return index in self.consequences.fails_build
            case "breaks_anything":
                return index in self.consequences.breaks
            case "touches_exposure":
                return index in self.consequences.exposed
            case "reaches_anything":
                return index in self.consequences.exposed or self.reach.by_change("model")[index]
        return self._report_fact(fact)

    def _report_fact(self, fact: str) -> object:
        report = self._report
        match fact:
            case "has_gaps":
                return report.gaps
            case "stale_snapshot":
                return any(snapshot.stale for snapshot in report.snapshots)
            case "missing_snapshot":
                return report.snapshot is None or any(gap.kind == "snapshot_missing" for gap in report.gaps)
            case "needs_backfill":
                return report.backfills
        raise ValueError(f"unknown fact {fact}")

    def _reaches(self, reach: Reach, index: int, side: Side) -> Truth:
        truth = self._is_enough(reach, self._reached(reach)[index], side)
        if truth is FALSE and index in self.consequences.unresolved:
            unfiltered = self.reach.by_change(reach.kind, (), (), tuple(reach.precision))[index]
            return FALSE if self._is_enough(reach, unfiltered, side) is FALSE else MISSING
        return truth

    def _is_enough(self, reach: Reach, reached: set[int], side: Side) -> Truth:
        if len(reached) < reach.min_count:
            return FALSE
        where = self._where(reach, side)
        count = len(reached & where[TRUE])
        if count >= reach.min_count:
            return TRUE
        errors = len(reached & where[ERROR])
        if count + errors + len(reached & where[MISSING]) < reach.min_count:
            return FALSE
        return ERROR if errors else MISSING

    def _reached(self, reach: Reach) -> list[set[int]]:
        return self.reach.by_change(reach.kind, tuple(reach.mechanism), tuple(reach.effect), tuple(reach.precision))

    def _where(self, reach: Reach, side: Side) -> dict[Truth, set[int]]:
        """A `where` does not depend on the change, so each object is tested once."""
        if (id(reach), side) not in self._wheres:
            found = self._wheres[id(reach), side] = defaultdict(set)
            for number in self.reach.of_kind(reach.kind):
                found[holds(reach.where, partial(self._test_object, self.reach.objects[number], side))].add(number)
        return self._wheres[id(reach), side]

    def _test_object(self, reached: Reached, side: Side, leaf: Predicate) -> Truth:
        if leaf.meta:
            return self._compare(leaf.meta, lookup(self.reach.meta(reached, side), leaf.meta.key))
        if leaf.config:
            return self._test_config(leaf.config, self._context.facts(reached.node or "", side).config)
        if leaf.measured:
            figure = _figures(reached.item.measured)[leaf.measured.key]
            return compare(leaf.measured.op, ABSENT if figure is None else figure, leaf.measured.value)
        if leaf.inferred_meta and reached.node and reached.column:
            return self._test_inferred(leaf.inferred_meta, reached.node, reached.column, side)
        return MISSING if leaf.inferred_meta else ERROR

    def _test_config(self, test: KeyTest, config: Json) -> Truth:
        found = lookup(config, test.key)
        return self._compare(test, [] if test.op in SETS and (found is ABSENT or found is None) else found)

    def _test_inferred(self, test: KeyTest, id: str, column: str, side: Side) -> Truth:
        found = lookup(self._context.facts(id, side).columns.get(column, {}), test.key)
        if found is ABSENT and self._projects:
            found = self._inheritance(side).value(id, column, test.key)
        return MISSING if found is ABSENT else self._compare(test, found)

    def _inheritance_of(self, side: Side) -> Inheritance:
        assert self._projects
        base, head = self._projects
        return Inheritance(head if side is Side.HEAD else base)

    def _compare(self, test: KeyTest, found: Any) -> Truth:
        if isinstance(found, str) and test.op in ("is_true", "is_false") and found.lower() in _LOOKS_FALSE:
            self.false_texts.add(test.key)
        return compare(test.op, found, test.value)


def _figures(measured: Measured | None) -> dict[str, object]:
    """What a `measured` test can ask for. None where it is not known."""
    measured = measured or Measured(outcome=MeasuredOutcome.NOT_MEASURED)
    is_same = measured.outcome is MeasuredOutcome.SAME
    rows_move = 0.0 if is_same else measured.rows_move
    return {
        "outcome": measured.outcome.value,
        "move": None if measured.largest_move is None else 100 * measured.largest_move,
        "rows_move": None if rows_move is None else 100 * abs(rows_move),
        "rows_differing": 0 if is_same else measured.rows_differing,
    }


def is_about_report(leaf: Predicate) -> bool:
    return leaf.structural is not None and leaf.structural.fact in REPORT_FACTS


def uses_inferred_meta(predicate: Predicate) -> bool:
    return any(
        leaf.inferred_meta or (leaf.reach and uses_inferred_meta(leaf.reach.where)) for leaf in predicate.leaves()
    )


def _reads_column(leaves: list[Predicate]) -> tuple[bool, bool]:
    """Whether these tests can tell every column apart, and whether they can tell those that have meta."""
    by_name = any(leaf.inferred_meta or (leaf.change and leaf.change.field == "column") for leaf in leaves)
    return by_name, any(leaf.meta for leaf in leaves)


def _either_side(truths: Iterable[Truth]) -> Truth:
    """True if it is on either side; otherwise what the head says, so that adding a missing key settles an unknown."""
    sides = iter(truths)
    head = next(sides)
    return TRUE if head is TRUE or TRUE in sides else head
