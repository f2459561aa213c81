"""What a reviewer reads below the verdict, in order."""

from collections.abc import Iterator, Sequence
from itertools import chain

from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import count, some
from dbt_reach.report import wording
from dbt_reach.report.entries import Entry, Section, Span, first, grouped, line
from dbt_reach.report.findings import Findings
from dbt_reach.result.reading import card_key, exposure_key
from dbt_reach.result.report import Backfill, Gap, Report
from dbt_reach.result.verdict import Hit, Override, Verdict


def sections(report: Report, limit: int) -> list[Section]:
    """`limit` bounds the length of each list."""
    findings = Findings(report, limit)
    found = [
        findings.edits(),
        findings.affected(Effect.BREAKS),
        findings.affected(Effect.CHANGES),
        Section("Backfills", first(report.backfills, limit, _backfill), count(len(report.backfills), "model")),
        Section("Policy", _policy(report, limit)),
        Section("Overrides", first(list(_overrides(report)), limit, lambda entry: entry)),
        Section("Not checked", first(report.gaps, limit, lambda gap: _gap(gap, limit))),
        Section("Notes", first(report.notes, limit, line), count(len(report.notes), "note")),
        findings.exposures(),
    ]
    return [section for section in found if section.entries]


def _backfill(backfill: Backfill) -> Entry:
    outcome = "will fail its next incremental run:" if backfill.fails else "may need a full refresh:"
    return Entry([Span(backfill.name, "code"), Span(f"{outcome} {backfill.reason}")])


def _gap(gap: Gap, limit: int) -> Entry:
    names = [name for id in gap.subjects if (name := id.split(".", 2)[-1]) not in gap.message.split()]
    return Entry([Span(gap.message)], [line(some(names, limit))] if names else [])


def _policy(report: Report, limit: int) -> list[Entry]:
    verdict = report.policy_verdict
    if verdict is None:
        return []
    hits = sorted(verdict.hits, key=lambda hit: -hit.decision.rank)
    rules = grouped(hits, lambda hit: (hit.rule_id, hit.decision))
    titles = _titles(report)
    entries = first(rules, limit, lambda hits: _rule(hits, titles, limit)) or [line("No rule fired.")]
    entries += first(
        verdict.notifications, limit, lambda note: line(f"Notify {note.target or note.channel}: {note.message}")
    )
    for title, models in (("Build", verdict.build_set), ("Test", verdict.test_set)):
        if models:
            entries.append(line(f"{title}: {some(models, limit)}"))
    return entries + first(verdict.warnings, limit, line)


def _titles(report: Report) -> dict[str, str]:
    """What people call the cards and dashboards that hits list by id."""
    exposures = {exposure_key(exposure): exposure.name for exposure in report.exposures}
    return exposures | {card_key(report, card): card.name for card in report.cards}


def _rule(hits: Sequence[Hit], titles: dict[str, str], limit: int) -> Entry:
    rule = hits[0]
    decision = {
        Verdict.BLOCK: Span("blocks", "breaks"),
        Verdict.WARN: Span("warns", "changes"),
        Verdict.ALLOW: Span("allows"),
    }[rule.decision]
    described = [Span(f"({rule.description.strip().removesuffix('.')})", "faint")] if rule.description else []
    return Entry([decision, Span(rule.rule_id, "code"), *described], first(hits, limit, lambda hit: _hit(hit, titles)))


def _hit(hit: Hit, titles: dict[str, str]) -> Entry:
    subject = wording.dotted(hit.change_model, hit.change_column)
    spans = [Span("on"), Span(subject, "code")] if subject else [Span("on the pull request as a whole")]
    if hit.matched_columns:
        spans.append(Span(f"({some(hit.matched_columns, wording.NAMES_IN_A_LINE)})"))
    if reached := [titles.get(name, name) for name in hit.matched_reach]:
        spans.append(Span(f"reaching {some(reached, wording.NAMES_IN_A_LINE)}"))
    if hit.fired_on_unknown:
        why = "a value that it asks for is missing" if hit.unknown_cause == "missing" else "it could not be evaluated"
        spans.append(Span(f"(the rule fails closed, and {why})", "faint"))
    if hit.overridden:
        spans.append(Span(f"(lowered from {hit.original_decision} by an override)", "faint"))
    return Entry(spans)


def _overrides(report: Report) -> Iterator[Entry]:
    def entries(overrides: list[Override], outcome: str) -> Iterator[Entry]:
        for override in overrides:
            target = Span(wording.dotted(override.model, override.column), "code")
            spans = [Span(f"{override.verb} on"), target, Span(f"{outcome}: {override.reason}")]
            yield Entry(spans, aside=override.note)

    return chain(
        entries(report.overrides, "was applied"),
        entries(report.ineffective_overrides, "lowered nothing"),
        entries(report.stale_overrides, "is stale and was ignored"),
        map(line, report.override_warnings),
    )
