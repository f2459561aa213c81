"""Matches the pragmas that a pull request adds to its changes, and lowers decisions accordingly."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.checkout import posix
from dbt_reach.dbt.project import Project
from dbt_reach.policy.pragmas import ALLOW_BREAK, Pragma, find_pragmas, find_python_pragmas, in_jinja_comments
from dbt_reach.policy.select_item import names_fed_by
from dbt_reach.result.report import Assessment, Change, ChangeKind
from dbt_reach.result.verdict import Override, Verdict, worst


class _Excuse(NamedTuple):
    allows_break: bool
    overrides: frozenset[int]
    """Indexes into `Excuses.matched`."""


class Excuses:
    """With no pragma added, it lowers nothing."""

    def __init__(self) -> None:
        self.matched: list[Override] = []
        self.stale: list[Override] = []
        self.warnings: list[str] = []
        self.by_change: dict[int, _Excuse] = {}
        self._used: set[int] = set()

    def lowered(self, decision: Verdict, change: int) -> Verdict:
        if change not in self.by_change:
            return decision
        if self.by_change[change].allows_break:
            return Verdict.WARN if decision is Verdict.BLOCK else decision
        return Verdict.ALLOW

    def apply(self, decision: Verdict, changes: Iterable[int]) -> Verdict:
        """The decision for something that each of these changes would cause alone; `allow` if there are none."""
        results = {change: self.lowered(decision, change) for change in changes}
        self.use(change for change, result in results.items() if result is not decision)
        return worst(results.values())

    def use(self, changes: Iterable[int]) -> None:
        """Notes that the pragmas on these changes lowered something."""
        self._used.update(self._overrides(changes))

    def reason(self, changes: Iterable[int]) -> str:
        return "; ".join(dict.fromkeys(self.matched[index].reason for index in sorted(self._overrides(changes))))

    def _overrides(self, changes: Iterable[int]) -> set[int]:
        return {index for change in changes if change in self.by_change for index in self.by_change[change].overrides}

    def applied(self) -> list[Override]:
        return [override for index, override in enumerate(self.matched) if index in self._used]

    def ineffective(self) -> list[Override]:
        return [override for index, override in enumerate(self.matched) if index not in self._used]


def find_excuses(
    report: Assessment, base: Project, head: Project, breaks: frozenset[int], merged: Mapping[str, list[str]]
) -> Excuses:
    """`breaks` holds the changes that break something, which `allow-change` does not excuse.

    `merged` has, by file, the lines with a pragma that the base branch had before this pull request.
    """
    excuses = Excuses()
    history = _History(base, head)
    by_node: dict[str, dict[int, Change]] = defaultdict(dict)
    for index, change in enumerate(report.changes):
        by_node[change.unique_id][index] = change
    by_name = {change.model.lower(): by_node[change.unique_id] for change in report.changes}
    for id, node in history.head.items():
        if id not in by_node and id in history.base and history.base[id].template == node.template:
            continue
        pragmas, problems = _written_in(node)
        excuses.warnings += [f"{node.label}: {problem}" for problem in problems]
        for pragma, is_old in history.mark_old(id, pragmas):
            model = pragma.model or node.label
            override = Override(verb=pragma.verb, model=model, column=pragma.column, reason=pragma.reason)
            changes = by_name.get(pragma.model, {}) if pragma.model else by_node.get(id, {})
            if not is_old and _is_merged(pragma, node, merged):
                is_old, changes = True, _removals_named_by(pragma, changes)
            elif is_old:
                changes = {}
            targets = _targets(_columns(pragma, node), changes)
            if targets:
                _add(excuses, override, targets, breaks)
            else:
                override.note = "it is already in the base; delete it" if is_old else "there is no such change"
                excuses.stale.append(override)
    _extend_downstream(excuses.by_change, report.changes)
    return excuses


class _History:
    """A merged pragma must not excuse later edits."""

    def __init__(self, base: Project, head: Project) -> None:
        self.base, self.head = _holders(base), _holders(head)

    def mark_old(self, id: str, pragmas: list[Pragma]) -> Iterable[tuple[Pragma, bool]]:
        if not pragmas:
            return
        node = self.base.get(id)
        before = set(_pragmas_of(node) if node else self._of_removed_models)
        # An edit can move a pragma onto another column; it is still the old pragma.
        moved = Counter((pragma.verb, pragma.reason) for pragma in before - set(pragmas))
        for pragma in dict.fromkeys(pragmas):
            if pragma not in before:
                moved[pragma.verb, pragma.reason] -= 1
            yield pragma, pragma in before or moved[pragma.verb, pragma.reason] >= 0

    @cached_property
    def _of_removed_models(self) -> list[Pragma]:
        """A model that seems new may be one of these, renamed."""
        removed = (node for id, node in self.base.items() if id not in self.head)
        return [pragma for node in removed for pragma in _pragmas_of(node)]


def _is_merged(pragma: Pragma, node: Node, merged: Mapping[str, list[str]]) -> bool:
    """Whether an earlier pull request added it, which production's snapshot does not have yet."""
    file = f"/{posix(node.original_file_path or '')}"
    lines = [line for path, lines in merged.items() if f"/{path}".endswith(file) for line in lines]
    read = find_python_pragmas if node.language == "python" else find_pragmas
    as_written = pragma._replace(column=None, by_place=False) if pragma.by_place else pragma
    return any(as_written in read(_from_its_comment(line))[0] for line in lines)


