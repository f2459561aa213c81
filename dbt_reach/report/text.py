"""The report for a terminal or a CI log."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from dbt_reach.core import escape
from dbt_reach.report import opening, wording
from dbt_reach.report.entries import Entry, Span
from dbt_reach.report.outline import sections
from dbt_reach.result.report import Report
from dbt_reach.result.verdict import Verdict

_INDENT = "  "
_LIST_LIMIT = 10
_WIDEST_LABEL = 40
_VERDICT_COLORS = {Verdict.BLOCK: "red", Verdict.WARN: "yellow", Verdict.ALLOW: "green"}
_STYLES: dict[str, dict[str, Any]] = {
    "code": {"fg": "cyan"},
    "name": {"bold": True},
    "strong": {"bold": True},
    "mention": {"bold": True},
    "faint": {"dim": True},
    "more": {"dim": True},
    "path": {"dim": True},
    "breaks": {"fg": "red"},
    "changes": {"fg": "yellow"},
}

_Word = tuple[str, str]
"""Text that is never wrapped, and its style."""


def render(report: Report, color: bool = False, full: bool = False, width: int = sys.maxsize) -> str:
    """With `full`, no list is cut short. Sentences wrap at `width`; names, paths, links and text to paste never do."""
    verdict = click.style(report.verdict.upper(), fg=_VERDICT_COLORS[report.verdict], bold=True)
    lines = [f"{verdict}: {escape.terminal(wording.headline(report))}"]
    lines += _entries([*opening.lead(report), *opening.basis(report)], "", width)
    for section in sections(report, sys.maxsize if full else _LIST_LIMIT):
        lines += ["", click.style(section.title, bold=True), *_entries(section.entries, _INDENT, width)]
    text = "\n".join(lines) + "\n"
    return text if color else click.unstyle(text)


def _entries(entries: Sequence[Entry], indent: str, width: int) -> Iterator[str]:
    labels = [_length(_words(entry.spans)) for entry in entries if entry.figure]
    column = max((length for length in labels if length <= _WIDEST_LABEL), default=0)
    for entry in entries:
        words = _words(entry.spans)
        if entry.figure:
            padding = " " * max(column - _length(words), 0)
            words += [(padding, "plain"), *_words([Span(entry.figure)])]
        if entry.layout == "inline":
            words += _listed(entry.children)
        links = [Span(url, "path") for span in entry.spans if (url := escape.web_address(span.url))]
        yield from _wrapped(words + _words(links), indent, width)
        yield from (indent + 2 * _INDENT + escape.terminal(line) for line in entry.paste)
        if entry.layout != "inline":
            yield from _entries(entry.children, indent + _INDENT, width)


def _listed(entries: Sequence[Entry]) -> list[_Word]:
    """With commas between them."""
    words: list[_Word] = []
    for entry in entries:
        if words and entry.spans[0].style != "more":
            last, style = words.pop()
            words.append((f"{last},", style))
        words += _words(entry.spans)
    return words


def _wrapped(words: Sequence[_Word], indent: str, width: int) -> Iterator[str]:
    row: list[str] = []
    used = len(indent)
    margin = indent
    for word, style in words:
        if row and used + len(word) > width:
            yield margin + " ".join(row)
            margin = indent + 2 * _INDENT
            row, used = [], len(margin)
        row.append(click.style(word, **_STYLES[style]) if style in _STYLES else word)
        used += len(word) + 1
    yield margin + " ".join(row)


def _words(spans: Sequence[Span]) -> list[_Word]:
    words: list[_Word] = []
    for span in spans:
        text = escape.terminal(span.text) + (" (see --full)" if span.style == "more" else "")
        if span.style in ("plain", "faint", "more"):
            # Any word may come to start a line, where a CI runner looks for commands.
            words += [(escape.terminal(word), span.style) for word in text.split()]
        else:
            words.append((f" {text}" if span.style == "path" else text, span.style))
    return words


def _length(words: Sequence[_Word]) -> int:
    return sum(len(word) + 1 for word, _ in words)
