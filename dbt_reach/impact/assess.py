"""The whole pipeline, from two projects and any BI snapshots to a report that is not yet judged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.edits.finder import find_edits
from dbt_reach.impact.ages import base_status, snapshot_statuses
from dbt_reach.impact.backfills import backfills
from dbt_reach.impact.dashboards import BiListing
from dbt_reach.impact.findings import Findings, follow_everything
from dbt_reach.impact.gaps import gaps, notes
from dbt_reach.impact.listing import Listing, Outcome, pooled, worst_first
from dbt_reach.impact.sides import Sides
from dbt_reach.result.report import AffectedCard, AffectedExposure, AffectedNode, Assessment, Checked


def assess(
    base: Project,
    head: Project,
    snapshot: Snapshot | None,
    missing_snapshot: str | None,
    declared: Sequence[Consumer],
    stale_after: timedelta,
    now: datetime | None,
) -> Assessment:
    schemas = Schemas(base)
    bi = [Queries(snapshot, schemas)] if snapshot else []
    missing = [missing_snapshot] if missing_snapshot else []
    return assess_change(schemas, head, bi=bi, missing=missing, declared=declared, stale_after=stale_after, now=now)


def assess_change(
    schemas: Schemas,
    head: Project,
    *,
    bi: Sequence[Queries] = (),
    missing: Sequence[str] = (),
    declared: Sequence[Consumer] = (),
    stale_after: timedelta = timedelta(hours=24),
    now: datetime | None = None,
) -> Assessment:
    """`schemas` is production's, and each of `bi` is built on it. `missing` names BI snapshots that do not exist."""
    edits = find_edits(schemas.project, head)
    if edits.base is not schemas.project:
        # It has borrowed SQL from this head, which must not get into what the caller keeps.
        schemas = Schemas(edits.base)
        bi = [Queries(queries.snapshot, schemas) for queries in bi]
    for queries in bi:
        queries.links.require_match()

    findings = follow_everything(Sides(edits, schemas), bi, declared)

    listing = Listing(findings.every_trace())
    nodes = list(_nodes(findings, listing))
    cards: list[AffectedCard] = []
    exposures: list[AffectedExposure] = []
    for index, (queries, deltas) in enumerate(findings.bi):
        its_cards, its_dashboards = BiListing(queries.snapshot, index, deltas, listing).affected()
        cards += its_cards
        exposures += its_dashboards
    exposures += sorted(_exposures(findings, listing, len(declared)), key=lambda exposure: exposure.name)
    changes = listing.changes([*nodes, *cards, *exposures])
    is_additive = not any(change.breaking for change in changes)

    now = now or datetime.now(UTC)
    snapshots = snapshot_statuses([queries.snapshot for queries in bi], stale_after, now)
    return Assessment(
        project=head.name,
        changes=changes,
        nodes=worst_first(nodes),
        cards=worst_first(cards),
        exposures=worst_first(exposures),
        gaps=list(gaps(findings, missing, is_additive)),
        notes=list(notes(findings)),
        backfills=backfills(findings.project),
        snapshot=snapshots[0] if snapshots else None,
        snapshots=snapshots,
        dbt_snapshot=base_status(edits.base, stale_after, now),
        checked=_checked(findings),
    )


def _nodes(findings: Findings, listing: Listing) -> Iterator[AffectedNode]:
    head_nodes = findings.project.sides.head_nodes
    relations = [(head_nodes[id], delta) for id, delta in findings.project.deltas.items() if id in head_nodes]
    for node, delta in relations + findings.tests:
        if delta.traces:
            yield AffectedNode(
                unique_id=node.unique_id,
                name=node.label,
                kind=node.resource_type,
                file=node.original_file_path,
                **listing.outcome(delta, node.label)._asdict(),
            )
    for id, delta in findings.metric_deltas.items():
        if delta.traces and not delta.gone:
            metric = findings.metrics[id]
            outcome = listing.outcome(delta, metric.name)
            yield AffectedNode(unique_id=id, name=metric.name, kind=metric.kind, **outcome._asdict())


def _exposures(findings: Findings, listing: Listing, declared: int) -> Iterator[AffectedExposure]:
    for position, (exposure, delta) in enumerate(findings.exposures):
        if delta.traces:
            yield AffectedExposure(
                source="declared" if position < declared else "dbt",
                id=exposure.id,
                name=exposure.name,
                kind=exposure.kind,
                url=exposure.url,
                owner=dict(exposure.owner),
                meta=dict(exposure.meta),
                **Outcome.of(listing.cause(delta), pooled(listing.routes(delta)))._asdict(),
            )


def _checked(findings: Findings) -> Checked:
    kinds = Counter(node.resource_type for node in findings.project.sides.head.nodes.values())
    snapshots = [followed.queries.snapshot for followed in findings.bi]
    return Checked(
        models=kinds["model"] + kinds["snapshot"],
        tests=kinds["test"],
        metrics=len(findings.metrics),
        cards=sum(card.listed for snapshot in snapshots for card in snapshot.cards),
        dashboards=sum(each.kind == "dashboard" for snapshot in snapshots for each in snapshot.dashboards),
        exposures=len(findings.exposures),
    )
