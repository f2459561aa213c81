"""Settles a rule that names who must approve."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dbt_reach.core.phrases import some
from dbt_reach.policy.language import OWNERS, Rule, is_handle
from dbt_reach.result.approvals import Approval, Approvals, plain_handle, stakes
from dbt_reach.result.report import Assessment
from dbt_reach.result.verdict import Signoff

_NAMES_SHOWN = 5


class Owned(NamedTuple):
    """A dashboard or an exposure that a rule's changes reach."""

    name: str
    owner: Any
    """As production has it: a name, a list of them, or a name and an email."""


class Settled(NamedTuple):
    signoff: Signoff
    reason: str
    for_everything: bool
    """A person whom the rule names approves all of the change; an owner, only their own dashboards."""


class Approvers:
    def __init__(self, people: Mapping[str, list[str]], given: Approvals | None, report: Assessment) -> None:
        self._people = {name.casefold(): handles for name, handles in people.items()}
        self._given = given or Approvals(commit="")
        self._stakes = set(stakes(report)) if self._given.approvals else set()

    def settle(self, rule: Rule, reached: Sequence[Owned]) -> Settled:
        """One of the named people approves the whole rule. Failing that, each dashboard needs one of its owners."""
        named = self._handles(name for name in rule.approvers if name != OWNERS)
        owners = [(item.name, self._handles(_names(item.owner))) for item in reached if OWNERS in rule.approvers]
        everyone = list(dict.fromkeys([*named, *(handle for _, handles in owners for handle in handles)]))
        valid, notes = self._valid(everyone)
        waiting = [(name, handles) for name, handles in owners if valid.keys().isdisjoint(handles)]
        for_everything = not valid.keys().isdisjoint(named)
        approved = for_everything or (bool(owners) and not waiting)

        helpful = [] if approved else [*named, *(handle for _, handles in waiting for handle in handles)]
        helpful = [handle for handle in dict.fromkeys(helpful) if not self._is_author(handle)]
        unowned = [name for name, handles in waiting if not handles]
        if unowned and not approved:
            notes.append(f"No handle is known for the owner of {some(unowned, _NAMES_SHOWN)}; add one under `people`.")
        elif not approved and not helpful:
            notes.append("Nobody but the author could approve it; name another person under `approvers`.")
        signoff = Signoff(rule_id=rule.id, approved=approved, approvers=helpful, approved_by=list(valid), notes=notes)
        reason = "; ".join(_reason(handle, approval) for handle, approval in valid.items())
        return Settled(signoff, reason, for_everything)

    def _handles(self, names: Iterable[str]) -> list[str]:
        handles = []
        for name in names:
            handles += self._people.get(name.casefold()) or ([name] if is_handle(name) else [])
        return list(dict.fromkeys(handles))

    def _valid(self, handles: Sequence[str]) -> tuple[dict[str, Approval], list[str]]:
        """The approvals of these people that count, and why the others of theirs do not."""
        valid, doubts = {}, {}
        for handle in handles:
            for approval in self._given.approvals:
                if plain_handle(approval.reviewer) != plain_handle(handle):
                    continue
                if doubt := self._doubt(approval):
                    doubts[handle] = f"The approval of {plain_handle(handle)} does not count: {doubt}."
                else:
                    valid[handle] = approval
        return valid, [note for handle, note in doubts.items() if handle not in valid]

    def _doubt(self, approval: Approval) -> str | None:
        if self._is_author(approval.reviewer):
            return "it is the author's own"
        if approval.commit != self._given.commit:
            return "it is of another commit"
        if approval.covers is not None and not self._stakes.issubset(approval.covers):
            return "more is affected now than when it was given"
        return None

    def _is_author(self, handle: str) -> bool:
        return self._given.author is not None and plain_handle(handle) == plain_handle(self._given.author)


def _names(owner: Any) -> list[str]:
    if isinstance(owner, dict):
        owner = [owner.get("name"), owner.get("email")]
    if isinstance(owner, list):
        return [name for one in owner for name in _names(one)]
    return [owner.strip()] if isinstance(owner, str) else []


def _reason(handle: str, approval: Approval) -> str:
    return f"approved by {plain_handle(handle)}" + (f": {approval.reason}" if approval.reason else "")
