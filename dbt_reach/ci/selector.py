"""The shortest `dbt build --select` for what a pull request edits or affects."""

import re
from collections import Counter, defaultdict
from collections.abc import Container
from pathlib import PurePosixPath

from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.checkout import fqn, posix
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import same_source
from dbt_reach.result.report import Report

# dbt splits a selector at spaces and commas, and a shell reads much else; `?` matches any one character.
_UNSAFE = re.compile(r"[^\w.\-]")
# On these, dbt replaces a relation with `drop ... cascade`, which takes the views on it along.
_DROPS_VIEWS = ("postgres", "redshift", "materialize", "risingwave")
_VIEWS = ("view", "materialized_view", "materializedview")


def selector(report: Report, head: Project, base: Project | None = None) -> str:
    """Empty when there is nothing to build. With `base`, an edit that alters no result is built and tested too."""
    listed = {node.unique_id for node in report.nodes} | {change.unique_id for change in report.changes}
    buildable = {id: node for id, node in head.relations.items() if node.resource_type != "source"}
    if base:
        rewritten = {id for id, node in head.nodes.items() if _is_edited(node, base, head)}
        # An ephemeral model is built only as a part of those that read it.
        rewritten |= _readers(rewritten & head.ephemeral, head, through=head.ephemeral)
        listed |= rewritten
    wanted = listed & buildable.keys()
    if head.dialect.name in _DROPS_VIEWS:
        views = {id for id, node in buildable.items() if node.config.get("materialized") in _VIEWS}
        wanted |= views & _readers(wanted - head.ephemeral, head, through=views | head.ephemeral)
    # dbt runs the tests of whatever it builds, so only the others need naming.
    tests = {id for id in listed & (head.nodes.keys() - head.relations.keys()) if _needs_naming(head.nodes[id], wanted)}
    if not (wanted or tests):
        return ""
    # `name+` also selects all that is below, so it fits only a node with nothing unwanted there.
    above_others = parents_first(buildable.keys() - wanted, lambda id: filter(buildable.get, buildable[id].parents))
    with_all_below = wanted.difference(above_others)
    parents = {id: with_all_below.intersection(buildable[id].parents) for id in with_all_below}
    covered = {id for id in with_all_below if parents[id]}
    covering = set().union(*parents.values())
    names = _Names(head)
    return " ".join(sorted({names.term(id, "+" if id in covering else "") for id in (wanted - covered) | tests}))


def _is_edited(node: Node, base: Project, head: Project) -> bool:
    if node.resource_type == "source":
        return False
    before = base.nodes.get(node.unique_id)
    return before is None or not same_source(base, before, head, node)


def _readers(start: set[str], head: Project, through: Container[str]) -> set[str]:
    """The relations that read `start`, directly or by way of those in `through`."""
    children = defaultdict(list)
    for id, node in head.relations.items():
        for parent in node.parents:
            children[parent].append(id)
    found, pending = set(), list(start)
    while pending:
        for child in children.pop(pending.pop(), ()):
            found.add(child)
            if child in through:
                pending.append(child)
    return found


def _needs_naming(test: Node, built: set[str]) -> bool:
    return built.isdisjoint(test.parents) and test.config.get("enabled") is not False


class _Names:
    """dbt matches a bare name against the end of each node's `fqn`, and against packages and top folders too."""

    def __init__(self, project: Project) -> None:
        self.nodes = {id: node for id, node in project.nodes.items() if node.resource_type != "source"}
        paths = [fqn(node) for node in self.nodes.values()]
        self.uses = Counter(node.label for node in self.nodes.values())
        self.folders = {path[start:end] for path in paths for start in (0, 1) for end in range(1, len(path))}

    def term(self, id: str, operator: str) -> str:
        node = self.nodes[id]
        if self.uses[node.label] == 1 and (node.label,) not in self.folders and not _UNSAFE.search(node.label):
            return node.label + operator
        criteria = [_UNSAFE.sub("?", ".".join(fqn(node)))]
        if fqn(node) in self.folders and node.original_file_path:
            criteria.append("file:" + _UNSAFE.sub("?", PurePosixPath(posix(node.original_file_path)).name))
        return ",".join(criterion + operator for criterion in criteria)
