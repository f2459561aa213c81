"""The deltas of a dbt project's relations, as those who `ref` them see them and as those who name their tables do."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from dbt_reach.core.graph import ROWS, Input, Relation
from dbt_reach.core.ordering import parents_first
from dbt_reach.impact.delta import Delta, Limit, same_schema
from dbt_reach.impact.difference import compare
from dbt_reach.impact.explain import delta_of
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.trace import Trace
from dbt_reach.result.report import Assumption


class ProjectDelta:
    """What `follow_nodes` gives. That function alone calls `add`, for parents before their children."""

    def __init__(
        self, sides: Sides, displaced: dict[str, Trace], everywhere: Trace | None, revoked: dict[str, Trace]
    ) -> None:
        self.sides = sides
        self.deltas: dict[str, Delta] = {}
        """The nodes that differ."""
        self.displaced = displaced
        """For each node whose table comes, goes or moves, that change."""
        self.everywhere = everywhere
        """An edit that may alter any table that dbt builds."""
        self.revoked = revoked
        """For each node that loses a grant, that change."""
        self.limits: list[tuple[str, Limit]] = []
        self.relies_on: list[Assumption] = []
        self._unchanged: dict[str, Relation] = {}
        self._taken_over: dict[str, Delta] = {}

    def add(self, id: str, delta: Delta, keeps_fingerprints: bool) -> None:
        """With `keeps_fingerprints`, one that turns out the same is kept as its SQL made it, and not as opaque."""
        self.limits += [(id, limit) for limit in delta.limits]
        if not delta.is_not_built:
            self.relies_on += delta.relies_on
        delta.reads = None
        if delta.created:
            self.displaced[id] = delta.created
        if delta.matters_to_readers:
            self.deltas[id] = delta
        elif keeps_fingerprints and delta.before:
            self._unchanged[id] = delta.before

    def every_trace(self) -> Iterator[Trace]:
        if self.everywhere:
            yield self.everywhere
        yield from self.displaced.values()
        yield from self.revoked.values()
        for delta in self.deltas.values():
            yield from delta.every_trace()

    def reached_tables(self) -> set[str]:
        """The last names of production's tables in which more differs than a new column."""
        locations = self.sides.base.locations
        differing = [id for id, delta in self.deltas.items() if delta.traces]
        ids = locations if self.everywhere else [*differing, *self.displaced, *self.revoked]
        return {locations[id][-1] for id in ids if id in locations}

    def tests_behind(self, join_keys: Collection[Input]) -> tuple[Assumption, ...]:
        """The uniqueness tests because of which joins on these columns are taken to match once, on both sides."""
        keys = self.sides.keys
        tests = keys.tests_behind(join_keys)
        # Production's test says nothing of new rows. Their key was proved by SQL, from the keys of its parents.
        for id in parents_first(sorted({id for id, _ in join_keys}), self._parents_if_new_rows):
            for parent in self._parents_if_new_rows(id):
                tests += [] if self._has_new_rows(parent) else keys.tests_on(parent)
        return tuple(tests)

    def _has_new_rows(self, id: str) -> bool:
        delta = self.deltas.get(id)
        return bool(delta and (delta.created or ROWS in delta.traces))

    def _parents_if_new_rows(self, id: str) -> list[str]:
        return [self.sides.key(parent) for parent in self.sides.node(id).parents] if self._has_new_rows(id) else []

    def unchanged(self, id: str) -> Relation:
        """A node that does not differ, or a table outside dbt."""
        if id not in self.sides.base.relations:
            return Relation.opaque(id, None)
        return self._unchanged.get(id) or self.sides.schemas.relation(id)

    def before(self, id: str) -> Relation:
        delta = self.deltas.get(id)
        return (delta and delta.before) or self.unchanged(id)

    def after(self, id: str) -> Relation | None:
        return self.deltas[id].after if id in self.deltas else self.before(id)

    def at_table(self, id: str) -> Delta | None:
        """What happens for those who know a node by its table's name, and so do not follow it when it moves."""
        delta = self._known_at_table(id)
        if not self.everywhere or not self.sides.builder(id):
            return delta
        return (delta or same_schema({}, lambda: self.before(id))).with_other_rows(self.everywhere)

    def from_outside(self, id: str) -> Delta | None:
        """The same for cards and exposures, which also need a grant."""
        delta, builder = self.at_table(id), self.sides.builder(id)
        if builder is None or builder not in self.revoked:
            return delta
        trace, revoked = self.revoked[builder], self.sides.edits.by_id[builder].revoked
        delta = (delta or same_schema({}, lambda: self.before(id))).with_other_rows(trace)
        return replace(delta, denied=trace if revoked and revoked.from_all else None)

    def _known_at_table(self, id: str) -> Delta | None:
        sides = self.sides
        builder, occupant = sides.builder(id), sides.occupant(id)
        if builder in self.displaced or occupant not in (builder, None):
            if id not in self._taken_over:
                trace = self.displaced.get(builder or "") or self.displaced[occupant or ""]
                self._taken_over[id] = self.taken_over(self.before(builder or id), occupant, trace)
            return self._taken_over[id]
        if builder:
            return self.deltas.get(builder)
        # A source that is dropped or pointed elsewhere leaves its table as it is.
        has_left = sides.placement.production.get(id) != sides.base.locations.get(id)
        return None if has_left else self.deltas.get(id)

    def taken_over(self, before: Relation, occupant: str | None, trace: Trace) -> Delta:
        """The delta of a table that another node, or none, will build."""
        after = self.after(occupant) if occupant else None
        if after is None:
            traces = dict.fromkeys([ROWS, *before.columns], trace)
            return Delta(lambda: (before, None), traces, reshaped=True, gone=True)
        difference = compare(before, replace(after, id=before.id))
        delta = delta_of(difference, dict.fromkeys(difference.names, trace), rearranged=trace)
        return replace(delta, reshaped=True)
