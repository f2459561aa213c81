"""Splits a native query into text, `{{tags}}` and `[[optional blocks]]`, as Metabase does."""

import re
from typing import NamedTuple

from dbt_reach.core.graph import Unanalysable

MAX_DEPTH = 50
TAG = re.compile(r"\{\{(?!\{)((?:[^{}]|\{(?!\{))*+)\}\}")  # a snippet's name may hold an opening brace

_MARK = re.compile(r"\{\{(?!\{)|\[\[|\]\]|--|/\*|'")
_NAME = re.compile(r"snippet:.+|#\d+(?:-\S*)?|[\w.-]+", re.DOTALL)
_BLOCK_IN_STRING = re.compile(r"[^'\[\]{]*\{\{[^{}']*\}\}[^'\[\]]*\]\]")  # unlike '[[:alpha:]]'


class Text(str):
    """Plain SQL, which knows where it starts in its template."""

    offset: int


class Tag(NamedTuple):
    name: str
    in_string: bool


class Block(NamedTuple):
    parts: list["Part"]


Part = Text | Tag | Block


def scan(sql: str) -> list[Part]:
    parts: list[Part] = []
    enclosing: list[tuple[list[Part], bool]] = []  # `parts` and `in_string` outside each open block
    in_string = False
    taken = position = 0

    def text_up_to(end: int) -> Text:
        text = Text(sql[taken:end])
        text.offset = taken
        return text

    while mark := _MARK.search(sql, position):
        position = mark.end()
        match mark[0]:
            case "'":
                in_string = not in_string
            case "--" | "/*" if not in_string and not enclosing:
                end = sql.find("\n" if mark[0] == "--" else "*/", position)
                position = len(sql) if end < 0 else end + (mark[0] == "/*") + 1
            case "{{":
                tag = TAG.match(sql, mark.start())
                if tag and _NAME.fullmatch(tag[1].strip()):
                    parts += [text_up_to(mark.start()), Tag(tag[1].strip(), in_string)]
                    taken = position = tag.end()
                elif not in_string:
                    raise Unanalysable("a {{ opens no valid tag")
            case "[[" if not in_string or _BLOCK_IN_STRING.match(sql, position):
                if len(enclosing) == MAX_DEPTH:
                    raise Unanalysable(f"its [[optional blocks]] nest more than {MAX_DEPTH} deep")
                parts.append(text_up_to(mark.start()))
                enclosing.append((parts, in_string))
                parts, taken = [], position
            case "]]" if enclosing:
                block = Block([*parts, text_up_to(mark.start())])
                (parts, in_string), taken = enclosing.pop(), position
                if all(isinstance(part, str) for part in block.parts):
                    raise Unanalysable("an [[optional block]] holds no tag")
                parts.append(block)
    if enclosing:
        raise Unanalysable("a [[ is never closed")
    return [part for part in (*parts, text_up_to(len(sql))) if part]