def _from_its_comment(line: str) -> str:
    comment = re.search(r"(--+|#+)\s*lineage:.*", line, re.IGNORECASE)
    return comment[0] if comment else ""


def _removals_named_by(pragma: Pragma, changes: dict[int, Change]) -> dict[int, Change]:
    """All that a merged pragma still excuses. What was removed cannot be removed again, so it is not this branch's."""
    removals = {index: change for index, change in changes.items() if change.kind is ChangeKind.REMOVED}
    return {
        index: change
        for index, change in removals.items()
        if (change.column and change.column.lower()) == pragma.column
    }


def _holders(project: Project) -> dict[str, Node]:
    """The nodes that a pragma can stand in. An analysis holds those for what has no SQL of its own."""
    analyses = {id: node for id, node in project.manifest.nodes.items() if node.resource_type == "analysis"}
    return project.relations | analyses


def _written_in(node: Node) -> tuple[list[Pragma], list[str]]:
    if node.language == "python":
        return find_python_pragmas(node.template)
    pragmas, problems = find_pragmas(node.sql or node.template)
    return pragmas, problems + in_jinja_comments(node.template)


def _pragmas_of(node: Node) -> list[Pragma]:
    # The file counts too: a base may be uncompiled, or compiled through another branch of its Jinja.
    compiled = _written_in(node)[0]
    seen = {(pragma.verb, pragma.reason) for pragma in compiled}
    return compiled + [pragma for pragma in find_pragmas(node.template)[0] if (pragma.verb, pragma.reason) not in seen]


def _columns(pragma: Pragma, node: Node) -> set[str] | None:
    """The columns that it covers; None for all. On a line of a CTE, those are the columns which that line feeds."""
    if pragma.column is None:
        return None
    return names_fed_by(node.template, pragma.column) if pragma.by_place else {pragma.column}


def _targets(columns: set[str] | None, changes: dict[int, Change]) -> list[int]:
    if columns is None:
        return list(changes)
    named = {index: change for index, change in changes.items() if (change.column or "").lower() in columns}
    new_names = {change.renamed_to for change in named.values() if change.renamed_to}
    added = [i for i, change in changes.items() if change.kind is ChangeKind.ADDED and change.column in new_names]
    return [*named, *added]


def _add(excuses: Excuses, override: Override, targets: list[int], breaks: frozenset[int]) -> None:
    excuse = _Excuse(override.verb == ALLOW_BREAK, frozenset({len(excuses.matched)}))
    excuses.matched.append(override)
    for change in targets:
        if change in breaks and not excuse.allows_break:
            override.note = f"it does not excuse a change that breaks something; that takes {ALLOW_BREAK}"
        elif change not in excuses.by_change or excuse.allows_break:
            excuses.by_change[change] = excuse


def _extend_downstream(by_change: dict[int, _Excuse], changes: list[Change]) -> None:
    """A change that only follows from excused ones is excused with them."""
    if not by_change:
        return
    followers = defaultdict(list)
    waiting = {}
    for index, change in enumerate(changes):
        waiting[index] = len(set(change.follows))
        for cause in set(change.follows):
            followers[cause].append(index)
    pending = list(by_change)
    while pending:
        for index in followers[pending.pop()]:
            waiting[index] -= 1
            if not waiting[index] and index not in by_change:
                causes = [by_change[cause] for cause in changes[index].follows]
                overrides = frozenset[int]().union(*(cause.overrides for cause in causes))
                by_change[index] = _Excuse(any(cause.allows_break for cause in causes), overrides)
                pending.append(index)
