"""The one verdict of a report, and whether it fails the gate. Without a policy this imports no pydantic or YAML."""

from typing import TYPE_CHECKING

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import Project
from dbt_reach.policy import context, stored_context
from dbt_reach.policy.consequences import Consequences, reaches_anything, recomputes_a_column
from dbt_reach.policy.excuses import Excuses, find_excuses
from dbt_reach.result.report import Assessment, Report
from dbt_reach.result.verdict import PolicyVerdict, Verdict, worst

if TYPE_CHECKING:
    from dbt_reach.policy.language import Policy

FAIL_ON = ("block", "warn", "none", "policy", "tests", "exposures", "critical", "any")

_Finding = tuple[Verdict, str]
_RULES_NAMED = 3


def judge(
    report: Assessment,
    base: Project,
    head: Project,
    policy: "Policy | None",
    *,
    fail_on: str = "block",
    overrides: bool = True,
) -> Report:
    """The report with its verdict. With `fail_on="policy"`, the policy alone decides whether it blocks."""
    check_level(fail_on, policy is not None)
    consequences = Consequences.of(report)
    excuses = find_excuses(report, base, head, consequences.breaks) if overrides else Excuses()
    facts = context.capture(report, base, head)
    ruling = None
    if policy is not None:
        from dbt_reach.policy.rules import apply_policy

        ruling = apply_policy(policy, report, facts, excuses, (base, head))
    findings = [] if fail_on == "policy" else _built_in(report, consequences, excuses)
    findings += _of_policy(ruling) if ruling else []
    if report.gaps:
        findings.append((Verdict.WARN, "not everything could be checked"))
    verdict = worst(level for level, _ in findings)
    reasons = [reason for level, reason in findings if level is verdict]
    if fail_on == "policy" and verdict is not Verdict.BLOCK and consequences.breaks:
        reasons.append("something breaks, but the policy alone decides and does not block")
    levels = {
        "block": verdict is Verdict.BLOCK,
        "warn": verdict is not Verdict.ALLOW,
        "policy": ruling is not None and ruling.decision is Verdict.BLOCK,
        "tests": any(excuses.lowered(Verdict.BLOCK, index) is Verdict.BLOCK for index in consequences.fails_build),
        "exposures": bool(report.exposures),
        "critical": recomputes_a_column(report),
        "any": reaches_anything(report),
    }
    found = {name: getattr(report, name) for name in Assessment.__struct_fields__}
    return Report(
        **found,
        verdict=verdict,
        reasons=reasons,
        fail_on=fail_on,
        failed=levels.get(fail_on, False),
        tripped=[level for level, tripped in levels.items() if tripped],
        policy_verdict=ruling,
        overrides=excuses.applied(),
        ineffective_overrides=excuses.ineffective(),
        stale_overrides=excuses.stale,
        override_warnings=excuses.warnings,
        context=stored_context.dump(facts),
    )


def check_level(fail_on: str, has_policy: bool) -> None:
    if fail_on not in FAIL_ON:
        raise ReachError(f"--fail-on {fail_on!r} is not a level. Use one of: {', '.join(FAIL_ON)}.")
    if fail_on == "policy" and not has_policy:
        raise ReachError(
            "--fail-on policy needs a policy, and none was given or found. Pass --policy PATH, or write "
            "dbt-reach.policy.yml with `dbt-reach policy init`."
        )


def _built_in(report: Assessment, consequences: Consequences, excuses: Excuses) -> list[_Finding]:
    findings = []
    for usual, changes, what in (
        (Verdict.BLOCK, consequences.breaks, "something that runs today will fail"),
        (Verdict.WARN, consequences.exposed - consequences.breaks, "a dashboard or exposure will show other data"),
    ):
        if changes:
            level = excuses.apply(usual, changes)
            findings.append((level, what if level is usual else f"{what}, which a pragma excuses"))
    if any(backfill.fails for backfill in report.backfills):
        findings.append((Verdict.WARN, "an incremental model will fail until it is fully refreshed"))
    return findings


def _of_policy(ruling: PolicyVerdict) -> list[_Finding]:
    if ruling.decision is Verdict.ALLOW:
        return []
    ids = list(dict.fromkeys(hit.rule_id for hit in ruling.hits if hit.decision is ruling.decision))
    reasons = [f"rule {id} {ruling.decision}s" for id in ids[:_RULES_NAMED]]
    if rest := ids[_RULES_NAMED:]:
        reasons.append(f"so do {len(rest)} more" if len(rest) > 1 else f"so does {rest[0]}")
    return [(ruling.decision, reason) for reason in reasons]
