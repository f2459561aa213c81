"""The report as a review comment."""

import html
from collections.abc import Iterator, Sequence

from dbt_reach.core import escape
from dbt_reach.report import folding, mermaid, opening, wording
from dbt_reach.report.entries import Entry, Section, Span
from dbt_reach.report.outline import sections
from dbt_reach.result.report import Report
from dbt_reach.result.verdict import Verdict

MAX_BYTES = 64_000
"""A GitHub comment holds 65,536 characters."""
OPEN_LINES = 25
"""The most lines that stand outside folds. The label of a fold counts as one, and a blank line as none."""

_LIST_LIMITS = (20, 10, 5, 2, 1)
_VERDICT_MARKS = {Verdict.BLOCK: "🛑", Verdict.WARN: "⚠️", Verdict.ALLOW: "✅"}
_PREFIXES = {"path": "· ", "breaks": "🔴 ", "changes": "🟡 "}


def render(report: Report, plain: bool = False, max_bytes: int = MAX_BYTES) -> str:
    """With `plain`, for a viewer that draws neither HTML nor Mermaid, nothing is folded and there is no graph."""
    headline = escape.markdown(wording.clip(wording.headline(report).removesuffix(".")))
    first_lines = list(_entries([*opening.lead(report), *opening.basis(report)]))
    header = f"## {_VERDICT_MARKS[report.verdict]} {report.verdict.title()}: {headline}\n\n" + "\n".join(first_lines)
    graph = None if plain else mermaid.graph(report)
    lines_left = OPEN_LINES - 1 - len(first_lines) - bool(graph)
    for limit in _LIST_LIMITS:
        found = sections(report, limit)
        parts = [folding.Parts(section.entries, ()) for section in found] if plain else folding.share(found, lines_left)
        blocks = list(map(_section, found, parts))
        if graph:
            # A block ends with how to go on.
            blocks.insert(len(blocks) - bool(report.remedies), _fold("<b>Main paths</b>", f"```mermaid\n{graph}\n```"))
        text = "\n\n".join([header, *blocks]) + "\n"
        if len(text.encode()) <= max_bytes:
            return text
    return f"{header}\n\nThe details are too long for a comment. They are in the JSON report.\n"


def _section(section: Section, parts: folding.Parts) -> str:
    shown, folded = ("\n".join(_entries(entries)) for entries in parts)
    summary = html.escape(section.summary or "")
    if not shown:
        return _fold(f"<b>{section.title}</b>{summary and f': {summary}'}", folded)
    text = f"#### {section.title}\n\n{shown}"
    return f"{text}\n\n{_fold(f'The rest ({summary} in all)', folded)}" if folded else text


def _fold(label: str, body: str) -> str:
    return f"<details><summary>{label}</summary>\n\n{body}\n\n</details>"


def _entries(entries: Sequence[Entry], indent: str = "") -> Iterator[str]:
    for entry in entries:
        yield f"{indent}- {escape.markdown_block(_line(entry))}"
        if entry.paste:
            yield from (f"{indent}  {line}" for line in escape.markdown_fenced(entry.paste))
        if entry.layout == "nested":
            yield from _entries(entry.children, f"{indent}  ")


def _line(entry: Entry) -> str:
    text = " ".join(map(_span, entry.spans))
    if entry.figure:
        text += f" — {_span(Span(entry.figure))}"
    if entry.layout != "nested" and entry.children:
        text += " — " if entry.layout == "compact" else " "
        text += ", ".join(map(_line, entry.children)).replace(", … and ", " and ")
    return text


def _span(span: Span) -> str:
    clipped = wording.clip(span.text)
    if span.style in ("code", "path"):
        text = escape.markdown_code(clipped)
    elif span.style == "mention":
        text = escape.markdown_mention(clipped)
    elif span.style == "plain":
        text = escape.markdown_sentence(clipped).strip()
    else:
        text = escape.markdown(clipped).strip()
    if url := escape.web_address(span.url):
        return f"[{text or 'link'}]({url})"
    if span.style in ("strong", "name") and text:
        return f"**{text}**"
    return _PREFIXES.get(span.style, "") + text
