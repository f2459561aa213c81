"""Narrows a report to the changes that this branch made, for when production lags the main branch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from dbt_reach.core.graph import Effect, Precision
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.phrases import count, some
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.edits.authorship import Authorship
from dbt_reach.edits.branch_edits import BranchEdits
from dbt_reach.impact.listing import worst_first
from dbt_reach.impact.trace import place
from dbt_reach.result.report import Affected, AffectedNode, Assessment, Cause, Change, ChangeKind, Gap, Route

A = TypeVar("A", bound=Affected)

_LOSSES = (ChangeKind.REMOVED, ChangeKind.TYPE_CHANGED)


def restrict(report: Assessment, base: Project, head: Project, edits: BranchEdits) -> Assessment:
    narrowed = _own_part(report, Authorship(edits, base, head), edits, head)
    return replace(narrowed, gaps=[*narrowed.gaps, *_unmerged(narrowed.changes, edits)])


def _own_part(report: Assessment, authorship: Authorship, edits: BranchEdits, head: Project) -> Assessment:
    if authorship.everything:
        note = f"No change was set aside: this branch's edits reach {authorship.everything}, which can alter any model."
        return replace(report, notes=[*report.notes, note])
    ids = {change.unique_id for change in report.changes} | {node.unique_id for node in report.nodes}
    own = set(filter(authorship.made, ids))
    own |= _broken_below_own(report, authorship, head)
    kept = _own_changes(report.changes, own, edits, head)
    others = [change for index, change in enumerate(report.changes) if index not in kept and not change.follows]
    if not others:
        return report
    models = list(dict.fromkeys(change.model for change in others))
    note = (
        f"Set aside, as not made by this branch since it left {edits.ref}: {count(len(others), 'change')} "
        f"to {some(models, 10)}."
    )
    narrowed = _Narrowing(report, kept, own).narrowed()
    return replace(narrowed, notes=[*report.notes, note], gaps=[*narrowed.gaps, *_hidden(report, kept, head)])


def _ancestors(id: str, head: Project) -> list[str]:
    def parents(child: str) -> list[str]:
        return [parent for parent in head.nodes[child].parents if parent in head.nodes]

    return [found for found in parents_first([id], parents) if found != id] if id in head.nodes else []


def _broken_below_own(report: Assessment, authorship: Authorship, head: Project) -> set[str]:
    """Other people's new or edited nodes that fail downstream of this branch's.

    Such a failure is put down to the node's own edit, though it ran on main: production never had that SQL, so
    nothing says which of its reads this branch took away.
    """
    edited = {change.unique_id for change in report.changes if not change.follows}
    broken = {node.unique_id for node in report.nodes if node.effect is Effect.BREAKS}
    return {id for id in broken & edited if any(map(authorship.made, _ancestors(id, head)))}


def _hidden(report: Assessment, kept: set[int], head: Project) -> list[Gap]:
    """Nothing is followed past a model that fails, is gone or cannot be read, even if that is someone else's doing."""
    dead_ends = {
        change.unique_id
        for index, change in enumerate(report.changes)
        if index not in kept and change.kind is ChangeKind.REMOVED and change.column is None
    }
    for node in report.nodes:
        if any(route.effect is Effect.BREAKS and kept.isdisjoint(route.changes) for route in node.routes):
            dead_ends.add(node.unique_id)
    for gap in report.gaps:
        if kept.isdisjoint(gap.changes):
            dead_ends.update(report.changes[index].unique_id for index in gap.changes)
    changed = {report.changes[index].unique_id for index in kept}
    hiding = [id for id in sorted(dead_ends & head.relations.keys()) if changed & {id, *_ancestors(id, head)}]
    message = "Changes that were set aside break or move these, so this branch's effect beyond them may be missed."
    return [Gap("set_aside", message, hiding)] if hiding else []


