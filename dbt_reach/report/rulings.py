"""The sections on the verdict: the rules that fired, pragmas, approvals, and the ways past a block."""

from collections.abc import Iterator, Sequence
from itertools import chain

from dbt_reach.core.phrases import count, series, some
from dbt_reach.report import wording
from dbt_reach.report.entries import Entry, Section, Span, first, grouped, line
from dbt_reach.result.reading import card_key, exposure_key
from dbt_reach.result.report import Report
from dbt_reach.result.verdict import Hit, Override, Remedy, Signoff, Verdict

_FEWEST_REMEDIES = 8


def policy(report: Report, limit: int) -> Section:
    hits = report.policy_verdict.hits if report.policy_verdict else []
    fired = count(len({hit.rule_id for hit in hits}), "rule")
    matters = any(hit.decision is not Verdict.ALLOW for hit in hits)
    return Section("Policy", _rules(report, limit), f"{fired} fired", "whole" if matters else "never")


def overrides(report: Report, limit: int) -> Section:
    entries = list(_overrides(report))
    return Section("Overrides", first(entries, limit, lambda entry: entry), count(len(entries), "pragma"), "whole")


def approvals(report: Report, limit: int) -> Section:
    hits = report.policy_verdict.hits if report.policy_verdict else []

    def entry(signoff: Signoff) -> Entry:
        spans = [Span(signoff.rule_id, "code")]
        notes = first(signoff.notes, limit, line)
        if signoff.approved:
            reasons = {hit.override_reason for hit in hits if hit.rule_id == signoff.rule_id}
            told = "; ".join(sorted(filter(None, reasons))) or f"approved by {series(signoff.approved_by)}"
            return Entry([*spans, Span(f"was {told.removesuffix('.')}.")], notes)
        if not signoff.approvers:
            return Entry([*spans, Span("needs an approval.")], notes)
        names = first(signoff.approvers, max(limit, 20), lambda name: Entry([Span(name, "mention")]))
        return Entry(spans, [Entry([Span("needs the approval of")], names, "inline"), *notes])

    waiting = sum(not signoff.approved for signoff in report.signoffs)
    summary = f"{waiting:,} of {len(report.signoffs):,} outstanding"
    return Section("Approvals", first(report.signoffs, limit, entry), summary)


def remedies(report: Report, limit: int) -> Section:
    def entry(remedy: Remedy) -> Entry:
        is_named = not remedy.file or remedy.file in remedy.instruction
        file = [] if is_named else [Span(str(remedy.file), "path")]
        return Entry([Span(remedy.instruction), *file], paste=remedy.paste)

    # Several of them can be the steps of one route, which a comment that has to shrink must not cut.
    return Section("How to go on", first(report.remedies, max(limit, _FEWEST_REMEDIES), entry), None, "whole")


def _rules(report: Report, limit: int) -> list[Entry]:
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
    exposures = {exposure_key(exposure, report): exposure.name for exposure in report.exposures}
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
        spans.append(Span(f"(lowered from {hit.original_decision})", "faint"))
    return Entry(spans)


def _overrides(report: Report) -> Iterator[Entry]:
    def entries(overrides: list[Override], outcome: str) -> Iterator[Entry]:
        for override in overrides:
            target = Span(wording.dotted(override.model, override.column), "code")
            spans = [Span(f"{override.verb} on"), target, Span(f"{outcome}: {override.reason}")]
            yield Entry(spans, [Entry([Span(override.note, "faint")])] if override.note else [])

    return chain(
        entries(report.overrides, "was applied"),
        entries(report.ineffective_overrides, "lowered nothing"),
        entries(report.stale_overrides, "is stale and was ignored"),
        map(line, report.override_warnings),
    )
