"""Follows the dbt project's differences into a BI snapshot's queries, cards and dashboards."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import QUERY_PREFIX, Card, Dashboard
from dbt_reach.core.graph import EVERY_COLUMN, ROWS, Bound, Effect, Relation, Unanalysable
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.progress import progress
from dbt_reach.dbt.project import same_table
from dbt_reach.impact.delta import Delta, merged
from dbt_reach.impact.difference import compare
from dbt_reach.impact.ledger import Ledger, pooled, worst
from dbt_reach.impact.propagation import Upstream, bind_both, inherited
from dbt_reach.impact.sides import Sides
from dbt_reach.result.report import AffectedCard, AffectedExposure, Cause, Route


class CardWalk:
    def __init__(self, queries: Queries, sides: Sides, ledger: Ledger) -> None:
        self.queries, self.sides, self.ledger = queries, sides, ledger
        self.snapshot = snapshot = queries.snapshot
        self.deltas: dict[str, Delta] = {}
        self.unbound: set[str] = set()
        controls = (control for dashboard in snapshot.dashboards for control in dashboard.controls)
        self._labels = {control.query: control.name for control in controls}
        self._labels |= {query: card.name for card in snapshot.cards for query in card.queries}
        self._delta_of = cache(self._table_delta)

    def run(self) -> None:
        queries, ids = self.queries, self._nearby()
        for id in progress(parents_first(ids, queries.source_queries), len(ids), "Checking cards"):
            found = ((parent, self.deltas.get(parent) or self._delta_of(parent)) for parent in queries.parents(id))
            parents = {parent: delta for parent, delta in found if delta}
            if parents and (delta := self._followed(id, Upstream(self._labels.get(id, id), parents))):
                self.deltas[QUERY_PREFIX + id] = delta

    def _nearby(self) -> list[str]:
        """The queries that name a table like one that differs, and those built on them. The rest need no look."""
        sides = self.sides
        places = (sides.base.locations, sides.placement.production)
        differing = sides.base.locations if sides.everywhere else [*sides.deltas, *sides.displaced]
        names = [locations[id][-1] for id in differing for locations in places if id in locations]
        if not names:
            return []
        readers = defaultdict(list)
        for id in self.queries.by_id:
            for table in self.queries.names(id):
                readers[table[-1]].append(id)
        found: dict[str, None] = {}
        for name in names:  # grows as it goes
            fresh = [id for id in readers.pop(name, ()) if id not in found]
            found |= dict.fromkeys(fresh)
            names += [QUERY_PREFIX + id for id in fresh]
        return [id for id in self.queries.by_id if id in found]

    def _table_delta(self, id: str) -> Delta | None:
        if id.startswith(QUERY_PREFIX):
            return None
        if id in self.sides.base.relations:
            return self.sides.at_table(id)
        # A table outside dbt, which a new or moved model may be about to overwrite.
        name, production = tuple(id.split(".")), self.sides.placement.production
        for node, trace in self.sides.displaced.items():
            if node in production and not node.startswith("source.") and same_table(production[node], name):
                return self.sides.taken_over(self.queries.relation(id), node, trace)
        # A bare name that fits several of dbt's tables may mean any of them.
        deltas = map(self.sides.at_table, self.sides.base.find(name) if len(name) == 1 else ())
        reached = merged(trace for delta in deltas if delta for trace in delta.traces.values())
        return inherited({ROWS: reached.at_table_grain()}, lambda: self.queries.relation(id)) if reached else None

    def _followed(self, id: str, upstream: Upstream) -> Delta | None:
        reads = None if upstream.reshaped else self.queries.reads(id)
        traces = upstream.by_reads(reads) if reads else None
        try:
            if traces is None:
                delta = self._rebound(id, upstream)
            else:
                delta = inherited(traces, lambda: self.queries.relation(QUERY_PREFIX + id))
                delta.keys = cache(lambda: self._bind(id, upstream, on_head=True, keyed=True).keys())
        except Unanalysable as reason:
            delta = self._opaque(id, upstream, str(reason))
        held = (d.failure for parent, d in upstream.parents.items() if d.failure and parent.startswith(QUERY_PREFIX))
        if not delta.failure and (failure := next(held, None)):
            delta = delta.fail(self.ledger.built_on(failure, upstream.label))
        return delta if delta.traces or delta.reshaped else None

    def _bind(self, id: str, upstream: Upstream, on_head: bool, keyed: bool) -> Bound:
        def relation(parent: str) -> Relation | None:
            if parent in upstream.parents:
                return self.sides.relation(parent, upstream.parents, on_head)
            return self.queries.relation(parent)

        keys_of = self.sides.keys_of(upstream.parents, on_head, self.queries.keys) if keyed else None
        return self.queries.bind(id, relation, keys_of)

    def _rebound(self, id: str, upstream: Upstream) -> Delta:
        as_it_was, as_it_will_be = (partial(self._bind, id, upstream, on_head) for on_head in (False, True))
        before, after = bind_both(as_it_was, as_it_will_be, upstream)
        old, new = (replace(bound.relation, id=QUERY_PREFIX + id) for bound in (before, after))
        difference = compare(old, new)
        traces = upstream.explain(difference, before.reads, after.reads)
        for name in (*difference.changed, *difference.removed, *difference.added):
            is_settled = name in traces or (ROWS in traces and name in difference.changed)
            if not is_settled and (trace := upstream.last_resort(name)):
                traces[name] = trace
        added = {name: traces.pop(name) for name in difference.added if name in traces}
        sides = difference.before, difference.after
        delta = Delta(lambda: sides, traces, frozenset(difference.removed), added, difference.reshaped)
        delta.reordered = next((parent.reordered for parent in upstream.parents.values() if parent.reordered), None)
        delta.keys = cache(lambda: self._bind(id, upstream, on_head=True, keyed=True).keys())
        failure = (
            self.ledger.caused_upstream(faults, upstream) if (faults := upstream.new_faults(before, after)) else None
        )
        return delta.fail(failure) if failure else upstream.doubted(after, delta)

    def _opaque(self, id: str, upstream: Upstream, reason: str) -> Delta:
        reached = upstream.anything()
        if not reached:
            if upstream.reshaped:
                self.unbound.add(id)
            return inherited({}, lambda: self.queries.relation(QUERY_PREFIX + id))
        traces = dict.fromkeys([ROWS, EVERY_COLUMN], reached.into(upstream.label, ROWS).at_table_grain())
        delta = inherited(traces, lambda: self.queries.relation(QUERY_PREFIX + id))
        delta.reason = reason
        gone = merged(parent.traces[ROWS] for parent in upstream.parents.values() if parent.after is None)
        return delta.fail(self.ledger.missing(gone, upstream.label)) if gone else delta

    def _outcome(self, query_ids: list[str], label: str) -> tuple[Cause, list[Route]] | None:
        found = (self.deltas.get(QUERY_PREFIX + id) for id in query_ids)
        deltas = sorted((delta for delta in found if delta and delta.traces), key=lambda delta: not delta.failure)
        if not deltas:
            return None
        routes = dict.fromkeys(route for delta in deltas for route in self.ledger.routes(delta))
        return self.ledger.cause(deltas[0], label), list(routes)

    def affected(self) -> tuple[list[AffectedCard], list[AffectedExposure]]:
        if not self.deltas:
            return [], []
        cards = {card.id: found for card in self.snapshot.cards if card.listed and (found := self._card(card))}
        ranked = sorted(self.snapshot.dashboards, key=lambda dashboard: (-dashboard.importance, dashboard.name))
        dashboards = list(filter(None, (self._dashboard(dashboard, cards) for dashboard in ranked)))
        rank: defaultdict[int | str, int] = defaultdict(lambda: len(dashboards))
        for position, dashboard in reversed(list(enumerate(dashboards))):
            rank.update(dict.fromkeys(dashboard.via_cards, position))
        return sorted(cards.values(), key=lambda card: (rank[card.id], card.name)), dashboards

    def _card(self, card: Card) -> AffectedCard | None:
        if not (outcome := self._outcome(card.queries, "")):
            return None
        cause, routes = outcome
        effect, precision = worst(routes)
        return AffectedCard(
            id=card.id,
            name=card.name,
            kind=card.kind,
            url=card.url,
            meta=card.meta,
            effect=effect,
            precision=precision,
            cause=cause,
            routes=routes,
        )

    def _dashboard(self, dashboard: Dashboard, cards: dict[int | str, AffectedCard]) -> AffectedExposure | None:
        shown = [cards[id] for id in dict.fromkeys(dashboard.cards) if id in cards]
        parts = [(card.cause, card.routes) for card in shown]
        via = [card.id for card in shown]
        for card in shown:
            card.dashboards = [*card.dashboards, dashboard.id]
        for control in dashboard.controls:
            if outcome := self._outcome([control.query], ""):
                cause, routes = outcome
                message = f"{control.name}: {cause.message[0].lower()}{cause.message[1:]}"
                parts.append((Cause(cause.change, cause.path, message, cause.fix), routes))
                if control.card is not None:
                    via.append(control.card)
        if not parts:
            return None
        routes = pooled(route for _, each in parts for route in each)
        effect, precision = worst(routes)
        return AffectedExposure(
            source=self.snapshot.source,
            id=dashboard.id,
            name=dashboard.name,
            kind=dashboard.kind,
            url=dashboard.url,
            meta=dashboard.meta,
            via_cards=list(dict.fromkeys(via)),
            effect=effect,
            precision=precision,
            cause=next(cause for cause, each in parts if effect is Effect.CHANGES or worst(each)[0] is effect),
            routes=routes,
        )
