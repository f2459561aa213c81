"""How one affected thing is named in a list: its kind, its name, and what helps to judge how much it matters."""

from collections.abc import Iterator

from dbt_reach.core.graph import Effect, Precision
from dbt_reach.core.phrases import some
from dbt_reach.report import wording
from dbt_reach.report.entries import Span
from dbt_reach.result.measured import Outcome
from dbt_reach.result.owners import owner
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, AffectedNode, Report


def name(item: Affected) -> Span:
    if isinstance(item, AffectedCard | AffectedExposure):
        return Span(item.name, "name", item.url, item)
    return Span(item.name, "code", about=item)


def use(item: AffectedCard | AffectedExposure) -> Iterator[str]:
    if item.use.personal:
        yield "personal"
    if item.use.last_used:
        yield f"last used {item.use.last_used:%Y-%m-%d}"


class Naming:
    def __init__(self, report: Report) -> None:
        self._snapshots = report.snapshots
        self._dashboards = {(exposure.snapshot or 0, exposure.id): exposure.name for exposure in report.exposures}

    def spans(self, item: Affected, under: Affected | None = None) -> list[Span]:
        """A card that stands `under` its dashboard repeats nothing that is said there."""
        spans = [Span(wording.kind(item), "faint"), name(item)]
        if isinstance(item, AffectedNode) and item.file and item.effect is Effect.BREAKS:
            spans.append(Span(wording.place(item.file, item.cause.line), "path"))
        remarks = list(self._remarks(item))
        if under:
            said = set(self._remarks(under))
            remarks = [remark for remark in remarks if remark not in said]
        elif isinstance(item, AffectedCard):
            remarks.insert(0, self._whereabouts(item))
        if remarks:
            spans.append(Span(f"({'; '.join(remarks)})", "faint"))
        return spans

    def _remarks(self, item: Affected) -> Iterator[str]:
        if isinstance(item, AffectedExposure) and (named := owner(item)):
            yield f"owner {named}"
        if isinstance(item, AffectedCard | AffectedExposure):
            yield from use(item)
            if len(self._snapshots) > 1 and item.snapshot is not None:
                yield f"in {self._snapshots[item.snapshot].label}"
        if item.precision is not Precision.COLUMN:
            yield "table grain"
        if item.measured and item.measured.outcome is Outcome.NOT_MEASURED and item.effect is Effect.CHANGES:
            yield ": ".join(filter(None, ["not measured", item.measured.reason]))

    def _whereabouts(self, card: AffectedCard) -> str:
        names = [self._dashboards.get((card.snapshot, id), f"dashboard {id}") for id in card.dashboards]
        return f"on {some(names, 1)}" if names else "on no dashboard"
