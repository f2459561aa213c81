"""Narrows a report to the changes that this branch made, for when production lags the main branch."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from dbt_reach.core.graph import Effect, Precision
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.phrases import count, some
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.checkout import project_folder
from dbt_reach.dbt.project import Project
from dbt_reach.edits.authorship import Authorship
from dbt_reach.edits.git import Branch
from dbt_reach.impact.delta import place
from dbt_reach.impact.ledger import worst_first
from dbt_reach.result.report import Affected, AffectedNode, Assessment, Cause, Change, ChangeKind, Gap, Route

A = TypeVar("A", bound=Affected)


def restrict(report: Assessment, base: Project, head: Project, ref: str) -> Assessment:
    authorship = Authorship(Branch(project_folder(head), ref), base, head)
    if authorship.everything:
        note = f"No change was set aside: this branch's edits reach {authorship.everything}, which can alter any model."
        return replace(report, notes=[*report.notes, note])
    ids = {change.unique_id for change in report.changes} | {node.unique_id for node in report.nodes}
    own = set(filter(authorship.made, ids))
    kept = _own_changes(report.changes, own, authorship, head)
    others = [change for index, change in enumerate(report.changes) if index not in kept and not change.follows]
    if not others:
        return report
    models = list(dict.fromkeys(change.model for change in others))
    note = (
        f"Set aside, as not made by this branch since it left {ref}: {count(len(others), 'change')} "
        f"to {some(models, 10)}."
    )
    narrowed = _Narrowing(report, kept, own).narrowed()
    return replace(narrowed, notes=[*report.notes, note], gaps=[*report.gaps, *_hidden(report, kept, head)])


def _hidden(report: Assessment, kept: set[int], head: Project) -> list[Gap]:
    """Nothing is followed past a model that fails or a table that is gone, even if that is someone else's doing."""
    dead_ends = {
        change.unique_id
        for index, change in enumerate(report.changes)
        if index not in kept and change.kind is ChangeKind.REMOVED and change.column is None
    } | {
        node.unique_id
        for node in report.nodes
        if any(route.effect is Effect.BREAKS and kept.isdisjoint(route.changes) for route in node.routes)
    }

    def parents(id: str) -> list[str]:
        return [parent for parent in head.relations[id].parents if parent in head.relations]

    downstream = {report.changes[index].unique_id for index in kept}
    for id in parents_first(sorted(dead_ends & head.relations.keys()), parents):
        if not downstream.isdisjoint(parents(id)):
            downstream.add(id)
    message = "Changes that were set aside break or move these, so this branch's effect beyond them may be missed."
    hiding = sorted(dead_ends & downstream)
    return [Gap("set_aside", message, hiding)] if hiding else []


def _own_changes(changes: list[Change], own: set[str], authorship: Authorship, head: Project) -> set[int]:
    followers = defaultdict(list)
    # A model can read its parents' columns or rows while it compiles, so an edit there can rewrite it.
    rewritten_by = defaultdict(list)
    for index, change in enumerate(changes):
        for upstream in change.follows:
            followers[upstream].append(index)
        if change.uncertain and (node := head.nodes.get(change.unique_id)) and _may_query(node):
            for parent in node.parents:
                rewritten_by[parent].append(index)
    pending = [
        index
        for index, change in enumerate(changes)
        if change.unique_id in own or (change.uncertain and authorship.edits_environment)
    ]
    kept = set()
    while pending:
        if (index := pending.pop()) not in kept:
            kept.add(index)
            pending += followers[index] + rewritten_by.pop(changes[index].unique_id, [])
    return kept


def _may_query(node: Node) -> bool:
    """Whether compiling it can ask the warehouse anything. `run_query` and `statement` are macros."""
    return bool(node.depends_on and node.depends_on.macros) or "adapter" in node.template or "graph" in node.template


class _Narrowing:
    def __init__(self, report: Assessment, kept: set[int], own: set[str]) -> None:
        self.report = report
        self.own = own
        self.position = {old: new for new, old in enumerate(sorted(kept))}
        self.changes = [
            replace(report.changes[old], follows=self._renumbered(report.changes[old].follows)) for old in self.position
        ]
        self.changes_of = defaultdict(list)
        for index, change in enumerate(self.changes):
            self.changes_of[change.unique_id].append(index)

    def narrowed(self) -> Assessment:
        report = self.report
        nodes, cards, exposures = self._kept(report.nodes), self._kept(report.cards), self._kept(report.exposures)
        card_ids, exposure_ids = {card.id for card in cards}, {exposure.id for exposure in exposures}
        node_ids = {node.unique_id for node in nodes} | self.changes_of.keys() | self.own
        return replace(
            report,
            changes=self.changes,
            nodes=nodes,
            cards=[replace(card, dashboards=[id for id in card.dashboards if id in exposure_ids]) for card in cards],
            exposures=[replace(item, via_cards=[id for id in item.via_cards if id in card_ids]) for item in exposures],
            backfills=[backfill for backfill in report.backfills if backfill.unique_id in node_ids],
        )

    def _renumbered(self, indexes: Iterable[int]) -> list[int]:
        return [self.position[index] for index in indexes if index in self.position]

    def _kept(self, items: list[A]) -> list[A]:
        narrowed = [self._narrow(item, routes) for item in items if (routes := self._routes(item)) or not item.routes]
        return worst_first(list(narrowed))

    def _routes(self, item: Affected) -> list[Route]:
        routes = []
        for route in item.routes:
            if (changes := self._renumbered(route.changes)) or not route.changes:
                routes.append(replace(route, changes=tuple(changes)))
            elif route.effect is Effect.BREAKS and (id := self._own_id(item)):
                # What this branch edits has to run on top of other people's changes.
                routes.append(replace(route, changes=tuple(self.changes_of.get(id, ()))))
        return routes

    def _own_id(self, item: Affected) -> str | None:
        return item.unique_id if isinstance(item, AffectedNode) and item.unique_id in self.own else None

    def _narrow(self, item: A, routes: list[Route]) -> A:
        if not routes:
            return item
        worst = max(routes, key=lambda route: (route.effect.rank, route.precision is Precision.COLUMN))
        first = next(iter(worst.changes), None)
        cause = item.cause
        if cause.change in self.position and worst.effect is item.effect:
            cause = replace(cause, change=self.position[cause.change])
        elif first is None or (worst.effect is Effect.BREAKS and self._own_id(item)):
            cause = replace(cause, change=first)
        else:
            change = self.changes[first]
            subject = place(change.model, change.column)
            cause = Cause(first, (subject,), f"Depends on {subject}, which {change.detail}.")
        return replace(item, effect=worst.effect, precision=worst.precision, routes=routes, cause=cause)
