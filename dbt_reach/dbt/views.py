"""Views that a dbt run makes beside its nodes, each showing all of one model under another name."""

import re
from collections.abc import Iterator

from dbt_reach.core.graph import Name
from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.dbt.hooks import has_hooks, hooks_of
from dbt_reach.dbt.project import Project

_WORD = r"""(?:[\w."`]|\{\{[^{}]*\}\})+"""
_VIEW_OF_THIS = re.compile(
    rf"\bcreate\s+(?:or\s+replace\s+)?(?:secure\s+)?view\s+(?:if\s+not\s+exists\s+)?({_WORD})"
    r"\s+as\s*\(?\s*select\s+\*\s+from\s+\{\{-?\s*this\s*-?\}\}(?=\s*(?:[;)]|\{%|$|with\s+no\s+schema))",
    re.IGNORECASE,
)
"""`create view reports.sales as select * from {{ this }}`, with the view's name."""
_EXPRESSION = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}")


def side_views(project: Project) -> dict[Name, str]:
    """The id of the model behind each such view. A name that a node has is that node's, and is left out."""
    views = {}
    for id, node in project.relations.items():
        if id in project.locations and (node.version is not None or has_hooks(node)):
            for name in (*_latest_version_view(project, node), *_hook_views(project, node)):
                views[name] = id
    return {name: id for name, id in views.items() if not _is_built(project, name)}


def _is_built(project: Project, name: Name) -> bool:
    return any(not id.startswith("source.") for id in project.find(name))


def _is_latest(node: Node) -> bool:
    return node.version is not None and str(node.version) == str(node.latest_version)


def _latest_version_view(project: Project, node: Node) -> Iterator[Name]:
    """`customers`, for `customers_v2`.

    No manifest records the project flag that turns these on, and dbt 2.0 has it on by default. So the view is taken
    to exist unless it is turned off: if it does not, nothing reads it.
    """
    pointer = as_mapping(node.config.get("latest_version_pointer"))
    if _is_latest(node) and pointer.get("enabled") is not False:
        yield (*project.locations[node.unique_id][:-1], str(pointer.get("alias") or node.name).lower())


def _hook_views(project: Project, node: Node) -> Iterator[Name]:
    location = project.locations[node.unique_id]
    for hook in hooks_of(project, node):
        if "latest_version" in hook.text and not _is_latest(node):
            continue
        for written in _VIEW_OF_THIS.findall(hook.text):
            if name := _rendered_name(written, node, location):
                yield (*location[: -len(name)], *name)


def _rendered_name(written: str, node: Node, location: Name) -> Name | None:
    """None when its Jinja asks for more than the parts of the model's own name."""
    values = {"model.name": node.name, "model['name']": node.name, 'model["name"]': node.name}
    values |= dict.fromkeys(("this.name", "this.identifier", "this.table", "model.alias"), location[-1])
    values |= dict.fromkeys(("this.schema", "model.schema", "schema"), node.schema or "")
    values |= dict.fromkeys(("this.database", "model.database", "database"), node.database or "")
    text = _EXPRESSION.sub(lambda expression: values.get(expression[1], "?"), written)
    return None if "?" in text else tuple(re.sub('["`]', "", text).lower().split("."))
