"""The report for a terminal or a CI log."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from dbt_reach.impact.result import Report
from dbt_reach.policy.result import Verdict
from dbt_reach.report import escape, wording
from dbt_reach.report.entries import Entry, Span
from dbt_reach.report.outline import sections

_LIST_LIMIT = 10
_VERDICT_COLORS = {Verdict.BLOCK: "red", Verdict.WARN: "yellow", Verdict.ALLOW: "green"}
_STYLES: dict[str, dict[str, Any]] = {
    "code": {"fg": "cyan"},
    "strong": {"bold": True},
    "faint": {"dim": True},
    "path": {"dim": True},
    "breaks": {"fg": "red"},
    "changes": {"fg": "yellow"},
}


def render(report: Report, color: bool = False, full: bool = False) -> str:
    """With `full`, no list is cut short."""
    verdict = click.style(report.verdict.upper(), fg=_VERDICT_COLORS[report.verdict], bold=True)
    lines = [f"{verdict}: {escape.terminal(wording.headline(report))}"]
    lines += map(escape.terminal, wording.status(report))
    for section in sections(report, sys.maxsize if full else _LIST_LIMIT):
        lines += ["", click.style(section.title, bold=True), *_entries(section.entries, 1)]
    text = "\n".join(lines) + "\n"
    return text if color else click.unstyle(text)


def _entries(entries: Sequence[Entry], depth: int) -> Iterator[str]:
    for entry in entries:
        links = [Span(url, "path") for span in entry.spans if (url := escape.web_address(span.url))]
        yield "  " * depth + " ".join(map(_span, [*entry.spans, *links]))
        yield from _entries(entry.children, depth + 1)


def _span(span: Span) -> str:
    text = escape.terminal(span.text)
    if span.style == "path":
        text = f" {text}"
    return click.style(text, **_STYLES[span.style]) if span.style in _STYLES else text
