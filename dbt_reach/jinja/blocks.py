"""The choices that a template makes, as plain data: its `{% if %}` blocks and its inline conditions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from jinja2 import nodes

from dbt_reach.jinja.matching import Hole, Piece
from dbt_reach.jinja.syntax import tree_of

_SQL_COMMENT = re.compile(r"--[^\n']*$", re.MULTILINE)
_ANCHOR_WORDS = 3
_SILENT = (nodes.Assign, nodes.AssignBlock, nodes.ExprStmt)


@dataclass(frozen=True)
class Branch:
    code: str
    """Equal for two branches that differ only in layout and comments. Empty for a branch that does nothing."""
    pieces: tuple[Piece, ...]
    """What it writes: its text, with a hole for each thing that Jinja works out."""
    words: frozenset[str]
    """Every word of its text, names and strings, in lower case."""
    asks: frozenset[str]
    tests: frozenset[str]
    """What its own test asks, and those before it."""


@dataclass(frozen=True)
class Block:
    """One `{% if %}` with its `elif`s and its `else`."""

    test: str
    asks: frozenset[str]
    """What its tests read, as `asked` spells it."""
    is_negated: bool
    """Whether it says `not is_incremental()`."""
    branches: tuple[Branch, ...]
    before: str
    after: str | None
    """The few words on each side, which tell where it stands in compiled SQL. None at the template's end."""

    @property
    def code(self) -> tuple[str, ...]:
        return self.test, *(branch.code for branch in self.branches)


@dataclass(frozen=True)
class Choice:
    """A `{{ }}` or `{% set %}` that holds a condition, as in `{{ 10 if target.name == 'prod' else 1 }}`."""

    code: str
    asks: frozenset[str]
    tests: frozenset[str]
    """What its conditions alone ask."""


@lru_cache(maxsize=4096)
def blocks_in(template: str) -> tuple[Block, ...]:
    """Inner blocks come before the block that holds them."""
    tree = tree_of(template)
    return tuple(_blocks(tree.body, is_whole_template=True)) if tree else ()


@lru_cache(maxsize=4096)
def choices_in(template: str) -> tuple[Choice, ...]:
    tree, found = tree_of(template), []
    for statement in tree.find_all((nodes.Output, nodes.Assign)) if tree else ():
        for part in _parts(statement):
            tests = [test for node in walk(part) if (test := _condition(node))]
            if tests and _called(part) != "config":
                found.append(Choice(_code([part]), asked([part]), asked(tests)))
    return tuple(found)


def written_parts(template: str) -> list[tuple[Piece, frozenset[str]]]:
    """All that a template writes, in order: its texts, and a hole for each `{{ }}` or block, with what that asks."""
    tree = tree_of(template)
    found: list[tuple[Piece, frozenset[str]]] = []
    for statement in tree.body if tree else ():
        for part in () if isinstance(statement, _SILENT) else _parts(statement):
            if isinstance(part, nodes.TemplateData):
                found.append((part.data, frozenset()))
            elif _called(part) != "config":
                found.append((Hole.ANYTHING, asked([part])))
    return found


def asked(parts: Iterable[nodes.Node]) -> frozenset[str]:
    """The names that these nodes read, and the attributes of those names.

    `target.name == 'prod' and is_incremental()` asks for `target`, `target.name` and `is_incremental`.
    """
    found = set()
    for node in (node for part in parts for node in walk(part)):
        if isinstance(node, nodes.Name):
            found.add(node.name)
        elif isinstance(node, nodes.Getattr) and isinstance(node.node, nodes.Name):
            found |= {f"{node.node.name}.{node.attr}", node.attr}
        elif isinstance(node, nodes.Getitem) and isinstance(node.node, nodes.Name):
            key = node.arg.value if isinstance(node.arg, nodes.Const) else "?"
            found.add(f"{node.node.name}.{key}")
    return frozenset(found)


def _blocks(body: Sequence[nodes.Node], is_whole_template: bool = False) -> Iterator[Block]:
    written = [statement for statement in body if not isinstance(statement, _SILENT)]
    for statement in body:
        for inner in bodies_of(statement):
            yield from _blocks(inner)
        if isinstance(statement, nodes.If):
            position = next(index for index, other in enumerate(written) if other is statement)
            earlier, later = _pieces(written[:position]), _pieces(written[position + 1 :])
            is_last = is_whole_template and not later
            yield _block(statement, _last_words(earlier), None if is_last else _first_words(later))


