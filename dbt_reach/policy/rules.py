"""Applies a policy to a report: which rules fire, on what, and what their actions record."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Effect
from dbt_reach.dbt.project import Project
from dbt_reach.policy.context import Context, Side
from dbt_reach.policy.evaluate import Evaluator, Outcome, is_about_report
from dbt_reach.policy.excuses import Excuses
from dbt_reach.policy.language import Action, Policy, Rule
from dbt_reach.policy.messages import fill
from dbt_reach.policy.operators import SlowPattern
from dbt_reach.policy.signoff import Approvers, Owned
from dbt_reach.policy.truth import ERROR, MISSING, TRUE, UNKNOWNS, Truth
from dbt_reach.result.approvals import Approvals
from dbt_reach.result.report import AffectedCard, AffectedExposure, Assessment, ChangeKind
from dbt_reach.result.verdict import Hit, Notification, PolicyVerdict, Signoff, Verdict, worst

MAX_MATCHED = 100


class _Firing(NamedTuple):
    truth: Truth
    changes: list[int]
    decision: Verdict
    """After pragmas."""
    aggregate: bool = False
    columns: Sequence[str] = ()


class Ruling(NamedTuple):
    verdict: PolicyVerdict
    signoffs: list[Signoff]
    approved_changes: frozenset[int]
    """Those for which someone has accepted every dashboard that they break."""
    excusable_blocks: set[int]
    """The changes on which a rule blocks that a pragma could lower."""


def apply_policy(
    policy: Policy,
    report: Assessment,
    context: Context,
    excuses: Excuses,
    projects: tuple[Project, Project] | None,
    approvals: Approvals | None = None,
) -> Ruling:
    approvers = Approvers(policy.people, approvals, report)
    run = _Run(policy, report, context, excuses, Evaluator(report, context, projects), approvers)
    for rule in policy.rules:
        try:
            run.apply(rule)
        except SlowPattern as slow:
            raise ReachError(
                f"rule `{rule.id}` of the policy: the pattern {slow.args[0]!r} took over a second on one value. "
                "A repeat inside a repeat, as in `(a+)+`, is the usual cause; write it with one."
            ) from None
    return run.ruling()


class _Run:
    def __init__(
        self,
        policy: Policy,
        report: Assessment,
        context: Context,
        excuses: Excuses,
        evaluator: Evaluator,
        approvers: Approvers,
    ) -> None:
        self._policy = policy
        self._report = report
        self._context = context
        self._excuses = excuses
        self._evaluator = evaluator
        self._approvers = approvers
        self._hits: list[Hit] = []
        self._signoffs: list[Signoff] = []
        self._approved_changes: set[int] = set()
        self._notifications: dict[Notification, None] = {}
        self._sets: dict[str, set[str]] = {"add-to-build-set": set(), "add-to-test-set": set()}
        self._warnings = list(policy.warnings)
        self._skipped = 0

    def ruling(self) -> Ruling:
        verdict = self._verdict()
        need_approval = {signoff.rule_id for signoff in self._signoffs}
        blocks = (hit for hit in verdict.hits if hit.decision is Verdict.BLOCK and hit.rule_id not in need_approval)
        excusable = {index for hit in blocks for index in hit.changes}
        return Ruling(verdict, self._signoffs, frozenset(self._approved_changes), excusable)

    def _verdict(self) -> PolicyVerdict:
        hits = [*self._hits, *self._default_hits()]
        false_texts = [
            f'`{key}` holds a text such as "false", which counts as true. Remove its quotes in the dbt project.'
            for key in sorted(self._evaluator.false_texts)
        ]
        return PolicyVerdict(
            decision=worst(hit.decision for hit in hits),
            hits=hits,
            build_set=sorted(self._sets["add-to-build-set"]),
            test_set=sorted(self._sets["add-to-test-set"]),
            notifications=list(self._notifications),
            evaluated_rules=len(self._policy.rules),
            fired_rules=len(hits),
            unresolved_reach_count=len(self._evaluator.consequences.unresolved),
            skipped_missing_meta=self._skipped,
            warnings=self._warnings + false_texts,
        )

    def apply(self, rule: Rule) -> None:
        unknowns: Counter[Truth] = Counter()
        firings = list(self._aggregate(rule, unknowns) if self._is_aggregate(rule) else self._each(rule, unknowns))
        for cause, count in unknowns.items():
            if self._setting(rule, cause) == "skip":
                self._skipped += count
            elif self._setting(rule, cause) == "fail_closed":
                self._warnings.append(_unknown_warning(rule, cause, count))
        if firings:
            matches = self._evaluator.matches(rule.predicate)
            matched = [set[int]().union(*(matches[index] for index in firing.changes)) for firing in firings]
            hits = [self._record(rule, firing, sorted(found)) for firing, found in zip(firings, matched, strict=True)]
            if rule.approvers:
                self._ask_approvers(rule, hits, set[int]().union(*matched))
            changes = [firing.changes[0] for firing in firings if not firing.aggregate]
            for action in rule.action:
                if action.type in self._sets:
                    self._sets[action.type].update(self._models(action, changes))

    def _ask_approvers(self, rule: Rule, hits: list[Hit], matched: set[int]) -> None:
        """The owners are those of the dashboards that the rule matched, else of all that its changes reach."""
        reach = self._evaluator.reach
        changes = {index for hit in hits for index in hit.changes}
        reached = reach.by_change("exposure")
        dashboards = matched.intersection(reach.of_kind("exposure"))
        dashboards = dashboards or set[int]().union(*(reached[index] for index in changes))
        # Production's owner, so that a pull request cannot name its own approver.
        owned = [
            Owned(reach.objects[n].item.name, reach.meta(reach.objects[n], Side.BASE).get("owner"))
            for n in sorted(dashboards)
        ]
        settled = self._approvers.settle(rule, owned)
        self._signoffs.append(settled.signoff)
        if not settled.signoff.approved:
            return
        for hit in hits:
            hit.decision, hit.original_decision = Verdict.ALLOW, hit.decision
            hit.overridden, hit.override_reason = True, settled.reason
        if settled.for_everything:
            self._approved_changes |= changes
        else:
            self._approved_changes |= changes - self._breaking_more_than(dashboards)

    def _breaking_more_than(self, dashboards: set[int]) -> set[int]:
        """The changes that break something which is neither one of these nor a card on one."""
        reach = self._evaluator.reach
        exposures = [reach.objects[number].item for number in dashboards]
        shown = {
            (item.snapshot, id) for item in exposures if isinstance(item, AffectedExposure) for id in item.via_cards
        }
        accepted = set(dashboards)
        for number in reach.of_kind("card"):
            card = reach.objects[number].item
            if isinstance(card, AffectedCard) and (card.snapshot, card.id) in shown:
                accepted.add(number)
        found = set()
        for kind in ("exposure", "card", "metric"):
            by_change = reach.by_change(kind, (), (Effect.BREAKS,))
            found |= {index for index, broken in enumerate(by_change) if not broken <= accepted}
        return found

    def _excuses_for(self, rule: Rule) -> Excuses:
        """The author writes pragmas, so they cannot stand in for someone else's approval."""
        return Excuses() if rule.approvers else self._excuses

    def _is_aggregate(self, rule: Rule) -> bool:
        """A gap must be able to fire a rule when it hides every change, and needs to only once."""
        about_report = [is_about_report(leaf) for leaf in rule.predicate.leaves()]
        return rule.scope == "aggregate" or (any(about_report) and (all(about_report) or not self._report.changes))

    def _each(self, rule: Rule, unknowns: Counter[Truth]) -> Iterator[_Firing]:
        decision, excuses = rule.decision, self._excuses_for(rule)
        for index, outcome in enumerate(self._evaluator.per_change(rule.predicate)):
            if truth := self._resolve(rule, outcome, unknowns):
                yield _Firing(truth, [index], excuses.apply(decision, [index]), columns=outcome.columns)

    def _aggregate(self, rule: Rule, unknowns: Counter[Truth]) -> Iterator[_Firing]:
        def fires(changes: Sequence[int], counts: Counter[Truth]) -> Truth | None:
            return self._resolve(rule, Outcome(frozenset({self._evaluator.aggregate(rule.predicate, changes)})), counts)

        if not (truth := fires(range(len(self._report.changes)), unknowns)):
            return
        changes = self._evaluator.contributors(rule.predicate, truth)
        decision = self._excused(rule, lambda remaining: bool(fires(remaining, Counter())))
        if decision is not rule.decision:
            self._excuses.use(changes)
        yield _Firing(truth, changes, decision, aggregate=True)

    def _excused(self, rule: Rule, fires: Callable[[list[int]], bool]) -> Verdict:
        """The mildest decision such that the changes which pragmas leave above it do not fire the rule."""
        usual = rule.decision
        if not self._excuses_for(rule).by_change:
            return usual
        ranks = [self._excuses.lowered(usual, index).rank for index in range(len(self._report.changes))]
        for milder in (verdict for verdict in Verdict if verdict.rank < usual.rank):
            if not fires([index for index, rank in enumerate(ranks) if rank > milder.rank]):
                return milder
        return usual

    def _resolve(self, rule: Rule, outcome: Outcome, unknowns: Counter[Truth]) -> Truth | None:
        """The truth on which the rule fires, if it does."""
        if TRUE in outcome.truths:
            return TRUE
        causes = [cause for cause in UNKNOWNS if cause in outcome.truths]
        closed = [cause for cause in causes if self._setting(rule, cause) == "fail_closed"]
        if causes:
            unknowns[(closed or causes)[0]] += 1
        return closed[0] if closed and rule.decision is Verdict.BLOCK else None

    def _setting(self, rule: Rule, cause: Truth) -> str:
        defaults = self._policy.defaults
        if cause is MISSING:
            return rule.on_missing_meta or defaults.on_missing_meta
        return rule.on_error or defaults.on_error

    def _record(self, rule: Rule, firing: _Firing, matched: list[int]) -> Hit:
        objects = self._evaluator.reach.objects
        hit = self._hit(rule.id, rule.decision, firing)
        hit.description = rule.description
        hit.matched_reach = [objects[number].name for number in matched[:MAX_MATCHED]]
        hit.actions = [action.type for action in rule.action]
        self._hits.append(hit)
        change = None if firing.aggregate else self._report.changes[firing.changes[0]]
        for action in rule.action:
            if action.type == "notify":
                message = fill(action.message or "", hit, change, [objects[n] for n in matched], self._evaluator.reach)
                self._notifications[Notification(action.channel or "", action.target or "", message)] = None
        return hit

    def _hit(self, rule_id: str, usual: Verdict, firing: _Firing) -> Hit:
        hit = Hit(rule_id=rule_id, decision=firing.decision, changes=firing.changes)
        if not firing.aggregate:
            change = self._report.changes[firing.changes[0]]
            hit.change_model, hit.change_column = change.model, change.column
            hit.matched_columns = [name for name in firing.columns if name]
        if firing.truth is not TRUE:
            hit.fired_on_unknown, hit.unknown_cause = True, firing.truth.value
        if firing.decision is not usual:
            hit.overridden, hit.original_decision = True, usual
            hit.override_reason = self._excuses.reason(firing.changes)
        return hit

    def _models(self, action: Action, changes: list[int]) -> Iterator[str]:
        if action.include != "subject":
            reach = self._evaluator.reach
            by_change = reach.by_change("model", tuple(action.mechanism))
            yield from (reach.objects[n].name for n in set[int]().union(*(by_change[index] for index in changes)))
        if action.include != "reached":
            for change in (self._report.changes[index] for index in changes):
                if change.unique_id in self._context.head and not change.unique_id.startswith("source."):
                    yield change.model

    def _default_hits(self) -> Iterator[Hit]:
        for index, change in enumerate(self._report.changes):
            setting = f"on_{change.semantic}"
            usual = getattr(self._policy.defaults, setting)
            if change.kind is ChangeKind.LOGIC_CHANGED and usual in (Verdict.WARN, Verdict.BLOCK):
                firing = _Firing(TRUE, [index], self._excuses.apply(usual, [index]))
                hit = self._hit(f"builtin:{setting}", usual, firing)
                hit.actions = [usual.value]
                yield hit


def _unknown_warning(rule: Rule, cause: Truth, count: int) -> str:
    if cause is ERROR:
        why, setting = "a value has the wrong type", "on_error"
    else:
        why, setting = "a key is missing", "on_missing_meta"
    if rule.decision is Verdict.BLOCK:
        what, advice = "fired", "If that is not meant"
    else:
        what, advice = "did not fire", "Only a rule that blocks fails closed. To accept it"
    times = "once" if count == 1 else f"{count:,} times"
    return f"Rule {rule.id} {what} {times} because {why}. {advice}, give the rule `{setting}: fail_open`."
