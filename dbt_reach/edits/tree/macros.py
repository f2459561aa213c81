"""Reads the macros of edited files."""

import re
from collections.abc import Iterator
from dataclasses import replace

import msgspec
from jinja2 import TemplateSyntaxError

from dbt_reach.dbt.artifacts import DependsOn, Macro
from dbt_reach.dbt.checkout import posix
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import plain_name
from dbt_reach.edits.tree.files import NeedsDbt, Tree
from dbt_reach.jinja.mentions import Mentions
from dbt_reach.jinja.syntax import parse

_TAG = re.compile(
    r"\{#.*?#\}|\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}"
    r"|\{%[-+]?\s*(?P<opens>macro|test|data_test|materialization)\s+(?P<name>\w+)"
    r"|\{%[-+]?\s*(?P<closes>end(?:macro|test|data_test|materialization))\s*[-+]?%\}",
    re.DOTALL,
)


def edited_macros(base: Project, tree: Tree, paths: list[str]) -> dict[str, Macro]:
    """Production's macros, with those of these files as the tree has them."""
    before, own = base.manifest.macros or {}, f"macro.{base.name}."
    replaced = {id: posix(m.original_file_path or "") for id, m in before.items() if id.startswith(own)}
    replaced = {id: path for id, path in replaced.items() if path in paths}
    macros = {id: macro for id, macro in before.items() if id not in replaced}
    read: dict[str, Macro] = {}
    for path in paths:
        text = tree.text(path)
        if syntax_error(text):
            # Each of its macros gets the whole file, so that their callers fail at the right line.
            sources = [(id.removeprefix(own), text) for id, file in replaced.items() if file == path]
        else:
            sources = list(_definitions(text, path))
        for name, source in sources:
            if own + name in macros or own + name in read:
                raise NeedsDbt(f"the macro {name} is defined twice")
            read[own + name] = Macro(source, path)
    # One new macro may call another, so calls are looked up among them all.
    mentions = Mentions(replace(base, manifest=msgspec.structs.replace(base.manifest, macros=macros | read)))
    return macros | {id: _with_calls(macro, before.get(id), mentions, base.name) for id, macro in read.items()}


def syntax_error(text: str) -> TemplateSyntaxError | None:
    try:
        parse(text)
    except TemplateSyntaxError as error:
        return error
    return None


def _with_calls(macro: Macro, old: Macro | None, mentions: Mentions, package: str) -> Macro:
    source, path = macro.macro_sql or "", macro.original_file_path
    if old and (old.macro_sql or "").strip().splitlines() == source.splitlines():
        return Macro(old.macro_sql, path, old.depends_on)
    # dbt lists what is called. A name that is only mentioned would tie its callers to other macros' edits.
    named = mentions.macros_named_in(source, package)
    body = source.partition("%}")[2]
    called = [id for id in named if re.search(rf"""\b{re.escape(plain_name(id))}(\s*\(|['"])""", body)]
    return Macro(source, path, DependsOn(macros=tuple(called)))


def _definitions(text: str, path: str) -> Iterator[tuple[str, str]]:
    """The name and the text of each macro at the top level of a file whose Jinja is sound."""
    open_tags: list[re.Match[str]] = []
    for tag in _TAG.finditer(text):
        if tag["opens"] == "materialization":
            raise NeedsDbt(f"{path} defines a materialization")
        if tag["opens"]:
            open_tags.append(tag)
        elif tag["closes"] and open_tags:
            opening = open_tags.pop()
            if not open_tags:
                prefix = "" if opening["opens"] == "macro" else "test_"
                yield prefix + opening["name"], text[opening.start() : tag.end()]
