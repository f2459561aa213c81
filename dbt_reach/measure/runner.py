"""Runs comparisons, many to a statement, so that the models behind them are computed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dbt_reach.measure.comparison_sql import Comparison, Figures, by_move, column_move
from dbt_reach.measure.dry_runs import Checker
from dbt_reach.measure.inlining import Inliner, Linked
from dbt_reach.measure.not_measured import NotMeasurable, QueryFailed, TimedOut
from dbt_reach.measure.recomputed import Side
from dbt_reach.measure.shapes import Kind, Shapes, pair_up
from dbt_reach.measure.subjects import Finding, Role, Subject, not_measured, refusal
from dbt_reach.measure.traits import Traits
from dbt_reach.measure.warehouse import Warehouse
from dbt_reach.result.measured import Measured, Outcome
from dbt_reach.sql.splicing import with_steady_rows

_ROWS_WORTH_A_SHORTCUT = 50_000
"""A larger model that is seen to differ is not compared row by row."""
_TEST_FIGURES = {
    "before": "before_side.reach_failures",
    "after": "after_side.reach_failures",
    "stopped": "before_side.reach_stops",
    "stops": "after_side.reach_stops",
}


@dataclass(frozen=True)
class _Job:
    subject: Subject
    comparison: Comparison
    base: Linked
    head: Linked

    @property
    def queries(self) -> dict[str, Linked]:
        return dict(zip(self.comparison.ctes, (self.base, self.head), strict=True))

    @property
    def figures(self) -> dict[str, str]:
        return _TEST_FIGURES if self.subject.role is Role.TEST else self.comparison.figures()

    @property
    def source(self) -> str:
        if self.subject.role is Role.TEST:
            return "{} before_side cross join {} after_side".format(*self.comparison.ctes)
        return self.comparison.source()


class Runner:
    def __init__(
        self,
        inliner: Inliner,
        checker: Checker,
        warehouse: Warehouse,
        traits: Traits,
        show_error: Callable[[QueryFailed], object],
    ) -> None:
        self._inliner, self._checker, self._warehouse, self._traits = inliner, checker, warehouse, traits
        self._show_error = show_error
        self._failures: dict[str, str | None] = {}

    def measure(self, subjects: Sequence[Subject]) -> dict[Subject, Finding]:
        """The most important come first, and are the last to go without when time runs out."""
        findings: dict[Subject, Finding] = {}
        jobs = []
        for number, subject in enumerate(subjects):
            try:
                prepared = self._prepare(subject, number)
            except NotMeasurable as reason:
                prepared = not_measured(reason)
            if isinstance(prepared, Finding):
                findings[subject] = prepared
            else:
                jobs.append(prepared)
        for batch in [jobs] if self._traits.shares_ctes else [[job] for job in jobs]:
            findings |= self._run(batch)
        return {subject: _qualified(findings[subject], subject) for subject in subjects}

    def failure(self, id: str) -> str | None:
        """Why a model's query fails on today's data on the head, if it does so there alone."""
        if id not in self._failures:
            subject = Subject(Role.MODEL, self._inliner.node(id, Side.BASE), self._inliner.node(id, Side.HEAD))
            finding = self.measure([subject])[subject]
            self._failures[id] = finding.measured.reason if finding.breaks else None
        return self._failures[id]

    def _prepare(self, subject: Subject, number: int) -> _Job | Finding:
        """A job, unless something cheaper has settled it."""
        before = self._checker.base_columns(subject.base)
        try:
            after = self._checker.columns(subject.head)
        except QueryFailed as failure:
            self._checker.require_own_fault(failure, subject.base, subject.head)
            return refusal(failure)
        shapes = pair_up(before, after)
        if shapes.difference:
            refused = self._run_alone(subject, pair_up(after, after)) if subject.role is Role.MODEL else None
            return refused or Finding(Measured(outcome=Outcome.DIFFERS, reason=shapes.difference))
        job = self._job(subject, number, shapes, subject.head)
        if subject.role is Role.MODEL and self._traits.row_hash and not subject.base_again:
            return self._summarised(job) or job
        return job

    def _run_alone(self, subject: Subject, shapes: Shapes) -> Finding | None:
        """A model that cannot be compared may still fail on today's data. None unless it does."""
        job = _Job(subject, Comparison(0, shapes, self._traits, self._inliner.dialect), subject.head, subject.head)
        try:
            self._figures([job])
        except NotMeasurable as failure:
            finding = self._failed(job, failure)
            return finding if finding.breaks else None
        return None

    def _job(self, subject: Subject, number: int, shapes: Shapes, head: Linked) -> _Job:
        base, dialect = subject.base, self._inliner.dialect
        if subject.role is Role.CARD:
            sortable = [pair for pair in shapes.pairs if pair.kind is not Kind.OTHER]
            base = replace(base, sql=with_steady_rows(base.sql, dialect, [pair.before + 1 for pair in sortable]))
            head = replace(head, sql=with_steady_rows(head.sql, dialect, [pair.after + 1 for pair in sortable]))
        return _Job(subject, Comparison(number, shapes, self._traits, dialect), base, head)

    def _summarised(self, job: _Job) -> Finding | None:
        """None when only comparing rows can tell, or when that is cheap too."""
        comparison = job.comparison
        body = f"{comparison.summary(0)}\nunion all\n{comparison.summary(1)}"
        try:
            rows = self._warehouse.rows(self._inliner.statement(job.queries, body, shared=False))
        except QueryFailed:
            return None
        (_, before, old_checksum, *old_totals), (_, after, new_checksum, *new_totals) = sorted(rows)
        if before and (before, old_checksum) == (after, new_checksum):
            measured = Measured(outcome=Outcome.SAME, rows_before=before, rows_after=after, rows_differing=0)
            return Finding(measured, is_identical=comparison.shapes.keeps_layout)
        names = [pair.name for pair in comparison.shapes.pairs if pair.has_total]
        moves = [move for move in map(column_move, names, old_totals, new_totals) if move.move or move.from_zero]
        if max(before, after) > _ROWS_WORTH_A_SHORTCUT and (moves or before != after):
            return Finding(
                Measured(outcome=Outcome.DIFFERS, rows_before=before, rows_after=after, columns=by_move(moves))
            )
        return None

    def _run(self, jobs: list[_Job]) -> dict[Subject, Finding]:
        if not jobs:
            return {}
        try:
            rows = self._figures(jobs)
        except NotMeasurable as failure:
            if len(jobs) == 1:
                return {jobs[0].subject: self._failed(jobs[0], failure)}
            # Halving finds a faulty query soonest. But each half of a slow batch could use up a whole time limit.
            middle = len(jobs) // 2
            parts = [[job] for job in jobs] if isinstance(failure, TimedOut) else [jobs[:middle], jobs[middle:]]
            return {subject: finding for part in parts for subject, finding in self._run(part).items()}
        return {job.subject: self._read(job, figures) for job, figures in zip(jobs, rows, strict=True)}

    def _figures(self, jobs: Sequence[_Job]) -> list[Figures]:
        """One row for each job, filled up with zeros to the widest."""
        wanted = [job.figures for job in jobs]
        width = max(map(len, wanted))
        selects = []
        for position, (job, figures) in enumerate(zip(jobs, wanted, strict=True)):
            values = [str(position), *figures.values(), *["0"] * (width - len(figures))]
            items = (f"{self._traits.as_double.format(value)} as reach_f{n}" for n, value in enumerate(values))
            selects.append(f"select {', '.join(items)} from {job.source}")
        queries = {name: query for job in jobs for name, query in job.queries.items()}
        rows = self._warehouse.rows(self._inliner.statement(queries, "\nunion all\n".join(selects)))
        numbers = [[None if value is None else float(value) for value in row] for row in rows]
        by_position = {row[0]: row[1:] for row in numbers}
        # A test whose `fail_calc` is no aggregate returns no row when nothing fails.
        return [dict(zip(figures, by_position.get(n, ()), strict=False)) for n, figures in enumerate(wanted)]

    def _read(self, job: _Job, figures: Figures) -> Finding:
        if job.subject.role is Role.TEST:
            return _test_finding(figures)
        measured = job.comparison.read(figures)
        if measured.outcome is Outcome.DIFFERS and job.subject.base_again:
            try:
                if self._control(job).outcome is Outcome.DIFFERS:
                    return not_measured("its result differs from run to run")
            except NotMeasurable as reason:
                return not_measured(reason)
        is_exact = measured.outcome is Outcome.SAME and not figures.get("inexact")
        return Finding(measured, is_identical=is_exact and job.comparison.shapes.keeps_layout)

    def _control(self, job: _Job) -> Measured:
        """Compares production with itself."""
        subject, columns = job.subject, self._checker.base_columns(job.subject.base)
        control = self._job(subject, 0, pair_up(columns, columns), subject.base_again or subject.base)
        return control.comparison.read(self._figures([control])[0])

    def _failed(self, job: _Job, failure: NotMeasurable) -> Finding:
        if isinstance(failure, QueryFailed):
            self._show_error(failure)
        if not isinstance(failure, QueryFailed) or not failure.is_fault:
            return not_measured(failure)
        try:
            self._control(job)
        except NotMeasurable as reason:
            return not_measured(f"production's SQL does not run here: {reason}")
        return refusal(f"on today's data, {failure}")


def _test_finding(figures: Figures) -> Finding:
    if not figures:
        return not_measured("its fail_calc gives no number")
    before, after = int(figures["before"] or 0), int(figures["after"] or 0)
    outcome = Outcome.SAME if before == after else Outcome.DIFFERS
    if figures["stops"] and not figures["stopped"]:
        outcome = Outcome.FAILS
    return Finding(Measured(outcome=outcome, rows_before=before, rows_after=after))


def _qualified(finding: Finding, subject: Subject) -> Finding:
    if subject.doubt and finding.measured.outcome in (Outcome.SAME, Outcome.EMPTY):
        return not_measured(subject.doubt)
    finding.measured.full_refresh = subject.full_refresh and finding.measured.rows_before is not None
    return finding
