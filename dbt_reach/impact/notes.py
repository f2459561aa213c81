"""Limits of an answer that are worth knowing, and do not affect the verdict."""

from collections.abc import Iterator, Sequence

from dbt_reach.bi.sync_lag import failing_until_sync
from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import count, series, some
from dbt_reach.impact.delta import LimitKind
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.walks import Findings
from dbt_reach.result.report import AffectedCard


def notes(findings: Findings, cards: Sequence[AffectedCard]) -> Iterator[str]:
    edits = findings.project.sides.edits
    yield from _failing_until_sync(findings, cards)
    yield from _public_models(findings.project)
    yield from _new_columns_untried(findings)
    yield from _possible_pivots(findings)
    if edits.by_id and not edits.base.catalog:
        yield "There is no base catalog, so the columns and types of sources are not known."
    yield from edits.notes


def _failing_until_sync(findings: Findings, cards: Sequence[AffectedCard]) -> Iterator[str]:
    dropped = {id: delta.lost for id, delta in findings.project.deltas.items() if delta.lost and not delta.is_not_built}
    if not dropped:
        return
    for index, (queries, _) in enumerate(findings.bi):
        broken = {card.id for card in cards if card.snapshot == index and card.effect is Effect.BREAKS}
        failing = [card for card in failing_until_sync(queries, dropped) if card.id not in broken]
        if failing:
            databases = sorted({queries.by_id[card.queries[0]].connection for card in failing})
            options = " ".join(f"--database-id {id}" for id in databases)
            yield (
                f"{count(len(failing), 'card')} will fail from the deploy until {queries.snapshot.source.title()}'s "
                f"next schema sync. Run `dbt-reach sync {options}` after the deploy."
            )


def _public_models(found: ProjectDelta) -> Iterator[str]:
    """A manifest does not say who refs its public models."""
    base = found.sides.base
    differing = [id for id, delta in found.deltas.items() if delta.traces]
    nodes = (base.nodes[id] for id in dict.fromkeys([*differing, *found.displaced]) if id in base.nodes)
    names = [node.label for node in nodes if node.access == "public" and node.package_name == base.name]
    if names:
        yield (
            f"{some(names, 3)} {'is' if len(names) == 1 else 'are'} public, so other dbt projects may read "
            f"{'it' if len(names) == 1 else 'them'}. Those were not checked."
        )


def _possible_pivots(findings: Findings) -> Iterator[str]:
    if names := [limit.label for _, limit in findings.limits(LimitKind.POSSIBLE_PIVOT)]:
        yield f"The columns of {some(names, 3)} may differ: Jinja there queries rows that this change reaches."


def _new_columns_untried(findings: Findings) -> Iterator[str]:
    ids = {id for id, _ in findings.limits(LimitKind.NEW_COLUMNS_UNTRIED)}
    models = len(ids & findings.project.sides.head_nodes.keys())
    counts = [count(number, noun) for number, noun in ((models, "model"), (len(ids) - models, "card")) if number]
    if counts:
        yield f"{series(counts)} on a table with new columns could not be checked against them."
