"""A small graph of the paths from the edits to the most important things that they reach."""

from itertools import islice, pairwise
from typing import NamedTuple

from dbt_reach.graph import Effect
from dbt_reach.impact.result import Affected, AffectedCard, AffectedExposure, Report
from dbt_reach.report import escape, wording

_ELLIPSIS = "…"
_MAX_ENDS = 6
_MAX_LABEL = 44
_STYLES = {
    "breaks": "fill:#ffebe9,stroke:#cf222e,color:#1f2328",
    "changes": "fill:#fff8c5,stroke:#9a6700,color:#1f2328",
    "edit": "fill:#ddf4ff,stroke:#0969da,color:#1f2328",
    "step": "fill:#f6f8fa,stroke:#8c959f,color:#1f2328",
}
_SHAPES = {"card": ("([", "])"), "exposure": ("[[", "]]"), "data": ("[", "]")}


class _Box(NamedTuple):
    shape: str
    key: str
    label: str


def graph(report: Report) -> str | None:
    """None when nothing lies downstream of an edit."""
    cards = {card.id: card for card in report.cards}
    styles: dict[_Box, str] = {}
    arrows: dict[tuple[_Box, _Box], str] = {}
    for end in islice(_ends(report), _MAX_ENDS):
        tail = [*_card_between(end, cards), end]
        steps = [_Box("data", step, step) for step in _steps(tail[0]) if step != _ELLIPSIS]
        if not steps:
            continue
        shown = [steps[0], steps[-1]] if len(steps) > 2 else steps
        for box in shown:
            styles.setdefault(box, "step")
        styles[shown[0]] = "edit"
        styles.update({_box(item): item.effect for item in tail})
        for pair in pairwise([*shown, *map(_box, tail)]):
            arrows[pair] = "-.->" if len(steps) > 2 and pair[0] == steps[0] else "-->"
    return _drawn(styles, arrows) if arrows else None


def _ends(report: Report) -> list[Affected]:
    ends: list[Affected] = [*report.exposures, *(card for card in report.cards if not card.dashboards)]
    ends += [node for node in report.nodes if node.effect is Effect.BREAKS or not ends]
    return sorted((end for end in ends if _steps(end)), key=lambda end: -end.effect.rank)


def _card_between(end: Affected, cards: dict[int | str, AffectedCard]) -> list[AffectedCard]:
    via = end.via_cards if isinstance(end, AffectedExposure) else []
    return [cards[id] for id in via if id in cards and cards[id].effect is end.effect][:1]


def _steps(item: Affected) -> list[str]:
    """The item's path, short of the item itself."""
    return [step for step in item.cause.path if step != item.name and not step.startswith(f"{item.name}.")]


def _box(item: Affected) -> _Box:
    if isinstance(item, AffectedExposure):
        return _Box("exposure", f"{item.source}.{item.id}", item.name)
    return (
        _Box("card", str(item.id), item.name) if isinstance(item, AffectedCard) else _Box("data", item.name, item.name)
    )


def _drawn(styles: dict[_Box, str], arrows: dict[tuple[_Box, _Box], str]) -> str:
    ids = {box: f"n{index}" for index, box in enumerate(styles)}
    lines = ["flowchart LR"]
    for box, style in styles.items():
        opening, closing = _SHAPES[box.shape]
        label = escape.mermaid(wording.clip(box.label, _MAX_LABEL)).strip() or "?"
        lines.append(f'{ids[box]}{opening}"{label}"{closing}:::{style}')
    lines += [f"{ids[source]} {arrow} {ids[target]}" for (source, target), arrow in arrows.items()]
    lines += [f"classDef {name} {style}" for name, style in _STYLES.items() if name in styles.values()]
    return "\n  ".join(lines)
