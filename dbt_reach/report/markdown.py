"""The report as a review comment."""

import html
from collections.abc import Iterator, Sequence

from dbt_reach.core import escape
from dbt_reach.report import mermaid, wording
from dbt_reach.report.entries import Entry, Section, Span
from dbt_reach.report.outline import sections
from dbt_reach.result.report import Report
from dbt_reach.result.verdict import Verdict

MAX_BYTES = 64_000
"""A GitHub comment holds 65,536 characters."""

_LIST_LIMITS = (12, 6, 3, 1)
_UNFOLDED_LINES = 12
_VERDICT_MARKS = {Verdict.BLOCK: "🛑", Verdict.WARN: "⚠️", Verdict.ALLOW: "✅"}
_PREFIXES = {"path": "· ", "breaks": "🔴 ", "changes": "🟡 "}


def render(report: Report, plain: bool = False) -> str:
    """With `plain`, for a viewer that draws neither HTML nor Mermaid, nothing is folded and there is no graph."""
    worst, _, rest = wording.headline(report).removesuffix(".").partition("; ")
    title = f"## {_VERDICT_MARKS[report.verdict]} {report.verdict.title()}: {escape.markdown(worst)}"
    status = [f"Also: {rest}.", *wording.status(report)] if rest else wording.status(report)
    header = [title, "\n".join(f"- {escape.markdown(wording.clip(line))}" for line in status)]
    if not plain and (graph := mermaid.graph(report)):
        header.append(f"### Main paths\n\n```mermaid\n{graph}\n```")
    for limit in _LIST_LIMITS:
        text = "\n\n".join([*header, *(_section(section, plain) for section in sections(report, limit))]) + "\n"
        if len(text.encode()) <= MAX_BYTES:
            return text
    return "\n\n".join([*header, "The details are too long for a comment. They are in the JSON report.\n"])


def _section(section: Section, plain: bool) -> str:
    lines = list(_entries(section.entries, 0))
    body = "\n".join(lines)
    if plain or len(lines) <= _UNFOLDED_LINES or not section.summary:
        return f"### {section.title}\n\n{body}"
    return f"### {section.title}\n\n<details><summary>{html.escape(section.summary)}</summary>\n\n{body}\n\n</details>"


def _entries(entries: Sequence[Entry], depth: int) -> Iterator[str]:
    for entry in entries:
        spans = [*entry.spans, Span(f"— {entry.aside}")] if entry.aside else entry.spans
        yield f"{'  ' * depth}- {escape.markdown_block(' '.join(map(_span, spans)))}"
        yield from _entries(entry.children, depth + 1)


def _span(span: Span) -> str:
    clipped = wording.clip(span.text)
    text = escape.markdown_code(clipped) if span.style in ("code", "path") else escape.markdown(clipped).strip()
    if url := escape.web_address(span.url):
        return f"[{text or 'link'}]({url})"
    if span.style == "strong" and text:
        return f"**{text}**"
    return _PREFIXES.get(span.style, "") + text
