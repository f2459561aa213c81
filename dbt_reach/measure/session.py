"""Decides what is worth running, and in which order: the edited models first, then what reads them."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from dbt_reach.bi.queries import Queries
from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import count
from dbt_reach.measure.card_subjects import CardLinker
from dbt_reach.measure.doubts import doubt_about
from dbt_reach.measure.dry_runs import Checker
from dbt_reach.measure.inlining import Inliner, Linked
from dbt_reach.measure.not_measured import NotMeasurable, QueryFailed
from dbt_reach.measure.options import MeasureOptions
from dbt_reach.measure.outcomes import Findings
from dbt_reach.measure.recipes import Recipes
from dbt_reach.measure.recomputed import BOTH, Scope, Side
from dbt_reach.measure.runner import Runner
from dbt_reach.measure.subjects import Finding, Role, Subject, not_measured
from dbt_reach.measure.traits import Traits
from dbt_reach.measure.warehouse import Warehouse
from dbt_reach.result.measured import Outcome
from dbt_reach.result.report import Affected, AffectedCard, AffectedNode, Assessment

CardSql = Callable[[AffectedCard], str]

_BATCH = 100
_VOLATILE = re.compile(
    r"\b(\w*random\w*|rand\w*|\w*uuid\w*|newid|clock_timestamp|timeofday|any_value|any)\s*\(|\b(table)?sample\b", re.I
)


class Session:
    def __init__(
        self, scope: Scope, bi: Sequence[Queries], warehouse: Warehouse, traits: Traits, options: MeasureOptions
    ) -> None:
        self._scope, self._warehouse, self._options = scope, warehouse, options
        recipes = Recipes(scope, warehouse)
        self._inliner = Inliner(scope, recipes, traits)
        self._checker = Checker(scope, recipes, self._inliner, warehouse, options.say)
        self._runner = Runner(self._inliner, self._checker, warehouse, traits, self._show_error)
        self._linkers = [CardLinker(queries, scope, self._inliner) for queries in bi]
        self.findings = Findings(scope, self._linkers, self._inliner.refused)

    def run(self, report: Assessment, card_sql: CardSql) -> Findings:
        scope = self._scope
        edited = [id for id in scope.in_build_order(scope.edits.by_id) if scope.find(id, Side.HEAD)]
        self._check(edited, "edited model")
        causes = {id for item in (*report.nodes, *report.cards) for id in scope.edits_behind(item)}
        # What the edited models leave of the budget is for the dashboards.
        with self._warehouse.keeping(self._options.budget / 2):
            for id in edited:
                if id in causes and id in scope.reached and scope.reached[id].kind != "test":
                    self._measure_edited(id, scope.reached[id])
        tests = [node for node in report.nodes if node.kind == "test"]
        self._measure_readers([*_most_used_first(report), *tests], card_sql)
        self._check([id for id, node in scope.reached.items() if not self.findings.known(node)], "model")
        return self.findings

    def _check(self, ids: Iterable[str], noun: str) -> None:
        nodes = ((id, self._scope.find(id, Side.HEAD)) for id in self._scope.in_build_order(ids))
        queries = [id for id, node in nodes if node and node.resource_type in ("model", "snapshot")]
        if queries:
            self._options.say(f"Checking {count(len(queries), noun)}")
        for id in queries:
            try:
                self._checker.check_node(id)
            except NotMeasurable as reason:
                self.findings.unchecked[id] = str(reason)

    def _measure_edited(self, id: str, node: AffectedNode) -> None:
        if node.effect is Effect.BREAKS or id in self._inliner.refused:
            return
        self._options.say(f"Comparing {node.name}")
        try:
            subject = self._subject(node, Role.MODEL, partial(self._inliner.node, id), own=id)
            finding = self._runner.measure([subject])[subject]
        except NotMeasurable as reason:
            finding = not_measured(reason)
        if finding.breaks:
            self._inliner.refused[id] = str(finding.measured.reason)
        self.findings.record(node, finding)

    def _measure_readers(self, items: Sequence[AffectedCard | AffectedNode], card_sql: CardSql) -> None:
        pending = [item for item in items if item.effect is Effect.CHANGES and not self.findings.known(item)]
        for start in range(0, len(pending), _BATCH):
            batch = pending[start : start + _BATCH]
            self._options.say(f"Comparing cards and tests: {start + 1} to {start + len(batch)} of {len(pending)}")
            subjects = {}
            for item in batch:
                try:
                    subjects[self._reader(item, card_sql)] = item
                except NotMeasurable as reason:
                    self.findings.record(item, not_measured(reason))
            for subject, finding in self._runner.measure(list(subjects)).items():
                self.findings.record(subjects[subject], self._with_blame(subject, finding))

    def _reader(self, item: AffectedCard | AffectedNode, card_sql: CardSql) -> Subject:
        if item.stale_behind:
            raise NotMeasurable(f"it depends on {item.stale_behind}, which fails")
        self._warehouse.require_time()
        if isinstance(item, AffectedNode):
            id = self._scope.key(item.unique_id)
            return self._subject(item, Role.TEST, partial(self._inliner.node, id), own=id)
        query_on, doubt = self._linkers[item.snapshot].linking(item.id, card_sql(item))
        return self._subject(item, Role.CARD, query_on, doubt=doubt)

    def _subject(
        self,
        item: Affected,
        role: Role,
        query_on: Callable[[Side], Linked],
        own: str | None = None,
        doubt: str | None = None,
    ) -> Subject:
        inliner = self._inliner
        base, head = map(query_on, BOTH)
        behind = [(id, query.side) for query in (base, head) for id in inliner.behind(query)]
        ids = {id for id, _ in behind} | ({own} if own else set())
        texts = [base.sql, head.sql, *(inliner.node(id, side).sql for id, side in behind)]
        return Subject(
            role,
            base,
            head,
            doubt=doubt or doubt_about(self._scope, item, ids) or self._empty_among(ids),
            full_refresh=inliner.any_incremental(ids),
            base_again=query_on(Side.BASE_AGAIN) if any(map(_VOLATILE.search, texts)) else None,
        )

    def _empty_among(self, ids: set[str]) -> str | None:
        """A count over no rows is 0 on both sides, whatever the edit."""
        for id in sorted(ids & self._scope.reached.keys()):
            finding = self.findings.recorded(self._scope.reached[id])
            if finding and finding.measured.outcome is Outcome.EMPTY:
                return f"{self._scope.label(id)} has no rows on either side"
        return None

    def _with_blame(self, subject: Subject, finding: Finding) -> Finding:
        """A reader that fails on today's data may only have met the failure of a model behind it."""
        if not finding.breaks:
            return finding
        with suppress(NotMeasurable):
            for id in self._inliner.behind(subject.head):
                if self._scope.node(id, Side.HEAD).resource_type == "model" and (phrase := self._runner.failure(id)):
                    self._inliner.refused[id] = phrase
                    break
        try:
            self._inliner.behind(subject.head)
        except NotMeasurable as reason:
            return not_measured(reason)
        return finding

    def _show_error(self, failure: QueryFailed) -> None:
        if self._options.values:
            self._options.say(f"The warehouse says: {failure.detail}")


def _most_used_first(report: Assessment) -> list[AffectedCard]:
    """By their dashboards' views, then their own. Without those, the report's order of importance holds."""
    views = {(exposure.snapshot, exposure.id): exposure.use.views or 0 for exposure in report.exposures}

    def use(card: AffectedCard) -> tuple[int, int]:
        most_viewed = max((views.get((card.snapshot, id), 0) for id in card.dashboards), default=-1)
        return most_viewed, card.use.views or 0

    return sorted(report.cards, key=use, reverse=True)
