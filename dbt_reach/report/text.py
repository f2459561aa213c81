"""The report for a terminal or a CI log."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from dbt_reach.core import escape
from dbt_reach.report import wording
from dbt_reach.report.entries import Entry, Span
from dbt_reach.report.outline import sections
from dbt_reach.result.report import Report
from dbt_reach.result.verdict import Verdict

_INDENT = "  "
_LIST_LIMIT = 10
_VERDICT_COLORS = {Verdict.BLOCK: "red", Verdict.WARN: "yellow", Verdict.ALLOW: "green"}
_STYLES: dict[str, dict[str, Any]] = {
    "code": {"fg": "cyan"},
    "strong": {"bold": True},
    "faint": {"dim": True},
    "more": {"dim": True},
    "path": {"dim": True},
    "breaks": {"fg": "red"},
    "changes": {"fg": "yellow"},
}


def render(report: Report, color: bool = False, full: bool = False, width: int = sys.maxsize) -> str:
    """With `full`, no list is cut short. Sentences wrap at `width`; names, paths and links never do."""
    verdict = click.style(report.verdict.upper(), fg=_VERDICT_COLORS[report.verdict], bold=True)
    lines = [f"{verdict}: {escape.terminal(wording.headline(report))}", *map(escape.terminal, wording.status(report))]
    for section in sections(report, sys.maxsize if full else _LIST_LIMIT):
        lines += ["", click.style(section.title, bold=True), *_entries(section.entries, _INDENT, width)]
    text = "\n".join(lines) + "\n"
    return text if color else click.unstyle(text)


def _entries(entries: Sequence[Entry], indent: str, width: int) -> Iterator[str]:
    for entry in entries:
        links = [Span(url, "path") for span in entry.spans if (url := escape.web_address(span.url))]
        yield from _wrapped([*entry.spans, *links], indent, width)
        if entry.aside:
            yield from _wrapped([Span(entry.aside, "faint")], indent + _INDENT, width)
        yield from _entries(entry.children, indent + _INDENT, width)


def _wrapped(spans: Sequence[Span], indent: str, width: int) -> Iterator[str]:
    row: list[str] = []
    used = len(indent)
    margin = indent
    for word, style in _words(spans):
        if row and used + len(word) > width:
            yield margin + " ".join(row)
            margin = indent + 2 * _INDENT
            row, used = [], len(margin)
        row.append(click.style(word, **_STYLES[style]) if style in _STYLES else word)
        used += len(word) + 1
    yield margin + " ".join(row)


def _words(spans: Sequence[Span]) -> Iterator[tuple[str, str]]:
    for span in spans:
        text = escape.terminal(span.text) + (" (see --full)" if span.style == "more" else "")
        if span.style in ("plain", "faint", "more"):
            # Any word may come to start a line, where a CI runner looks for commands.
            yield from ((escape.terminal(word), span.style) for word in text.split())
        else:
            yield f" {text}" if span.style == "path" else text, span.style
