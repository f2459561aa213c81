"""Reads the select items of a model's file, which holds Jinja and so cannot be parsed as SQL."""

import re
from collections import defaultdict
from itertools import pairwise

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/|\{\#.*?\#\})|\{\{.*?\}\}|\{%.*?%\}|'[^']*'|"[^"]*"|`[^`]*`|\w+|\S""", re.DOTALL
)


def written_expression(template: str, column: str) -> str | None:
    """The last select item that makes `column`, on one line and without its alias. None if none is plain to see.

    select id, sum(net) + {{ vat() }} as total from t    total -> sum(net) + {{ vat() }}
    select o.total from o                                total -> o.total
    """
    items = [item for item in _select_items(template) if _name(item) == column.lower()]
    if not items or any(token[0].startswith("{%") for token in items[-1]):
        return None
    item = items[-1]
    before_name = item[-2][0].lower() if len(item) > 1 else "."
    if before_name == "as":
        return _one_line(item[:-2])
    return _one_line(item) if before_name == "." else None


def names_fed_by(template: str, name: str) -> set[str]:
    """The name, and every select item that is computed from it through any number of CTEs. All are in lower case.

    with a as (select id, price * 2 as net from t) select id, net + 1 as total from a      net -> {net, total}
    """
    made_from = defaultdict(set)
    for item in _select_items(template):
        for token in item[:-1]:
            # A macro's arguments often name columns; a string of the SQL never does.
            words = re.findall(r"\w+", token[0]) if token[0].startswith("{{") else [token[0].strip('"`')]
            for word in words:
                made_from[word.lower()].add(_name(item))
    found, pending = {name}, [name]
    while pending:
        new = made_from[pending.pop()] - found
        found |= new
        pending += new
    return found


def _name(item: list[re.Match[str]]) -> str:
    return item[-1][0].strip('"`').lower()


def _select_items(template: str) -> list[list[re.Match[str]]]:
    """In the order in which they end, so that an outer item comes after those of its subquery."""
    tokens = [token for token in _TOKEN.finditer(template) if not token["comment"]]
    items = []
    starts: list[int | None] = [None]  # for each open bracket, where its current item began; None outside a select list
    for index, token in enumerate(tokens):
        word, start = token[0].lower(), starts[-1]
        follows_distinct = index > 0 and tokens[index - 1][0].lower() == "distinct"
        if word in ("(", "["):
            starts.append(None)
        elif word in (")", "]") and len(starts) > 1:
            starts.pop()
        elif word == "select" or (word == "distinct" and start == index):
            starts[-1] = index + 1
        elif start is not None and (word == "," or (word == "from" and not follows_distinct)):
            items.append(tokens[start:index])
            starts[-1] = index + 1 if word == "," else None
    return [item for item in items if item]


def _one_line(tokens: list[re.Match[str]]) -> str | None:
    if not tokens or tokens[0][0].lower() in ("on", "top") or any("\n" in token[0] for token in tokens):
        return None
    text = tokens[0][0]
    for previous, token in pairwise(tokens):
        text += token[0] if token.start() == previous.end() else f" {token[0]}"
    return text
