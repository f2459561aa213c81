"""The whole pipeline, from two projects and any BI snapshots to a report that is not yet judged."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from dbt_reach.bi.outside_tables import OutsideTables
from dbt_reach.bi.queries import Queries
from dbt_reach.core.graph import Consumer
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.edits.finder import find_edits
from dbt_reach.impact.ages import base_status, snapshot_statuses
from dbt_reach.impact.backfills import backfills
from dbt_reach.impact.bi_listing import BiListing
from dbt_reach.impact.gaps import gaps
from dbt_reach.impact.listing import Listing, Outcome, pooled, stale_behind, worst_first
from dbt_reach.impact.not_checked import Coverage
from dbt_reach.impact.notes import notes
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.stand_ins import StandIns
from dbt_reach.impact.unseen_vars import unseen_var_edits
from dbt_reach.impact.walks import Findings, follow_everything
from dbt_reach.impact.wrong_base import require_production
from dbt_reach.result.report import AffectedExposure, AffectedNode, Assessment, Checked


def assess_change(
    schemas: Schemas,
    head: Project,
    *,
    bi: Sequence[Queries] = (),
    missing: Sequence[str] = (),
    declared: Sequence[Consumer] = (),
    outside_tables: OutsideTables | None = None,
    refused: Mapping[str, str] | None = None,
    edited_vars: Collection[str] = (),
    stale_after: timedelta = timedelta(hours=24),
    now: datetime | None = None,
) -> Assessment:
    """`schemas` is production's, and each of `bi` is built on it. `missing` names BI snapshots that do not exist.

    `refused` has the nodes that a warehouse is known to refuse, each with a phrase that follows its name.
    `edited_vars` are those that git shows to be edited.
    """
    now = now or datetime.now(UTC)
    base = schemas.project
    edits = find_edits(base, head)
    if edits.base is not base:
        # It has borrowed SQL from this head, which must not get into what the caller keeps.
        schemas = Schemas(edits.base)
        bi = [Queries(queries.snapshot, schemas) for queries in bi]
    sides = Sides(edits, schemas, now, refused or {})
    stand_ins = StandIns(sides, outside_tables or OutsideTables())
    for queries in bi:
        require_production(queries, stand_ins)

    findings = follow_everything(sides, bi, stand_ins, declared)

    report = _listed(findings, stand_ins, len(declared))
    report.snapshots = snapshot_statuses([queries.snapshot for queries in bi], stale_after, now)
    report.snapshot = report.snapshots[0] if report.snapshots else None
    report.dbt_snapshot = base_status(base, stale_after, now)
    report.gaps = [*gaps(findings, report, missing), *unseen_var_edits(sides, edited_vars)]
    report.notes = list(notes(findings, report.cards))
    return report


def _listed(findings: Findings, stand_ins: StandIns, declared: int) -> Assessment:
    """A report of what changed and what that reaches."""
    found = findings.project
    listing = Listing(findings.every_trace())
    kinds = Counter(node.resource_type for node in found.sides.head.nodes.values())
    report = Assessment(
        project=found.sides.head.name,
        changes=[],
        nodes=worst_first(list(_nodes(findings, listing))),
        cards=[],
        exposures=[],
        gaps=[],
        backfills=backfills(found),
        relies_on=findings.relies_on(),
        checked=Checked(
            models=kinds["model"] + kinds["snapshot"],
            tests=kinds["test"],
            metrics=len(findings.metrics),
            exposures=len(findings.exposures),
        ),
    )
    reached_tables = found.reached_tables() if findings.bi else set()
    for index, (queries, deltas) in enumerate(findings.bi):
        coverage = Coverage(queries, index, stand_ins, reached_tables)
        _add_snapshot(report, BiListing(queries, index, deltas, listing), coverage)
    report.exposures += sorted(_exposures(findings, listing, declared), key=lambda exposure: exposure.name)
    report.cards, report.exposures = worst_first(report.cards), worst_first(report.exposures)
    report.not_checked.sort(key=lambda card: not card.within_reach)
    report.changes = listing.changes([*report.nodes, *report.cards, *report.exposures])
    return report


def _add_snapshot(report: Assessment, bi: BiListing, coverage: Coverage) -> None:
    cards, dashboards = bi.affected()
    not_checked = list(coverage.not_checked(affected={card.id for card in cards}))
    report.cards += cards
    report.exposures += dashboards
    report.repaired += bi.repaired()
    report.not_checked += not_checked

    snapshot, checked = bi.queries.snapshot, report.checked
    checked.cards += sum(card.listed for card in snapshot.cards)
    checked.dashboards += sum(dashboard.kind == "dashboard" for dashboard in snapshot.dashboards)
    checked.cards_reading_dbt = (checked.cards_reading_dbt or 0) + coverage.cards_reading_dbt()
    checked.cards_not_checked += len(not_checked)
    checked.dashboards_not_checked += coverage.dashboards_not_checked(affected={each.id for each in dashboards})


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
            outcome = Outcome.of(listing.cause(delta), pooled(listing.routes(delta)), stale_behind(delta))
            yield AffectedExposure(
                source="declared" if position < declared else "dbt",
                id=exposure.id,
                name=exposure.name,
                kind=exposure.kind,
                url=exposure.url,
                owner=dict(exposure.owner),
                meta=dict(exposure.meta),
                **outcome._asdict(),
            )
