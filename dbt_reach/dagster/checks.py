"""A report as Dagster checks and metadata."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from dbt_reach import api
from dbt_reach.core import escape
from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import some
from dbt_reach.dagster import staleness
from dbt_reach.dagster.asset_keys import PULL_REQUESTS
from dbt_reach.files import store
from dbt_reach.policy.language import Rule
from dbt_reach.policy.load import load_policy
from dbt_reach.report import markdown, wording
from dbt_reach.result.measured import Outcome
from dbt_reach.result.reading import affected, card_key, exposure_key
from dbt_reach.result.verdict import Hit, Verdict

POLICY = "policy"
MEASURED = "measured"

_ERROR, _WARN = dg.AssetCheckSeverity.ERROR, dg.AssetCheckSeverity.WARN
_HITS_LISTED = 20
_NAMES_LISTED = 5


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


def specs(asset: dg.AssetKey, rules: Mapping[str, Rule], measured: bool) -> list[dg.AssetCheckSpec]:
    """The checks of the asset that gives the verdict."""
    described = {
        POLICY: "The verdict: an error when the gate is shut, and a warning for `warn`.",
        staleness.NAME: "The report rests on a Metabase snapshot, and a recent one.",
        **{name: rule.description for name, rule in rules.items()},
    }
    if measured:
        described[MEASURED] = "All that the pull request reaches is the same on today's data."
    # Without partitions of its own, a check has one status, and one pull request's pass hides another's failure.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec", dg.PreviewWarning)
        return [
            dg.AssetCheckSpec(name, asset=asset, description=text, blocking=True, partitions_def=PULL_REQUESTS)
            for name, text in described.items()
        ]


def why_shut(report: api.Report) -> str | None:
    """The gate is the report's own, and nothing else."""
    return _verdict_line(report) if report.failed else None


def _verdict_line(report: api.Report) -> str:
    why = f" Why: {'; '.join(report.reasons)}." if report.reasons else ""
    return escape.terminal(wording.headline(report) + why)


def summary(report: api.Report) -> dict[str, Any]:
    """What is worth keeping in the event log. The full JSON stays in the store."""
    return {
        "verdict": report.verdict.value,
        "gate": "shut" if report.failed else "open",
        "report": dg.MetadataValue.md(markdown.render(report, plain=True)),
        "exposures_broken": sum(exposure.effect is Effect.BREAKS for exposure in report.exposures),
        "exposures_changed": sum(exposure.effect is Effect.CHANGES for exposure in report.exposures),
        "cards_reached": len(report.cards),
        "dbt_nodes_reached": len(report.nodes),
        "gaps": len(report.gaps),
    }


def check_results(
    report: api.Report, rules: Mapping[str, Rule], commit: str, measured: bool
) -> Iterator[dg.AssetCheckResult]:
    """Exactly the checks declared at load. None is an error unless the report has failed.

    `policy` carries the whole verdict, whatever rules have been added since.
    """
    yield dg.AssetCheckResult(
        check_name=POLICY,
        passed=report.verdict is Verdict.ALLOW and not report.failed,
        severity=_ERROR if report.failed else _WARN,
        description=_verdict_line(report),
        metadata={"verdict": report.verdict.value, "commit": commit, "report": summary(report)["report"]},
    )
    yield _staleness_result(report)
    for name, rule in rules.items():
        yield _rule_result(name, rule, report, commit)
    if measured:
        yield _measured_result(report)


def _staleness_result(report: api.Report) -> dg.AssetCheckResult:
    if report.snapshot is None:
        return dg.AssetCheckResult(
            check_name=staleness.NAME,
            passed=False,
            severity=_ERROR if report.failed else _WARN,
            description="There is no Metabase snapshot. Run refresh_snapshots, then submit the commit again.",
        )
    return dg.AssetCheckResult(
        check_name=staleness.NAME,
        passed=not report.snapshot.stale,
        severity=_WARN,
        metadata={"age_hours": report.snapshot.age_hours},
    )


def _rule_result(name: str, rule: Rule, report: api.Report, commit: str) -> dg.AssetCheckResult:
    hits = report.policy_verdict.hits if report.policy_verdict else []
    fired = [hit for hit in hits if hit.rule_id == rule.id and hit.decision is not Verdict.ALLOW]
    metadata: dict[str, Any] = {"commit": commit, "hits": len(fired)}
    if not fired:
        return dg.AssetCheckResult(check_name=name, passed=True, severity=_WARN, metadata=metadata)
    titles = {card_key(report, card): card.name for card in report.cards}
    titles |= {exposure_key(exposure, report): exposure.name for exposure in report.exposures}
    lines = [_hit_line(hit, titles) for hit in fired[:_HITS_LISTED]]
    metadata["fired_on"] = dg.MetadataValue.md("\n".join(f"- {escape.markdown(line)}" for line in lines))
    blocks = report.failed and any(hit.decision is Verdict.BLOCK for hit in fired)
    return dg.AssetCheckResult(
        check_name=name,
        passed=False,
        severity=_ERROR if blocks else _WARN,
        description=escape.terminal(lines[0]),
        metadata=metadata,
    )


def _hit_line(hit: Hit, titles: Mapping[str, str]) -> str:
    line = f"{hit.decision}: {wording.dotted(hit.change_model, hit.change_column) or 'the pull request'}"
    reached = [titles.get(key, key) for key in hit.matched_reach]
    return f"{line} reaches {some(reached, _NAMES_LISTED)}" if reached else line


def _measured_result(report: api.Report) -> dg.AssetCheckResult:
    outcomes = Counter(item.measured.outcome for item in affected(report) if item.measured)
    return dg.AssetCheckResult(
        check_name=MEASURED,
        passed=outcomes[Outcome.SAME] == len(affected(report)),
        severity=_ERROR if report.failed and outcomes[Outcome.FAILS] else _WARN,
        description=escape.terminal(wording.headline(report)),
        metadata={outcome.value: outcomes[outcome] for outcome in Outcome},
    )
