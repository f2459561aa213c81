"""A report as Dagster checks and metadata."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from dbt_reach import api
from dbt_reach.core import escape
from dbt_reach.core.graph import Effect
from dbt_reach.dagster import staleness
from dbt_reach.files import store
from dbt_reach.policy.language import Rule
from dbt_reach.policy.load import load_policy
from dbt_reach.report import markdown, wording
from dbt_reach.result.verdict import Hit, Verdict

POLICY = "policy"
NO_SNAPSHOT = "there is no Metabase snapshot, so no dashboard was checked. Run refresh_snapshots, then submit it again."

_ERROR, _WARN = dg.AssetCheckSeverity.ERROR, dg.AssetCheckSeverity.WARN
_HITS_LISTED = 20


def rule_checks(policy: str | None) -> dict[str, Rule]:
    """The policy's rules by the name of their check. Rules with one id share a check."""
    found: dict[str, Rule] = {}
    for rule in load_policy(policy).rules if policy else ():
        name = "rule_" + re.sub(r"[^A-Za-z0-9_]", "_", rule.id)
        if found.setdefault(name, rule).id != rule.id:
            raise api.ReachError(
                f"{store.shown(str(policy))}: the rules `{found[name].id}` and `{rule.id}` would both be the Dagster "
                f"check {name}. Rename one."
            )
    return found


def why_shut(report: api.Report) -> str | None:
    if report.failed:
        return wording.headline(report)
    return NO_SNAPSHOT if report.snapshot is None else None


def summary(report: api.Report) -> dict[str, Any]:
    """What is worth keeping in the event log. The full JSON stays in the store."""
    return {
        "verdict": report.verdict.value,
        "report": dg.MetadataValue.md(markdown.render(report, plain=True)),
        "exposures_broken": sum(exposure.effect is Effect.BREAKS for exposure in report.exposures),
        "exposures_changed": sum(exposure.effect is Effect.CHANGES for exposure in report.exposures),
        "cards_reached": len(report.cards),
        "dbt_nodes_reached": len(report.nodes),
        "gaps": len(report.gaps),
    }


def check_results(report: api.Report, rules: Mapping[str, Rule], commit: str) -> Iterator[dg.AssetCheckResult]:
    """Exactly the checks declared at load. `policy` carries the whole verdict, whatever rules have been added since."""
    shown = summary(report)
    yield dg.AssetCheckResult(
        check_name=POLICY,
        passed=report.verdict is Verdict.ALLOW and not report.failed,
        severity=_ERROR if report.failed else _WARN,
        description=escape.terminal(wording.headline(report)),
        metadata={"verdict": shown["verdict"], "commit": commit, "report": shown["report"]},
    )
    yield _staleness_result(report)
    hits = report.policy_verdict.hits if report.policy_verdict else []
    for name, rule in rules.items():
        fired = [hit for hit in hits if hit.rule_id == rule.id and hit.decision is not Verdict.ALLOW]
        blocks = report.failed and any(hit.decision is Verdict.BLOCK for hit in fired)
        listed = {"fired_on": dg.MetadataValue.md("\n".join(map(_hit_line, fired[:_HITS_LISTED])))} if fired else {}
        yield dg.AssetCheckResult(
            check_name=name,
            passed=not fired,
            severity=_ERROR if blocks else _WARN,
            metadata={"commit": commit, "hits": len(fired), **listed},
        )


def _staleness_result(report: api.Report) -> dg.AssetCheckResult:
    if report.snapshot is None:
        return dg.AssetCheckResult(check_name=staleness.NAME, passed=False, description=f"Shut: {NO_SNAPSHOT}")
    return dg.AssetCheckResult(
        check_name=staleness.NAME,
        passed=not report.snapshot.stale,
        severity=_WARN,
        metadata={"age_hours": report.snapshot.age_hours},
    )


def _hit_line(hit: Hit) -> str:
    change = wording.dotted(hit.change_model, hit.change_column) or "the pull request"
    return f"- {hit.decision}: {escape.markdown(change)}"