def bodies_of(statement: nodes.Node) -> list[list[nodes.Node]]:
    """The lists of statements that lie directly inside one."""
    bodies = [getattr(statement, "body", [])]
    bodies += [branch.body for branch in getattr(statement, "elif_", [])]
    if otherwise := getattr(statement, "else_", None):
        bodies.append(otherwise)
    return bodies


def _block(statement: nodes.If, before: str, after: str | None) -> Block:
    tests = [statement.test, *(branch.test for branch in statement.elif_)]
    negated = [node.node for test in tests for node in walk(test) if isinstance(node, nodes.Not)]
    is_negated = any(_called(node) == "is_incremental" for node in negated)
    branches = []
    for index, body in enumerate(bodies_of(statement)):
        deciding = asked(tests[: index + 1])
        branches.append(Branch(_code(body), tuple(_pieces(body)), _words(body), asked(body), deciding))
    return Block(_code(tests), asked(tests), is_negated, tuple(branches), before, after)


def _pieces(body: Sequence[nodes.Node]) -> list[Piece]:
    pieces: list[Piece] = []
    for statement in body:
        if isinstance(statement, _SILENT):
            continue
        for part in _parts(statement):
            if not isinstance(part, nodes.TemplateData):
                pieces.append(Hole.TABLE if _is_table(part) else Hole.ANYTHING)
            elif pieces and isinstance(pieces[-1], str):
                pieces[-1] += part.data
            elif part.data.strip():
                pieces.append(part.data)
    return pieces


def _parts(statement: nodes.Node) -> Sequence[nodes.Node]:
    """Jinja gathers a run of texts and `{{ }}` in one statement."""
    if isinstance(statement, nodes.Output):
        return statement.nodes
    return [statement]


def _condition(node: nodes.Node) -> nodes.Node | None:
    """`var('a') if var('a', none) else b` only gives a value a default, so its test chooses nothing."""
    if not isinstance(node, nodes.CondExpr):
        return node if isinstance(node, nodes.Compare) else None
    test, value = node.test, node.expr1
    if isinstance(test, nodes.Call) and isinstance(value, nodes.Call) and test.node == value.node:
        return nodes.Const(True) if test.args[:1] == value.args[:1] else test
    return test


def _is_table(part: nodes.Node) -> bool:
    return _called(part) in ("ref", "source") or (isinstance(part, nodes.Name) and part.name == "this")


def _called(node: nodes.Node) -> str | None:
    """The name of the function, if the node is a call."""
    if not isinstance(node, nodes.Call):
        return None
    return getattr(node.node, "name", None) or getattr(node.node, "attr", None)


def _last_words(pieces: list[Piece]) -> str:
    text = pieces[-1] if pieces else None
    return " ".join(text.split()[-_ANCHOR_WORDS:]) if isinstance(text, str) else ""


def _first_words(pieces: list[Piece]) -> str:
    text = pieces[0] if pieces else None
    return " ".join(text.split()[:_ANCHOR_WORDS]) if isinstance(text, str) else ""


def walk(node: nodes.Node) -> Iterator[nodes.Node]:
    yield node
    yield from node.find_all(nodes.Node)


def _words(body: Sequence[nodes.Node]) -> frozenset[str]:
    texts = []
    for node in (node for statement in body for node in walk(statement)):
        texts += [value for _, value in node.iter_fields(exclude=("ctx",)) if isinstance(value, str)]
    return frozenset(re.findall(r"\w+", " ".join(texts).lower()))


def _code(parts: Iterable[object]) -> str:
    """A text that is the same for the same logic, however it is laid out."""
    texts = []
    for part in parts:
        if isinstance(part, nodes.TemplateData):
            texts += _SQL_COMMENT.sub("", part.data).split()
        elif isinstance(part, nodes.Output):
            texts.append(_code(part.nodes))
        elif isinstance(part, nodes.Node):
            texts.append(f"{type(part).__name__}({_code(value for _, value in part.iter_fields())})")
        elif isinstance(part, list):
            texts.append(f"[{_code(part)}]")
        else:
            texts.append(repr(part))
    return " ".join(text for text in texts if text)
