"""Columns picked by their names: `COLUMNS(...)`, `* LIKE` and ClickHouse's APPLY."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from glob import escape

from sqlglot import exp

from dbt_reach.core.graph import Unanalysable, Unparsable
from dbt_reach.sql import stars
from dbt_reach.sql.names import missing
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.values import Rest, Value

_REPEATED_GROUP = re.compile(r"\)[*+{]")
_MOST_REPEATS = 5


def regex(pattern: str) -> re.Pattern[str]:
    # A warehouse matches in linear time. Python backtracks, and `(\w+_?)+x` would not end on a long name.
    repeats = max(sum(map(part.count, "*+{")) + part.count("?") // 3 for part in _alternatives(pattern))
    if _REPEATED_GROUP.search(pattern) or repeats > _MOST_REPEATS:
        raise Unanalysable("its SQL picks columns by a pattern that could take too long to match")
    try:
        # Our names have lost their case, so this errs on the side of reading a column.
        return re.compile(pattern, re.IGNORECASE)
    except re.error:
        raise Unanalysable("its SQL picks columns by a pattern that cannot be read") from None


def _alternatives(pattern: str) -> list[str]:
    return [pattern] if "(" in pattern else pattern.split("|")


def is_like(name: str, pattern: str) -> bool:
    return fnmatchcase(name.lower(), escape(pattern.lower()).replace("%", "*").replace("_", "?"))


_TESTS: dict[type, Callable[[str, str], object]] = {
    exp.Like: is_like,
    exp.ILike: is_like,
    exp.Glob: fnmatchcase,
    exp.EQ: str.__eq__,
    exp.NEQ: str.__ne__,
    exp.StartsWith: str.startswith,
    exp.EndsWith: str.endswith,
    exp.Contains: str.__contains__,
    exp.RegexpLike: lambda name, pattern: regex(pattern).search(name),
    exp.RegexpFullMatch: lambda name, pattern: regex(pattern).fullmatch(name),
}


def _accepts(test: exp.Expr, name: str) -> bool:
    test = test.unnest()
    if isinstance(test, exp.Not):
        return not _accepts(test.this, name)
    if isinstance(test, exp.And | exp.Or):
        return (all if isinstance(test, exp.And) else any)(_accepts(term, name) for term in test.flatten())
    operands = test.expressions if isinstance(test, exp.In) else [test.expression]
    if isinstance(test.this, exp.Identifier | exp.Star | exp.Column) and all(o and o.is_string for o in operands):
        if isinstance(test, exp.In):
            return name in {operand.name.lower() for operand in operands}
        if type(test) in _TESTS:
            pattern = operands[0].name
            pattern = pattern if isinstance(test, exp.RegexpLike | exp.RegexpFullMatch) else pattern.lower()
            return bool(_TESTS[type(test)](name, pattern)) != bool(test.args.get("negate"))
    raise Unanalysable("its SQL picks columns by an expression")


def require_known(rest: Rest | None) -> None:
    if rest:
        raise Unanalysable("its SQL picks columns by a pattern, from a table whose columns are not known")


def _filtered_star(node: exp.Expr) -> exp.Expr | None:
    """The star of DuckDB's `* LIKE 'a%'`."""
    test = node.this if isinstance(node, exp.Not) else node
    return test.this if type(test) in _TESTS and stars.is_star(test.this) else None


def matching(node: exp.Columns, scope: Scope) -> stars.Listed:
    choice = node.this
    star = choice if stars.is_star(choice) else _filtered_star(choice)
    listed, rest = stars.expand(star or exp.Star(), scope)
    require_known(rest)
    if choice is star:
        return listed
    if isinstance(choice, exp.Array) and all(item.is_string for item in choice.expressions):
        wanted = {item.name.lower() for item in choice.expressions}
        for name in wanted - {name for name, _ in listed}:
            missing(name, scope.sources, scope)
        return [(name, value) for name, value in listed if name in wanted]
    if choice.is_string:
        listed = [(name, value) for name, value in listed if regex(choice.name).search(name)]
    else:
        test = choice.this if isinstance(choice, exp.Lambda) else choice
        listed = [(name, value) for name, value in listed if _accepts(test, name)]
    if not listed:
        missing(choice.name or "pattern", scope.sources, scope)
    return listed


def repeated(item: exp.Expr, scope: Scope) -> Iterator[tuple[str, exp.Expr, Value]] | None:
    """A select item with a pattern in it stands once for each column: its name, its formula and that column."""
    formula, template = _formula(item.unalias(), scope)
    nodes = formula.walk(prune=lambda node: isinstance(node, exp.Query))
    pattern = next((node for node in nodes if isinstance(node, exp.Columns) and not node.args.get("unpack")), None)
    if pattern is None:
        return None

    def output_name(name: str) -> str:
        if not item.alias:
            return template.format(name)
        match = regex(pattern.this.name if pattern.this.is_string else ".*").search(name)
        groups = [name, *(match.groups("") if match else ())]
        renamed = re.sub(r"\\(\d)", lambda number: "".join(groups[int(number[1]) :][:1]), item.alias)
        return scope.binder.dialect.stored(renamed)

    return ((output_name(name), formula, value) for name, value in matching(pattern, scope))


def _formula(node: exp.Expr, scope: Scope) -> tuple[exp.Expr, str]:
    """The item written with COLUMNS, and how it names each output."""
    if _filtered_star(node):
        return exp.Columns(this=node.copy()), "{}"
    if not isinstance(node, exp.Apply):
        return node, "{}"
    if node.expression is None:
        raise Unparsable("APPLY has no function")
    inner, template = _formula(node.this, scope)
    operand = exp.Columns(this=inner.copy()) if stars.is_star(inner) else inner
    function = node.expression.name
    return exp.func(function, operand, dialect=scope.binder.dialect.name), f"{function}({template})"
