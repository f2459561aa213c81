"""Which names get their value from which, through `{% set %}` and macros.

Scopes are ignored, so a name may be given more sources than it has.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from jinja2 import nodes

from dbt_reach.core.ordering import parents_first
from dbt_reach.jinja.blocks import asked, bodies_of, walk
from dbt_reach.jinja.syntax import MACRO_PREFIX, tree_of


def resting_on(templates: Sequence[str], is_origin: Callable[[str], bool]) -> frozenset[str]:
    """The origins that these templates name, and all that is made from them.

    After `{% set is_prod = target.name == 'prod' %}`, `is_prod` rests on `target.name`.
    """
    users: defaultdict[str, set[str]] = defaultdict(set)
    for template in templates:
        for source, names in _users(template).items():
            users[source] |= names
    origins = [name for name in users if is_origin(name)]
    return frozenset(parents_first(origins, lambda name: users.get(name, ())))


def compared_strings(templates: Sequence[str], name: str) -> list[str]:
    """The strings in the tests that rest on a name: `prod` and `ci` in `target.name in ('prod', 'ci')`."""
    derived, found = resting_on(templates, name.__eq__), []
    for template in templates:
        found += [text for asks, texts in _tests(template) if not asks.isdisjoint(derived) for text in texts]
    return list(dict.fromkeys(found))


@lru_cache(maxsize=4096)
def _tests(template: str) -> list[tuple[frozenset[str], list[str]]]:
    """What each test asks, with the strings in it."""
    tree, found = tree_of(template), []
    for statement in tree.find_all((nodes.If, nodes.CondExpr, nodes.Compare)) if tree else ():
        test = getattr(statement, "test", statement)
        constants = [node.value for node in walk(test) if isinstance(node, nodes.Const)]
        found.append((asked([test]), [value for value in constants if isinstance(value, str)]))
    return found


@lru_cache(maxsize=4096)
def _users(template: str) -> dict[str, set[str]]:
    """Every name that the template reads, with the names that it sets from it."""
    tree = tree_of(template)
    users: dict[str, set[str]] = {name: set() for name in asked([tree] if tree else [])}

    def visit(body: Sequence[nodes.Node], conditions: frozenset[str]) -> None:
        for statement in body:
            if names := _names_set_by(statement):
                for source in asked([statement]) | conditions:
                    users[source].update(names)
            for inner in bodies_of(statement):
                visit(inner, conditions | asked(_deciding(statement)))

    visit(tree.body if tree else (), frozenset())
    return users


def _deciding(statement: nodes.Node) -> list[nodes.Node]:
    """The expressions that decide whether, and how often, its body runs."""
    if isinstance(statement, nodes.If):
        return [statement.test, *(branch.test for branch in statement.elif_)]
    return [statement.iter] if isinstance(statement, nodes.For) else []


def _names_set_by(statement: nodes.Node) -> list[str]:
    """`{% do names.append(...) %}` sets `names` too."""
    if isinstance(statement, nodes.Macro):
        return [statement.name.removeprefix(MACRO_PREFIX).rpartition("__")[2]]
    if isinstance(statement, nodes.Assign | nodes.AssignBlock):
        target: nodes.Node = statement.target
    elif isinstance(statement, nodes.ExprStmt) and isinstance(statement.node, nodes.Call):
        target = statement.node.node
    else:
        return []
    return [node.name for node in walk(target) if isinstance(node, nodes.Name | nodes.NSRef)]
