"""Finds the override pragmas in a model's SQL.

This works on text, not on a syntax tree: a pragma must count in SQL that does not parse, and its target is a line.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dbt_reach.core.graph import EPHEMERAL_PREFIX

ALLOW_CHANGE = "allow-change"
ALLOW_BREAK = "allow-break"

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*)
      | (?P<skipped>/\*.*?(?:\*/|\Z) | \$\$.*?(?:\$\$|\Z) | \s+)
      | (?P<text>'(?:\\'(?![\s,)]|\Z)|\\\\|[^'])*+'?)
      | (?P<quoted>"[^"\n]*"|`[^`\n]*`)
      | (?P<word>[^\W\d][\w$]*)
      | (?P<sign>\d\w*|.)""",
    re.VERBOSE | re.DOTALL,
)
_PRAGMA = re.compile(r"--+\s*lineage:\s*(\S*)(.*)", re.IGNORECASE)
_NESTING = {"(": 1, ")": -1}
_ARGUMENT = re.compile(r"""\b(\w++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|(?P<bare>[^\s,]*))""")


class Pragma(NamedTuple):
    verb: str
    column: str | None
    """In lower case; None for every change of the model."""
    reason: str
    model: str | None = None
    """In lower case; None for the model that it stands in."""
    by_place: bool = False
    """Its column is that of the line where it stands, which may be a CTE's."""


class _Token(NamedTuple):
    kind: str
    text: str
    line: int

    def is_word(self, word: str) -> bool:
        return self.kind == "word" and self.text.lower() == word


def written_pragma(verb: str, model: str | None, column: str | None, in_python: bool) -> str:
    """A line for the top of a file, whose reason is still to be filled in."""
    named = [f"{key}={_quoted(name)}" for key, name in (("model", model), ("column", column)) if name]
    return " ".join(["#" if in_python else "--", f"lineage:{verb}", *named, 'reason="why this is meant"'])


def _quoted(name: str) -> str:
    if re.fullmatch(r"[\w.]+", name):
        return name
    return f"'{name}'" if '"' in name else f'"{name}"'


def find_python_pragmas(code: str) -> tuple[list[Pragma], list[str]]:
    """In a Python model, each is a comment on a line of its own."""
    comments = re.findall(r"(?im)^[ \t\ufeff]*#+[ \t]*(lineage:.*)", code)
    return find_pragmas("\n".join(f"-- {comment}" for comment in comments))


def in_jinja_comments(template: str) -> list[str]:
    """What is wrong with each pragma in a `{# #}` comment, which rendering drops."""
    found = re.findall(r"\{#-?\s*(?:--+\s*)?(lineage:\S*)", template, re.IGNORECASE)
    return [f"`{verb}` is ignored: it is in a Jinja comment. Write it after `--`." for verb in found]


def find_pragmas(sql: str) -> tuple[list[Pragma], list[str]]:
    """The valid pragmas, and what is wrong with each of the others."""
    if "lineage:" not in sql.lower():
        return [], []
    tokens = list(_without_ephemeral_models(list(_tokens(sql))))
    code = defaultdict(list)
    for token in tokens:
        if token.kind != "comment":
            code[token.line].append(token)
    columns = {line: _column_on(line_tokens) for line, line_tokens in code.items()}
    first_select = next((token.line for token in tokens if token.is_word("select")), len(sql))
    pragmas, problems = [], []
    next_column = None
    for token in reversed(tokens):
        if token.kind != "comment":
            next_column = columns[token.line]
        elif found := _PRAGMA.match(token.text):
            try:
                pragmas.append(_parse(found, token.line < first_select, columns.get(token.line, next_column)))
            except ValueError as problem:
                problems.append(f"`{token.text.strip()[:100]}` is ignored: {problem}")
    return pragmas[::-1], problems[::-1]


def _parse(found: re.Match[str], is_header: bool, nearby_column: str | None) -> Pragma:
    verb = found[1].lower()
    if verb not in (ALLOW_CHANGE, ALLOW_BREAK):
        raise ValueError(f"the verb must be {ALLOW_CHANGE} or {ALLOW_BREAK}.")
    arguments = {argument[1].lower(): argument for argument in _ARGUMENT.finditer(found[2])}
    # A misspelt `column` would otherwise widen the pragma to the whole model.
    if unknown := arguments.keys() - {"reason", "column", "model"}:
        raise ValueError(f"`{min(unknown)}` is not `reason`, `column` or `model`.")
    values = {name: "".join(filter(None, argument.groups()[1:])).strip() for name, argument in arguments.items()}
    if not values.get("reason") or arguments["reason"]["bare"]:
        raise ValueError('it needs reason="...", in quotes.')
    model = values.get("model", "").lower() or None
    if "model" in values and not model:
        raise ValueError("its `model` is empty.")
    if (is_header or model) and "column" not in values:
        return Pragma(verb, None, values["reason"], model)
    if not (column := values.get("column", nearby_column)):
        raise ValueError("it names no column. Add column=NAME, or put it above the first `select`.")
    return Pragma(verb, column.lower(), values["reason"], model, by_place="column" not in values)


def _tokens(sql: str) -> Iterator[_Token]:
    line = 1
    for found in _TOKEN.finditer(sql):
        if found.lastgroup != "skipped":
            yield _Token(str(found.lastgroup), found[0], line)
        line += found[0].count("\n")


def _without_ephemeral_models(tokens: list[_Token]) -> Iterator[_Token]:
    """dbt pastes an ephemeral parent in as a CTE. Its pragmas, and its `select`, are not this model's."""
    depth = 0
    for position, token in enumerate(tokens):
        if depth:
            depth += _NESTING.get(token.text, 0)
        elif token.text == "(" and position > 1 and _names_ephemeral(tokens[position - 2], tokens[position - 1]):
            depth = 1
        else:
            yield token


def _names_ephemeral(name: _Token, keyword: _Token) -> bool:
    return name.text.startswith(EPHEMERAL_PREFIX) and keyword.is_word("as")


def _column_on(line: list[_Token]) -> str | None:
    """The name after the last `as`, else the last identifier, before any `from` that ends the select list."""
    depth, alias, last = 0, None, None
    for previous, token in zip([line[0], *line], line, strict=False):
        depth += _NESTING.get(token.text, 0)
        if depth <= 0 and token.is_word("from") and last and not previous.is_word("distinct"):
            break
        if token.kind in ("word", "quoted") and not token.is_word("select"):
            last = token.text.strip('"`')
            if previous.is_word("as") and depth <= 0:
                alias = last
    return alias or last
