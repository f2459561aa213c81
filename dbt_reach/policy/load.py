"""Reads a policy file, and warns of what is valid but will not do what it seems to."""

import re
from collections.abc import Iterator

from dbt_reach.core.errors import ReachError
from dbt_reach.files import store, user_files
from dbt_reach.policy import messages
from dbt_reach.policy.language import OWNERS, ChangeTest, Comparison, Policy, Predicate, Rule, is_handle
from dbt_reach.policy.operators import unusable_value

__all__ = ["Policy", "load_policy"]


def load_policy(location: store.Location) -> Policy:
    document = user_files.read(location)
    ignored = document.drop_foreign_keys(Policy)
    try:
        policy = document.validate(Policy)
    except ReachError as error:
        raise ReachError(_with_rule_ids(str(error), document)) from None
    policy.warnings.extend(ignored)
    policy._origin = document.name
    if not policy.decides_anything:
        policy.warnings.append(f"{document.name}: there are no `rules`, so this policy allows everything.")
    for position, rule in enumerate(policy.rules):
        _require_known_approvers(rule, policy, document.place(("rules", position, "approvers")))
        for doubt in dict.fromkeys(_doubts(rule)):
            policy.warnings.append(f"{document.place(('rules', position))} (`{rule.id}`): {doubt}")
    return policy


def _require_known_approvers(rule: Rule, policy: Policy, place: str) -> None:
    known = {name.casefold() for name in policy.people}
    for name in rule.approvers:
        if not is_handle(name) and name != OWNERS and name.casefold() not in known:
            raise ReachError(
                f'{place}: nobody can review as {name!r}. Write a person as "@name", in quotes; list a team\'s members '
                "under `people`; or write `owners`."
            )


def _with_rule_ids(message: str, document: user_files.Document) -> str:
    def named(found: re.Match[str]) -> str:
        rule = document.data["rules"][int(found[1])]
        return f"{found[0]} (rule `{rule['id']}`)" if isinstance(rule, dict) and "id" in rule else found[0]

    return re.sub(rf"(?m)^{re.escape(document.name)}(?:, line \d+)?, rules\[(\d+)\][^:]*", named, message)


def _doubts(rule: Rule) -> Iterator[str]:
    for leaf in rule.predicate.leaves():
        yield from _comparison_doubts(leaf)
        if leaf.measured:
            yield "`measured` belongs in the `where` of a `reach`; here it always gives an error."
        for inner in leaf.reach.where.leaves() if leaf.reach else ():
            yield from _comparison_doubts(inner)
            if inner.change or inner.reach or inner.structural:
                yield "`where` cannot hold `change`, `reach` or `structural`; that test always gives an error."
    for action in rule.action:
        for name in messages.PLACEHOLDER.findall(action.message or ""):
            if name not in messages.NAMES:
                fix = user_files.choose_from(name, messages.NAMES)
                yield f"{{{name}}} is no placeholder, and stays as written. {fix}"
    if rule.scope == "aggregate" and any(action.type.startswith("add-to") for action in rule.action):
        yield "a rule of aggregate scope adds nothing to the build or test set. Use `scope: change`."


def _comparison_doubts(leaf: Predicate) -> Iterator[str]:
    test: Comparison | None = leaf.change or leaf.meta or leaf.inferred_meta or leaf.config or leaf.measured
    if test and (needed := unusable_value(test.op, test.value)):
        yield f"`{test.op}` needs {needed} as its `value`, so this test always gives an error."
    if test and test.op in ("eq", "ne") and "value" not in test.model_fields_set:
        yield f"`{test.op}` has no `value`, so it compares with null. For a flag, use `is_true` or `is_false`."
    if test and test.op in ("is_true", "exists") and test.value is False:
        yield f"`{test.op}` ignores its `value`, so `false` does not turn it around."
    if isinstance(test, ChangeTest) and (test.field, test.op) == ("semantic", "eq"):
        if test.value == "indeterminate":
            yield (
                "`semantic eq indeterminate` also matches removals, additions and changes of type, which "
                "`on_indeterminate` does not. Add `kind eq logic_changed` if they are not meant."
            )
        elif test.value == "equivalent":
            yield "`semantic eq equivalent` never holds: an edit that changes nothing is not a change."
