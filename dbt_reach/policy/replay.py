"""Tries a policy on past pull requests, and counts what each rule would have done. Pragmas play no part."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.files import store
from dbt_reach.policy import stored_context
from dbt_reach.policy.evaluate import uses_inferred_meta
from dbt_reach.policy.excuses import Excuses
from dbt_reach.policy.language import Policy
from dbt_reach.policy.rules import apply_policy
from dbt_reach.result.report import load_report
from dbt_reach.result.verdict import PolicyVerdict, Verdict

FORMAT = "dbt-reach/policy-test"
VERSION = 1


@dataclass(frozen=True)
class Trial:
    """One pull request under the policy."""

    name: str
    ruling: PolicyVerdict
    has_lineage: bool = True


class RuleRecord(msgspec.Struct):
    id: str
    blocked: int = 0
    """Pull requests, as is `warned`."""
    warned: int = 0
    firings: int = 0
    firings_on_unknown: int = 0
    never_fired: bool = True


class PullRequest(msgspec.Struct):
    name: str
    decision: Verdict
    rules: list[str]
    """Those that gave the decision."""


class Replay(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    rules: list[RuleRecord]
    pull_requests: list[PullRequest]
    warnings: list[str]

    def count(self, decision: Verdict) -> int:
        return sum(pull_request.decision is decision for pull_request in self.pull_requests)


def stored_trials(policy: Policy, locations: Iterable[str]) -> Iterator[Trial]:
    """A folder stands for the JSON files in it."""
    for location in locations:
        files = sorted(map(str, Path(location).glob("*.json"))) if Path(location).is_dir() else [location]
        if not files:
            raise ReachError(f"{location}: holds no report. Save some with `dbt-reach impact --save json PATH`.")
        for file in files:
            report, name = load_report(file), store.shown(file)
            ruling = apply_policy(policy, report, stored_context.restore(report, name), Excuses(), None).verdict
            yield Trial(name, ruling, has_lineage=False)


def replay(policy: Policy, trials: Iterable[Trial]) -> Replay:
    defaults = [f"builtin:{name}" for name, setting in policy.defaults if setting in (Verdict.WARN, Verdict.BLOCK)]
    records = {id: RuleRecord(id) for id in [*(rule.id for rule in policy.rules), *defaults]}
    pull_requests = []
    warnings = dict.fromkeys(policy.warnings)
    for trial in trials:
        ruling = trial.ruling
        _count(ruling, records)
        deciding = dict.fromkeys(hit.rule_id for hit in ruling.hits if hit.decision is ruling.decision)
        pull_requests.append(PullRequest(trial.name, ruling.decision, list(deciding)))
        for rule in () if trial.has_lineage else policy.rules:
            if uses_inferred_meta(rule.predicate):
                warning = f"A stored report has no lineage, so rule {rule.id} saw only a column's own meta. Use --pair."
                warnings[warning] = None
    return Replay(rules=list(records.values()), pull_requests=pull_requests, warnings=list(warnings))


def _count(ruling: PolicyVerdict, records: dict[str, RuleRecord]) -> None:
    for (id, decision), firings in Counter((hit.rule_id, hit.decision) for hit in ruling.hits).items():
        record = records[id]
        record.blocked += decision is Verdict.BLOCK
        record.warned += decision is Verdict.WARN
        record.firings += firings
        record.never_fired = False
    for hit in ruling.hits:
        records[hit.rule_id].firings_on_unknown += hit.fired_on_unknown


def load_replay(location: store.Location) -> Replay:
    return store.load(location, Replay, FORMAT, VERSION, "Write it with `dbt-reach policy test --format json`.")


def regressions(result: Replay, baseline: Replay) -> list[str]:
    """A sentence for each rule that blocks more pull requests than it did."""
    before = {record.id: record.blocked for record in baseline.rules}
    return [
        f"Rule {record.id} blocks {record.blocked:,}, up from {before.get(record.id, 0):,}."
        for record in result.rules
        if record.blocked > before.get(record.id, 0)
    ]


def as_lines(result: Replay) -> list[str]:
    width = max([len("Rule"), *(len(record.id) for record in result.rules)])
    lines = [f"{'Rule':<{width}}  Blocked  Warned  Firings  On unknown"]
    for record in result.rules:
        counts = f"{record.blocked:>7,}  {record.warned:>6,}  {record.firings:>7,}  {record.firings_on_unknown:>10,}"
        lines.append(f"{record.id:<{width}}  {counts}{'  never fired' if record.never_fired else ''}")
    blocked, warned, allowed = map(result.count, (Verdict.BLOCK, Verdict.WARN, Verdict.ALLOW))
    lines += [
        "",
        f"{len(result.pull_requests):,} replayed: {blocked:,} blocked, {warned:,} warned, {allowed:,} allowed.",
    ]
    stopped = (one for one in result.pull_requests if one.decision is Verdict.BLOCK)
    return lines + [f"  {one.name}: blocked by {', '.join(one.rules)}" for one in stopped]
