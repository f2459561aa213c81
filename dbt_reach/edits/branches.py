"""Brings two compilations of a model into one mode.

`is_incremental()` is true in production and false in a fresh CI schema, and `{% if target... %}` differs by design.
Neither is the pull request's doing.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

_TAG = re.compile(r"\{%[-+]?\s*(if|elif|else|endif)\b(.*?)[-+]?%\}", re.DOTALL)
_JINJA = re.compile(r"\{%[-+]?\s*(?:if|for)\b.*\{%[-+]?\s*end(?:if|for)\s*[-+]?%\}|\{\{.*?\}\}", re.DOTALL)
_SILENT = re.compile(r"\{#.*?#\}|\{%[-+]?\s*(?:set|do)\b.*?%\}", re.DOTALL)
_RELATION = re.compile(r"\{\{-?\s*(this|(ref|source)\(.*\))\s*-?\}\}", re.DOTALL)
ENVIRONMENT = re.compile(r"\bis_incremental\s*\(|\btarget\.\w+|\btarget\[|\benv_var\s*\(")
_BY_TARGET = re.compile(r"\btarget(\.(?!type\b)\w|\[)|\benv_var\s*\(")
_EXPRESSION = re.compile(r"\{\{.*?\}\}|\{%[-+]?\s*set\b.*?%\}", re.DOTALL)
_COMMENT = re.compile(r"--[^\n']*$|\{#.*?#\}", re.MULTILINE)


class _Block(NamedTuple):
    text: str
    test: str
    branches: list[str]
    before: str
    after: str


def same_mode(base_sql: str, head_sql: str, base_template: str, head_template: str) -> tuple[str, str]:
    """Where the two took different branches of a block that was not edited, makes both take the same one."""
    head_blocks = {_squeezed(block.text): block for block in _blocks(head_template)}
    for block in _blocks(base_template):
        if not (twin := head_blocks.get(_squeezed(block.text))):
            continue
        (old_branch, old), (new_branch, new) = _taken(block, base_sql), _taken(twin, head_sql)
        if old and old_branch != new_branch:
            base_sql = f"{base_sql[: old.start(1)]}{new[1] if new else ''}{base_sql[old.end(1) :]}"
        elif new and not old:
            head_sql = head_sql[: new.start(1)] + head_sql[new.end(1) :]
    return base_sql, head_sql


def target_logic(template: str) -> set[str]:
    """The parts of a template that choose by the target, where a compile may not show what production will do."""
    blocks = [block.text for block in _blocks(template) if _BY_TARGET.search(block.test)]
    choices = [
        text for text in _EXPRESSION.findall(template) if _BY_TARGET.search(text) and re.search(r"\bif\b|==", text)
    ]
    return {_squeezed(_COMMENT.sub("", text)) for text in blocks + choices if not re.match(r"\{\{-?\s*config\b", text)}


def untaken_logic(template: str, sql: str, own_table: str) -> tuple[set[str], set[str]]:
    """The `is_incremental()` branches of a template: all of them, and those that this SQL did not take."""
    every, untaken = set(), set()
    for block in _blocks(template):
        if "is_incremental" in block.test:
            taken, _ = _taken(block, sql)
            if taken is None:  # the pattern fails on a macro's text, or the branch is empty
                taken = int((own_table in sql) == bool(re.search(r"\bnot\s+is_incremental", block.test)))
            for index, branch in enumerate(block.branches):
                if body := _squeezed(_COMMENT.sub("", branch)):
                    every.add(f"{block.test} {index} {body}")
                    if index != taken:
                        untaken.add(f"{block.test} {index} {body}")
    return every, untaken


def branch_words(template: str) -> set[str]:
    """The words of the branches that depend on the environment."""
    return {word for block in _blocks(template) for word in re.findall(r"\w+", " ".join(block.branches).lower())}


def without_self_reads(sql: str, other: str, own_table: str, removed_lines: set[str]) -> str:
    """Drops the lines that only `sql` has, if they read its own table: an incremental filter that a macro wrote."""
    lines, others = sql.splitlines(), other.splitlines()
    matcher = SequenceMatcher(None, [line.strip() for line in lines], [line.strip() for line in others], False)
    kept = []
    for _, start, end, other_start, other_end in matcher.get_opcodes():
        hunk = lines[start:end]
        is_filter = own_table in "\n".join(hunk) and not "".join(others[other_start:other_end]).strip()
        if not is_filter or any(line.strip() in removed_lines for line in hunk):
            kept += hunk
    return "\n".join(kept)


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _blocks(template: str) -> Iterator[_Block]:
    template = _SILENT.sub("", template)
    open_blocks: list[list[re.Match[str]]] = []
    for tag in _TAG.finditer(template):
        if tag[1] == "if":
            open_blocks.append([tag])
        elif open_blocks and tag[1] != "endif":
            open_blocks[-1].append(tag)
        elif open_blocks:
            tags = [*open_blocks.pop(), tag]
            tests = " ".join(part[2] for part in tags)
            if ENVIRONMENT.search(tests) and not re.search(r"\bvar\s*\(", tests):
                branches = [template[a.end() : b.start()] for a, b in pairwise(tags)]
                start, end = tags[0].start(), tag.end()
                yield _Block(template[start:end], _squeezed(tests), branches, template[:start], template[end:])


def _taken(block: _Block, sql: str) -> tuple[int | None, re.Match[str] | None]:
    """Which branch the SQL holds, and where. The longest wins, as one branch can be the start of another."""
    found = []
    for index, branch in enumerate(block.branches):
        matches = list(re.finditer(pattern, sql)) if (pattern := _pattern(branch, block)) else []
        if matches:
            found.append((index, matches[0]))
    return max(found, key=lambda pair: len(pair[1][1]), default=(None, None))


def _pattern(branch: str, block: _Block) -> str | None:
    """The branch as it would be rendered, between the words that stand around the block."""
    if not branch.strip():
        return None
    leading = re.split(r"[}%#]\}", block.before)[-1].split()[-3:]
    trailing = re.split(r"\{[{%#]", block.after)[0].split()[:3]
    pieces, position = [], 0
    for jinja in _JINJA.finditer(branch):
        pieces += [
            _words(branch[position : jinja.start()]),
            r"[^\s()]+" if _RELATION.fullmatch(jinja[0]) else "(?s:.*?)",
        ]
        position = jinja.end()
    pieces = [piece for piece in (*pieces, _words(branch[position:])) if piece]
    ending = _words(" ".join(trailing)) if block.after.strip() else r"\Z"
    if (pieces[0].startswith("(?s") and not leading) or (pieces[-1].startswith("(?s") and not ending):
        return None  # nothing says where its Jinja starts or ends
    body = r"\s*".join(pieces)
    return rf"{_words(' '.join(leading))}\s*({body})(?=\s*{ending})"


def _words(text: str) -> str:
    return r"\s*".join(map(re.escape, text.split()))
