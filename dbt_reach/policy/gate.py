"""The one verdict of a report, and whether it fails the gate. Without a policy this imports no pydantic or YAML."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import Project
from dbt_reach.policy import context, remedies, stored_context
from dbt_reach.policy.consequences import UNEXPLAINED, Consequences, reaches_anything, recomputes_a_column
from dbt_reach.policy.excuses import Excuses, find_excuses
from dbt_reach.result.approvals import Approvals
from dbt_reach.result.measured import Outcome
from dbt_reach.result.reading import affected
from dbt_reach.result.report import Assessment, Gap, Report
from dbt_reach.result.verdict import PolicyVerdict, Remedy, Verdict, worst

if TYPE_CHECKING:
    from dbt_reach.policy.language import Policy
    from dbt_reach.policy.rules import Ruling

FAIL_ON = ("block", "warn", "none", "policy", "tests", "exposures", "critical", "any")

_RULES_NAMED = 3
_ABOUT_DASHBOARDS = "snapshot_missing"


class _Finding(NamedTuple):
    verdict: Verdict
    reason: str


def judge(
    report: Assessment,
    base: Project,
    head: Project,
    policy: "Policy | None",
    *,
    fail_on: str = "block",
    overrides: bool = True,
    approvals: Approvals | None = None,
    merged_pragmas: Mapping[str, list[str]] | None = None,
) -> Report:
    """The report with its verdict. With `fail_on="policy"`, the policy alone decides whether it blocks."""
    check_level(fail_on, policy is not None)
    consequences = Consequences.of(report)
    excuses = find_excuses(report, base, head, consequences.breaks, merged_pragmas or {}) if overrides else Excuses()
    facts = context.capture(report, base, head)
    ruling = None
    if policy is not None:
        from dbt_reach.policy.rules import apply_policy

        if fail_on == "policy":
            policy.require_a_decision()
        ruling = apply_policy(policy, report, facts, excuses, (base, head), approvals)

    policy_alone = fail_on == "policy"
    # An owner can accept a broken dashboard, but nobody's approval makes a model build.
    approved = (ruling.approved_changes if ruling else frozenset()) - consequences.fails_build
    unexcused_gaps = [gap for gap in report.gaps if gap.blocks and _blocks(gap, excuses)]
    findings = [] if policy_alone else list(_built_in(report, consequences, excuses, approved))
    findings += _of_policy(ruling.verdict) if ruling else []
    if unexcused_gaps and not policy_alone:
        findings.append(_Finding(Verdict.BLOCK, "dbt-reach could not check this change"))
    elif report.gaps:
        findings.append(_Finding(Verdict.WARN, "not everything could be checked"))
    verdict = worst(finding.verdict for finding in findings)
    reasons = [finding.reason for finding in findings if finding.verdict is verdict]
    if policy_alone and verdict is not Verdict.BLOCK and consequences.breaks:
        reasons.append("something breaks, but the policy alone decides and does not block")

    levels = _levels(report, verdict, ruling, consequences, excuses, unexcused_gaps)
    ways_on: list[Remedy] = []
    if verdict is Verdict.BLOCK:
        blocking = set() if policy_alone else consequences.breaks - approved
        gaps = [] if policy_alone else unexcused_gaps
        ways_on = _ways_on(report, head, set(blocking), gaps, ruling, consequences, excuses if overrides else None)
    return Report(
        **{name: getattr(report, name) for name in Assessment.__struct_fields__},
        verdict=verdict,
        reasons=reasons,
        fail_on=fail_on,
        failed=levels.get(fail_on, False),
        tripped=[level for level, tripped in levels.items() if tripped],
        policy_verdict=ruling.verdict if ruling else None,
        overrides=excuses.applied(),
        ineffective_overrides=excuses.ineffective(),
        stale_overrides=excuses.stale,
        override_warnings=excuses.warnings,
        context=stored_context.dump(facts),
        remedies=ways_on,
        signoffs=ruling.signoffs if ruling else [],
    )


def check_level(fail_on: str, has_policy: bool) -> None:
    if fail_on not in FAIL_ON:
        raise ReachError(f"--fail-on {fail_on!r} is not a level. Use one of: {', '.join(FAIL_ON)}.")
    if fail_on == "policy" and not has_policy:
        raise ReachError(
            "--fail-on policy needs a policy, and none was given or found. Pass --policy PATH, or write "
            "dbt-reach.policy.yml with `dbt-reach policy init`."
        )


def _blocks(gap: Gap, excuses: Excuses) -> bool:
    """A gap that is about no change in particular has nowhere for a pragma to stand."""
    return excuses.apply(Verdict.BLOCK, gap.changes or [UNEXPLAINED]) is Verdict.BLOCK


def _built_in(
    report: Assessment, consequences: Consequences, excuses: Excuses, approved: frozenset[int]
) -> Iterator[_Finding]:
    fails = "something that runs today will fail"
    if unapproved := consequences.breaks - approved:
        yield _unless_excused(Verdict.BLOCK, fails, unapproved, excuses)
    if consequences.breaks & approved:
        yield _Finding(Verdict.WARN, f"{fails}, which was approved")
    if shown := consequences.exposed - consequences.breaks:
        if _nothing_moved(report):
            yield _Finding(Verdict.ALLOW, "everything that it reaches is the same on today's data")
        else:
            yield _unless_excused(Verdict.WARN, "a dashboard or exposure will show other data", shown, excuses)


def _unless_excused(usual: Verdict, reason: str, changes: frozenset[int], excuses: Excuses) -> _Finding:
    level = excuses.apply(usual, changes)
    return _Finding(level, reason if level is usual else f"{reason}, which a pragma excuses")


def _nothing_moved(report: Assessment) -> bool:
    return all(item.measured and item.measured.outcome is Outcome.SAME for item in affected(report))


def _of_policy(ruling: PolicyVerdict) -> list[_Finding]:
    if ruling.decision is Verdict.ALLOW:
        return []
    ids = list(dict.fromkeys(hit.rule_id for hit in ruling.hits if hit.decision is ruling.decision))
    reasons = [f"rule {id} {ruling.decision}s" for id in ids[:_RULES_NAMED]]
    if rest := ids[_RULES_NAMED:]:
        reasons.append(f"so do {len(rest)} more" if len(rest) > 1 else f"so does {rest[0]}")
    return [_Finding(ruling.decision, reason) for reason in reasons]


def _levels(
    report: Assessment,
    verdict: Verdict,
    ruling: "Ruling | None",
    consequences: Consequences,
    excuses: Excuses,
    unexcused_gaps: list[Gap],
) -> dict[str, bool]:
    """Whether each `--fail-on` level fails. One whose question could not be answered does."""
    dbt_unknown = any(gap.kind != _ABOUT_DASHBOARDS for gap in unexcused_gaps)
    fails_build = any(excuses.lowered(Verdict.BLOCK, index) is Verdict.BLOCK for index in consequences.fails_build)
    return {
        "block": verdict is Verdict.BLOCK,
        "warn": verdict is not Verdict.ALLOW,
        "policy": ruling is not None and ruling.verdict.decision is Verdict.BLOCK,
        "tests": fails_build or dbt_unknown,
        "exposures": bool(report.exposures or unexcused_gaps),
        "critical": recomputes_a_column(report) or dbt_unknown,
        "any": reaches_anything(report) or bool(unexcused_gaps),
    }


def _ways_on(
    report: Assessment,
    head: Project,
    breaks: set[int],
    gaps: list[Gap],
    ruling: "Ruling | None",
    consequences: Consequences,
    excuses: Excuses | None,
) -> list[Remedy]:
    """For a block. `excuses` is None when pragmas are switched off."""
    unchecked = {index for gap in gaps for index in gap.changes}
    blocking = breaks | unchecked | (ruling.excusable_blocks if ruling else set())
    if excuses:
        blocking = {index for index in blocking if excuses.lowered(Verdict.BLOCK, index) is Verdict.BLOCK}
    found = list(remedies.rename_route(report, head, consequences.breaks))
    found += [Remedy(instruction=f"Mend this, and run it again: {gap.message}") for gap in gaps if not gap.changes]
    found += remedies.approvals_to_get(ruling.signoffs if ruling else [])
    if excuses:
        found += remedies.pragmas_to_paste(report, head, blocking, consequences.breaks | unchecked)
    return found or [Remedy(instruction="Mend what is named above, or change the rule on the base branch first.")]