def _unmerged(changes: list[Change], edits: BranchEdits) -> Iterator[Gap]:
    """The gaps of a branch that is behind: the head lacks readers that the merge will have."""
    at_risk: set[str] = set()
    reached: set[str] = set()
    losses: set[int] = set()
    for file in edits.incoming:
        for index, change in enumerate(changes):
            if not change.breaking or file.models.isdisjoint(change.model.lower().split(".")):
                continue
            may_read_it = change.column is None or not file.new_words.isdisjoint({"*", change.column.lower()})
            if change.kind in _LOSSES and may_read_it:
                at_risk.add(file.file)
                losses.add(index)
            elif not file.file.endswith((".yml", ".yaml")):
                reached.add(file.file)
    fix = f"Merge {edits.ref} into the branch, or assess the merge commit."
    if at_risk:
        message = f"{edits.ref} has newer files that may read what this branch removes or retypes. {fix}"
        yield Gap("behind", message, sorted(at_risk), blocks=True, changes=sorted(losses))
    elif reached:
        yield Gap("behind", f"{edits.ref} has newer files that read what this branch changes. {fix}", sorted(reached))


def _own_changes(changes: list[Change], own: set[str], edits: BranchEdits, head: Project) -> set[int]:
    """The indexes of the branch's edits, and of all that can follow from them."""
    followers = _passed_on_losses(changes, head)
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
        if change.unique_id in own or (change.uncertain and edits.environment)
    ]
    kept = set()
    while pending:
        if (index := pending.pop()) not in kept:
            kept.add(index)
            pending += followers[index] + rewritten_by.pop(changes[index].unique_id, [])
    return kept


def _passed_on_losses(changes: list[Change], head: Project) -> defaultdict[int, list[int]]:
    """For each lost or retyped column, the same loss in the models that read it.

    A model that someone else rewrote to `select *` loses the column that this branch drops, as if by their edit.
    """
    losses = {
        (change.unique_id, change.column, change.kind): index
        for index, change in enumerate(changes)
        if change.column and change.kind in _LOSSES and change.unique_id in head.nodes
    }
    below = defaultdict(list)
    for (id, column, kind), index in losses.items():
        for parent in head.nodes[id].parents:
            if (above := losses.get((parent, column, kind))) is not None:
                below[above].append(index)
    return below


def _may_query(node: Node) -> bool:
    """Whether compiling it can ask the warehouse anything. `run_query` and `statement` are macros."""
    return bool(node.macros) or "adapter" in node.template or "graph" in node.template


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
        card_ids = {(card.snapshot, card.id) for card in cards}
        exposure_ids = {(exposure.snapshot, exposure.id) for exposure in exposures}
        node_ids = {node.unique_id for node in nodes} | self.changes_of.keys() | self.own
        return replace(
            report,
            changes=self.changes,
            nodes=nodes,
            cards=[
                replace(card, dashboards=[id for id in card.dashboards if (card.snapshot, id) in exposure_ids])
                for card in cards
            ],
            exposures=[
                replace(item, via_cards=[id for id in item.via_cards if (item.snapshot or 0, id) in card_ids])
                for item in exposures
            ],
            gaps=list(self._gaps()),
            backfills=[backfill for backfill in report.backfills if backfill.unique_id in node_ids],
            repaired=[],  # nothing says whose change repairs a card
        )

    def _gaps(self) -> Iterator[Gap]:
        for gap in self.report.gaps:
            changes = self._renumbered(gap.changes)
            if changes or not gap.changes:
                yield replace(gap, changes=changes)

    def _renumbered(self, indexes: Iterable[int]) -> list[int]:
        return [self.position[index] for index in indexes if index in self.position]

    def _kept(self, items: list[A]) -> list[A]:
        narrowed = [self._narrow(item, routes) for item in items if (routes := self._routes(item)) or not item.routes]
        return worst_first(list(narrowed))

    def _routes(self, item: Affected) -> list[Route]:
        routes = []
        for route in item.routes:
            cause = None if route.cause is None else self.position.get(route.cause)
            if (changes := self._renumbered(route.changes)) or not route.changes:
                routes.append(replace(route, changes=tuple(changes), cause=cause))
            elif route.effect is Effect.BREAKS and (id := self._own_id(item)):
                # What this branch edits has to run on top of other people's changes.
                routes.append(replace(route, changes=tuple(self.changes_of.get(id, ())), cause=None))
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
