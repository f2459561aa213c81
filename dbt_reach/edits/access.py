"""Who may read a table: by its `grants`, or by a hook. Moving a grant from one to the other is no change."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from dbt_reach.core.phrases import series
from dbt_reach.dbt.adapters import adapter_of
from dbt_reach.dbt.artifacts import Node, as_list, as_mapping
from dbt_reach.dbt.hooks import has_hooks, hooks_of
from dbt_reach.dbt.project import Project
from dbt_reach.edits.edit import Revoked
from dbt_reach.edits.finding import Finding

_READING = re.compile(r"\b(select|all|usage|read|dataviewer)\b|\{\{", re.IGNORECASE)
_HAS_GRANTS = re.compile(rb'"grants":\s*\{\s*"')
_GRANT = re.compile(r"\b(grant|revoke)\s+(.*?)\s+on\s+(.*?)\s+(?:to|from)\s+(.*)", re.IGNORECASE)
_KIND_OF_GRANTEE = re.compile(r"^(role|group|user)\s+|\s+(with\s+grant\s+option|cascade|restrict)$", re.IGNORECASE)


class Access:
    def __init__(self, base: Project, head: Project) -> None:
        self._base, self._head = base, head
        self._has_grants = adapter_of(head).has_grants

    def revoked(self, old: Node, new: Node) -> Revoked | None:
        before, after = _Grants(self._base, old), _Grants(self._head, new)
        lost = self._lost(before, after)
        if not lost:
            return None
        # A table that dbt keeps also keeps the grants that its config no longer mentions.
        is_kept = new.config.get("materialized") not in ("table", "view") and not as_mapping(new.config.get("grants"))
        others = after.readers or self._granted_by_run
        return Revoked(_phrase(lost), from_all=self._has_grants and bool(before.readers) and not others and not is_kept)

    def findings(self, old: Node | None, new: Node | None) -> Iterator[Finding]:
        before, after = _Grants(self._base, old), _Grants(self._head, new)
        is_run_hook = any(node and node.resource_type == "operation" for node in (old, new))
        if is_run_hook and (lost := self._lost(before, after)):
            yield Finding(unchecked=f"something {_phrase(lost)}, so queries may be refused.")
        if self._has_grants and (gained := after.named - before.named) and (strangers := gained - self._known):
            names = series(sorted(strangers))
            yield Finding(
                unchecked=f"production grants nothing to {names} yet, and the run fails if it does not exist."
            )

    def _lost(self, before: "_Grants", after: "_Grants") -> set[str]:
        dropped = before.readers - after.readers
        return (dropped and dropped - self._granted_by_run) | (after.revoked - before.revoked)

    @cached_property
    def _granted_by_run(self) -> set[str]:
        """Those whom a hook of the head's run grants every table of a schema."""
        hooks = (node for node in self._head.operations.values() if _grants_all_tables(self._head, node))
        return set().union(*(_Grants(self._head, node).readers for node in hooks))

    @cached_property
    def _known(self) -> set[str]:
        return {"public"} | grantees(self._base, self._base.manifest.nodes.values())


def grantees(project: Project, nodes: Iterable[Node]) -> set[str]:
    """Everyone whom these nodes grant anything, in lower case."""
    granting = (node for node in nodes if has_hooks(node) or _HAS_GRANTS.search(node.raw_config))
    return set().union(*(_Grants(project, node).named for node in granting))


class _Grants:
    def __init__(self, project: Project, node: Node | None) -> None:
        self.named: set[str] = set()
        """Everyone who is granted anything."""
        self.readers: set[str] = set()
        self.revoked: set[str] = set()
        if node is None:
            return
        for privilege, names in as_mapping(node.config.get("grants")).items():
            self._grant(privilege, {str(name).strip('"').lower() for name in as_list(names)})
        for hook in hooks_of(project, node):
            for statement in hook.statements:
                if match := _GRANT.search(statement):
                    verb, privileges, _, listed = match.groups()
                    # A macro's grantee is one of its arguments, so the call stands for it.
                    names = {f"the grantee of `{hook.sql}`"} if "{{" in listed else _names(listed)
                    if verb.lower() == "grant":
                        self._grant(privileges, names)
                    elif _READING.search(privileges):
                        self.revoked |= names
                        self.readers -= names

    def _grant(self, privileges: str, names: set[str]) -> None:
        self.named |= names
        if _READING.search(privileges):
            self.readers |= names
            self.revoked -= names


def _grants_all_tables(project: Project, node: Node) -> bool:
    return any(re.search(r"\ball\s+tables\b", hook.text, re.IGNORECASE) for hook in hooks_of(project, node))


def _phrase(names: set[str]) -> str:
    return f"is no longer granted to {series(sorted(names))}"


def _names(listed: str) -> set[str]:
    return {_KIND_OF_GRANTEE.sub("", name.strip()).strip("\"'`").lower() for name in listed.split(",")}
