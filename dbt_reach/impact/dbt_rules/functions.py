"""Calls of the project's own functions, which fail when a function's arguments or tables no longer fit."""

import re
from collections.abc import Iterator

from dbt_reach.core.phrases import count
from dbt_reach.dbt.hooks import without_comments
from dbt_reach.dbt.project_functions import Function, call_pattern
from dbt_reach.dbt.templates import words_of
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, lacks

_PIECE = re.compile(r"'(?:[^']|'')*'|[()\[\],]|[^\s()\[\],']+")
_TEXT = re.compile(r"'(?:[^']|'')*'|\{\{.*?\}\}|\bas\s+\w+", re.DOTALL | re.IGNORECASE)


def calls(rebuild: Rebuild, ruling: Ruling) -> None:
    if not rebuild.edits.head.manifest.functions:
        return
    old, new = rebuild.edits.functions
    for name, function in new.items():
        if function.id not in rebuild.new.parents:
            continue
        # The warehouse keeps a function of the old signature beside the new one, but a fresh build has only the new.
        most = len(function.signature) - 1
        was = old.get(name, function)
        for given in sorted(set(_argument_counts(name, rebuild.sql))):
            if not function.required <= given <= most and not _ran_before(rebuild, name, was, given):
                message = f"it gives the function {name} {count(given, 'argument')}, and that takes {most}"
                ruling.fail(message, "Bring the call in line with the function.", name)
        _lost_columns(rebuild, ruling, name, function)


def _ran_before(rebuild: Rebuild, name: str, was: Function, given: int) -> bool:
    """Whether production makes the same call, which its function does not fit either: there is an overload."""
    old_sql = (rebuild.old and rebuild.old.sql) or ""
    return given in _argument_counts(name, old_sql) and not was.required <= given < len(was.signature)


def _argument_counts(name: str, sql: str) -> Iterator[int]:
    sql = without_comments(sql)
    for call in call_pattern(name).finditer(sql):
        depth, commas = 1, 0
        for position, piece in enumerate(_PIECE.finditer(sql, call.end())):
            depth += (piece[0] in ("(", "[")) - (piece[0] in (")", "]"))
            commas += depth == 1 and piece[0] == ","
            if depth == 0:
                yield commas + 1 if position else 0
                break


def _lost_columns(rebuild: Rebuild, ruling: Ruling, name: str, function: Function) -> None:
    edits = rebuild.edits
    ids = [edits.key(id) for id in function.parents if edits.key(id) in edits.base.relations]
    named = words_of(_TEXT.sub(" ", function.body)) - words_of(function.settings)
    for id in ids:
        before = rebuild.parent(id, False)
        for column in sorted(named.intersection(before.columns if before else ())):
            if all(lacks(rebuild.parent(other, True), column) for other in ids):
                message = f"it calls the function {name}, which reads the missing column {column}"
                ruling.fail(message, "Edit the function too.", column, frozenset([(id, column)]))
