"""What was measured, what follows from that without running anything, and how it all enters the report."""

from collections.abc import Mapping, Sequence

import msgspec

from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import sentence
from dbt_reach.measure.card_subjects import CardLinker
from dbt_reach.measure.recomputed import Scope
from dbt_reach.measure.subjects import Finding, not_measured, refusal
from dbt_reach.result.measured import Measured, Outcome, by_size
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, AffectedNode, Assessment, ChangeKind

_Key = tuple[object, ...]


class Findings:
    def __init__(self, scope: Scope, linkers: Sequence[CardLinker], refused: Mapping[str, str]) -> None:
        self._scope, self._linkers = scope, linkers
        self.refused = refused
        self.unchecked: dict[str, str] = {}
        """The models whose SQL the warehouse could not check, each with the reason."""
        self._found: dict[_Key, Finding] = {}

    def record(self, item: Affected, finding: Finding) -> None:
        self._found[_key(item)] = finding

    def recorded(self, item: Affected) -> Finding | None:
        return self._found.get(_key(item))

    def known(self, item: Affected) -> Finding | None:
        """What was recorded. Failing that, it is the same if every edit that reaches it left its model identical."""
        if finding := self.recorded(item):
            return finding
        changes = self._scope.changes_behind(item)
        if (
            item.effect is Effect.BREAKS
            or item.stale_behind
            or any(c.kind is not ChangeKind.LOGIC_CHANGED for c in changes)
        ):
            return None
        edited = [self._scope.reached.get(id) for id in self._scope.edits_behind(item)]
        causes = [self.recorded(node) if node else None for node in edited]
        if not causes or not all(cause and cause.is_identical for cause in causes):
            return None
        full_refresh = any(cause.measured.full_refresh for cause in causes if cause)
        return Finding(Measured(outcome=Outcome.SAME, full_refresh=full_refresh))

    def settle(self, report: Assessment) -> None:
        """Records all that is known of the report that was measured. Its indexes mean nothing in another one."""
        for item in (*report.nodes, *report.cards, *report.exposures):
            if finding := self.known(item):
                self.record(item, finding)

    def enter(self, report: Assessment, *, values: bool) -> None:
        runnable: list[AffectedNode | AffectedCard] = [*report.nodes, *report.cards]
        for item in runnable:
            if finding := self._of(item):
                item.measured = finding.measured if values else _without_values(finding.measured)
                if finding.breaks and item.effect is not Effect.BREAKS:
                    _mark_broken(item, f"the warehouse refuses it: {finding.measured.reason}")
        cards: dict[_Key, AffectedCard] = {(card.snapshot, card.id): card for card in report.cards}
        for exposure in report.exposures:
            shown = [cards[exposure.snapshot, id] for id in exposure.via_cards if (exposure.snapshot, id) in cards]
            broken = next((card for card in shown if card.effect is Effect.BREAKS and card.measured), None)
            if broken and exposure.effect is not Effect.BREAKS:
                _mark_broken(exposure, f"the warehouse refuses its card {broken.name}")
            if broken or exposure.effect is not Effect.BREAKS:
                exposure.measured = self._of_exposure(exposure, shown)
        for items in (report.nodes, report.cards, report.exposures):
            items.sort(key=lambda item: (-item.effect.rank, by_size(item.measured)))

    def _of(self, item: AffectedNode | AffectedCard) -> Finding | None:
        if isinstance(item, AffectedNode) and (phrase := self.refused.get(self._scope.key(item.unique_id))):
            return refusal(phrase)
        if item.stale_behind:
            return not_measured(f"it depends on {item.stale_behind}, which fails")
        return self.recorded(item)

    def _of_exposure(self, exposure: AffectedExposure, shown: Sequence[AffectedCard]) -> Measured:
        """A dashboard is as its worst card, and the same only if its filters are too."""
        inferred = self.recorded(exposure)
        if inferred and not exposure.stale_behind and not self.refused:
            return inferred.measured
        if exposure.snapshot is None:
            return not_measured("it has no query to run").measured
        parts = [card.measured or not_measured("one of its cards was not measured").measured for card in shown]
        if name := self._linkers[exposure.snapshot].reached_filter(exposure.id):
            parts.append(not_measured(f"the change reaches {name}, which the default view does not use").measured)
        if not parts:
            return not_measured("none of its cards was measured").measured
        worst = min(parts, key=by_size)
        if worst.outcome is Outcome.DIFFERS and any(part.largest_move is None for part in parts):
            # Its largest move is not known, so a policy must not take this one for it.
            return Measured(outcome=Outcome.DIFFERS, reason="not all of it has figures")
        return worst


def _key(item: Affected) -> _Key:
    if isinstance(item, AffectedNode):
        return (item.unique_id,)
    assert isinstance(item, AffectedCard | AffectedExposure)
    return type(item), item.source, item.snapshot, item.id


def _mark_broken(item: Affected, phrase: str) -> None:
    item.effect = Effect.BREAKS
    item.cause = msgspec.structs.replace(item.cause, message=sentence(phrase))
    item.routes = [msgspec.structs.replace(route, effect=Effect.BREAKS) for route in item.routes]


def _without_values(measured: Measured) -> Measured:
    columns = [msgspec.structs.replace(column, total_before=None, total_after=None) for column in measured.columns]
    return msgspec.structs.replace(measured, columns=columns)
