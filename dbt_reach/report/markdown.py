"""The report as a review comment."""

from collections.abc import Iterator, Sequence

from dbt_reach.impact.result import Report
from dbt_reach.report import escape, wording
from dbt_reach.report.outline import Entry, Span, sections


def render(report: Report) -> str:
    blocks = [f"## {report.verdict.upper()}: {escape.markdown(wording.headline(report))}"]
    blocks += [escape.markdown(line) for line in (wording.cleared(report), wording.snapshot(report)) if line]
    for section in sections(report, 20):
        blocks += [f"### {section.title}", "\n".join(_entries(section.entries, 0))]
    return "\n\n".join(blocks) + "\n"


def _entries(entries: Sequence[Entry], depth: int) -> Iterator[str]:
    for entry in entries:
        yield f"{'  ' * depth}- {''.join(map(_span, entry.spans))}"
        yield from _entries(entry.children, depth + 1)


def _span(span: Span) -> str:
    text = escape.markdown_code(span.text) if span.style == "code" else escape.markdown(span.text)
    url = escape.web_address(span.url)
    return f"[{text}]({url})" if url else text
