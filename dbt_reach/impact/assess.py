"""The whole pipeline, from two projects and a BI snapshot to a report that is not yet judged."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.clock import aware
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Consumer, Precision
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import generated_at
from dbt_reach.dbt.project import Project, share_equal_parts
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.edits.finder import EditFinder, with_borrowed_sql
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.side_effects import edited_build_macros
from dbt_reach.edits.target_config import with_production_config
from dbt_reach.impact import gaps
from dbt_reach.impact.backfills import backfill
from dbt_reach.impact.cards import CardWalk
from dbt_reach.impact.consumers import ConsumerWalk
from dbt_reach.impact.delta import Delta, merged
from dbt_reach.impact.ledger import Ledger, worst, worst_first
from dbt_reach.impact.nodes import NodeWalk
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.tests import affected_tests
from dbt_reach.result.report import Affected, AffectedNode, Assessment, Change, ChangeKind, Checked, SnapshotStatus


def assess(
    base: Project,
    head: Project,
    snapshot: Snapshot | None,
    missing_snapshot: str | None,
    declared: Sequence[Consumer],
    stale_after: timedelta,
    now: datetime | None,
) -> Assessment:
    _require_one_project(base, head)
    share_equal_parts(head, base)
    head = with_production_config(_without_older_catalog(head, base), base)
    ledger, finder = Ledger(), EditFinder(Placement(base, head))
    edits = finder.find()
    sides = Sides(Schemas(with_borrowed_sql(finder, edits.uncompared)), finder.placement, finder.head_references)
    queries = snapshot and Queries(snapshot, sides.schemas)
    if queries:
        queries.links.require_match()

    macros = edited_build_macros(finder.placement)
    sides.everywhere = merged(ledger.record(_macro_change(id, head)).at_table_grain() for id in macros)
    walk = NodeWalk(sides, edits.by_id, ledger)
    walk.run()
    reached = [(walk.nodes[id], delta) for id, delta in sides.deltas.items() if id in walk.nodes]
    nodes = [_node(node, delta, ledger) for node, delta in [*reached, *affected_tests(walk)] if delta.traces]
    consumers = ConsumerWalk(sides, ledger)
    nodes += [_node(metric, delta, ledger) for metric, delta in consumers.affected_metrics()]
    card_walk = queries and CardWalk(queries, sides, ledger)
    if card_walk:
        card_walk.run()
    cards, dashboards = card_walk.affected() if card_walk else ([], [])
    exposures = dashboards + consumers.affected_exposures(declared, snapshot)

    _clear_harmless_additions(ledger, [*nodes, *cards, *exposures])
    is_additive = not any(change.breaking for change in ledger.changes)
    kinds = Counter(node.resource_type for node in head.nodes.values())
    stored = ((base.nodes.get(sides.key(node.unique_id)), node, delta) for node, delta in reached)
    return Assessment(
        project=head.name,
        changes=ledger.changes,
        nodes=worst_first(nodes),
        cards=worst_first(cards),
        exposures=worst_first(exposures),
        gaps=[
            *gaps.dbt_gaps(edits, ledger.unanalysed),
            *gaps.macro_gaps(macros),
            *gaps.snapshot_gaps(snapshot, missing_snapshot, is_additive),
        ],
        notes=list(gaps.notes(base, head, edits, ledger, len(card_walk.unbound) if card_walk else 0)),
        backfills=[
            found
            for old, new, delta in stored
            if old and (found := backfill(old, new, delta, ledger, edits.by_id.values()))
        ],
        snapshot=_status(snapshot, stale_after, now or datetime.now(UTC)) if snapshot else None,
        checked=Checked(
            models=kinds["model"] + kinds["snapshot"],
            tests=kinds["test"],
            metrics=len(consumers.metrics),
            cards=sum(card.listed for card in snapshot.cards) if snapshot else 0,
            dashboards=sum(dashboard.kind == "dashboard" for dashboard in snapshot.dashboards) if snapshot else 0,
            exposures=consumers.checked_exposures,
        ),
    )


def _require_one_project(base: Project, head: Project) -> None:
    if base.name != head.name and (head.manifest.metadata.project_name or base.nodes.keys().isdisjoint(head.nodes)):
        raise ReachError(
            f"{base.origin} is from the project {base.name!r} and {head.origin} from {head.name!r}. "
            "Give production's and the pull request's artifacts of one project."
        )


def _without_older_catalog(head: Project, base: Project) -> Project:
    """A head catalog that is older than production's would show production's own changes, backwards."""
    old, new = (project.catalog and generated_at(project.catalog.metadata) for project in (base, head))
    return replace(head, catalog=None) if old and new and new < old else head


def _macro_change(id: str, head: Project) -> Change:
    macro, name = (head.manifest.macros or {}).get(id), id.rpartition(".")[2]
    file = macro.original_file_path if macro else None
    return Change(unique_id=id, model=name, column=None, kind=ChangeKind.LOGIC_CHANGED, detail="was edited", file=file)


def _node(subject: Node | Consumer, delta: Delta, ledger: Ledger) -> AffectedNode:
    if isinstance(subject, Node):
        id, name, kind, file = subject.unique_id, subject.label, subject.resource_type, subject.original_file_path
    else:
        id, name, kind, file = subject.id, subject.name, subject.kind, None
    routes = ledger.routes(delta)
    effect, precision = worst(routes)
    cause = ledger.cause(delta, name)
    return AffectedNode(
        unique_id=id, name=name, kind=kind, file=file, effect=effect, precision=precision, cause=cause, routes=routes
    )


def _clear_harmless_additions(ledger: Ledger, affected: list[Affected]) -> None:
    added = {index for index, change in enumerate(ledger.changes) if change.kind is ChangeKind.ADDED}
    if added:
        added.difference_update(*(route.changes for item in affected for route in item.routes))
    for index in added:
        ledger.changes[index].breaking = False


def _status(snapshot: Snapshot, stale_after: timedelta, now: datetime) -> SnapshotStatus:
    made = snapshot.generated_at
    age = now - aware(made)
    return SnapshotStatus(
        source=snapshot.source,
        base_url=snapshot.base_url,
        generated_at=made,
        age_hours=round(max(age / timedelta(hours=1), 0), 1),
        stale=age > stale_after,
        coverage=round(snapshot.coverage, 4),
        table_only_cards=snapshot.count(Precision.TABLE),
        unresolved_cards=snapshot.count(Precision.UNRESOLVED),
    )
