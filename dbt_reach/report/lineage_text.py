"""A lineage as text, and as a Graphviz graph."""

from collections import defaultdict
from collections.abc import Iterator

from dbt_reach.core.escape import terminal
from dbt_reach.core.phrases import count
from dbt_reach.dbt.project import RELATION_KINDS
from dbt_reach.explore.lineage.answer import Lineage
from dbt_reach.explore.lineage.links import Label

_NOTES_SHOWN = 10
_WIDEST_ALIGNED = 80
_SELF_EXPLANATORY = (*RELATION_KINDS, "column", "table", "test", "metric", "saved_query", "exposure")
_DASHED = (Label.FILTER, Label.ROWS, Label.MENTIONS, Label.TABLE)


def text(lineage: Lineage) -> str:
    title = f'  "{lineage.labels[lineage.root]}"' if lineage.details[lineage.root].kind not in _SELF_EXPLANATORY else ""
    lines = [f"{lineage.root}{title}  ({lineage.direction})", *_edges(lineage), *_titles(lineage)]
    if lineage.notes:
        lines += ["", *lineage.notes[:_NOTES_SHOWN]]
    if rest := lineage.notes[_NOTES_SHOWN:]:
        lines.append(f"... and {len(rest):,} more in --format json.")
    return "".join(f"{terminal(line)}\n" for line in lines)


def _edges(lineage: Lineage) -> Iterator[str]:
    source_width = max((len(edge.src) for edge in lineage.edges if len(edge.src) <= _WIDEST_ALIGNED), default=0)
    arrow_width = max((len(edge.label) for edge in lineage.edges), default=0) + len("---->")
    for edge in lineage.edges:
        yield f"  {edge.src:<{source_width}}  {f'--{edge.label}-->':<{arrow_width}}  {edge.dst}"
    if lineage.truncated:
        yield "  ... cut short by --max-depth; there is more."
    elif not lineage.edges:
        yield f"  Nothing is {'upstream or downstream' if lineage.direction == 'both' else lineage.direction} of it."


def _titles(lineage: Lineage) -> Iterator[str]:
    """Cards and dashboards go by number above, so they are listed again with their titles."""
    by_kind = defaultdict(list)
    for node, detail in lineage.details.items():
        if detail.kind not in _SELF_EXPLANATORY and node != lineage.root:
            by_kind[detail.kind].append(node)
    for kind, nodes in sorted(by_kind.items()):
        yield from ("", count(len(nodes), kind))
        width = max(map(len, nodes))
        for node in sorted(nodes, key=lambda node: (len(node), node)):
            yield f"  {node:<{width}}  {lineage.labels[node]}  {lineage.details[node].url or ''}".rstrip()


def dot(lineage: Lineage) -> str:
    """Each table is a cluster of its columns."""
    tables = {detail.table for detail in lineage.details.values()}
    clusters = defaultdict(list)
    lines = []
    for node, detail in lineage.details.items():
        label = node.removeprefix(f"{detail.table}.") if detail.table else lineage.labels[node]
        statement = f"{_quoted(node)} [label={_quoted(label)}{', penwidth=3' if node == lineage.root else ''}];"
        if detail.table or node in tables:
            clusters[detail.table or node].append(statement)
        else:
            lines.append(statement)
    for table, statements in clusters.items():
        lines.append(f"subgraph {_quoted(f'cluster {table}')} {{ label={_quoted(table)}; {' '.join(statements)} }}")
    for edge in lineage.edges:
        style = ", style=dashed" if edge.label in _DASHED else ""
        lines.append(f'{_quoted(edge.src)} -> {_quoted(edge.dst)} [label="{edge.label}"{style}];')
    if lineage.truncated:
        lines.append('label="Cut short by --max-depth";')
    body = "".join(f"  {line}\n" for line in ["rankdir=LR;", "node [shape=box, style=rounded];", *lines])
    return f"digraph lineage {{\n{body}}}\n"


def _quoted(name: str) -> str:
    escaped = terminal(name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'
