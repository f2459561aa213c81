"""A small graph of the paths from the edits to the most important things that they reach."""

from itertools import islice, pairwise
from typing import NamedTuple

from dbt_reach.core import escape
from dbt_reach.core.graph import Effect
from dbt_reach.report import wording
from dbt_reach.report.wording import Fate
from dbt_reach.result.report import Affected, AffectedCard, AffectedExposure, AffectedNode, Report

_COMPACT = '%%{init: {"flowchart": {"nodeSpacing": 12, "padding": 6}}}%%'
_MAX_ENDS = 5
_MAX_LABEL = 44
_STYLES = {
    "breaks": "fill:#ffebe9,stroke:#cf222e,color:#1f2328",
    "changes": "fill:#fff8c5,stroke:#9a6700,color:#1f2328",
    "edit": "fill:#ddf4ff,stroke:#0969da,color:#1f2328",
    "step": "fill:#f6f8fa,stroke:#8c959f,color:#1f2328",
}


class _Box(NamedTuple):
    key: str
    label: str


def graph(report: Report) -> str | None:
    """None when nothing lies downstream of an edit."""
    cards = {(card.snapshot, card.id): card for card in report.cards}
    drawing = _Drawing()
    for end in islice(_ends(report), _MAX_ENDS):
        drawing.add([*_card_between(end, cards), end])
    return drawing.source() if drawing.arrows else None


def _ends(report: Report) -> list[Affected]:
    ends: list[Affected] = [*report.exposures, *(card for card in report.cards if not card.dashboards)]
    ends += [node for node in report.nodes if node.effect is Effect.BREAKS or not ends]
    ends = [end for end in ends if wording.fate(end) in (Fate.BREAKS, Fate.CHANGES)]
    return sorted(filter(_steps, ends), key=lambda end: (-end.effect.rank, end.kind == "test"))


def _card_between(end: Affected, cards: dict[tuple[int, int | str], AffectedCard]) -> list[AffectedCard]:
    via = [(end.snapshot or 0, id) for id in end.via_cards] if isinstance(end, AffectedExposure) else []
    return [cards[id] for id in via if id in cards and cards[id].effect is end.effect and _steps(cards[id])][:1]


def _steps(item: Affected) -> list[str]:
    """The item's path, short of the item itself. A card often has the name of the model that it reads."""
    path = item.cause.path
    arrives = bool(path) and f"{path[-1]}.".startswith(f"{item.name}.")
    return list(path[:-1] if arrives and (len(path) > 1 or isinstance(item, AffectedNode)) else path)


def _box(item: Affected) -> _Box:
    if isinstance(item, AffectedExposure):
        return _Box(f"{item.source} {item.snapshot} {item.id}", item.name)
    return _Box(f"card {item.snapshot} {item.id}" if isinstance(item, AffectedCard) else "dbt", item.name)


class _Drawing:
    def __init__(self) -> None:
        self.styles: dict[_Box, str] = {}
        self.kinds: dict[_Box, str] = {}
        self.arrows: dict[tuple[_Box, _Box], bool] = {}
        """Whether each is a single step."""

    def add(self, tail: list[Affected]) -> None:
        steps = [_Box("dbt", step) for step in _steps(tail[0])]
        shown = list(dict.fromkeys([steps[0], steps[-1]]))
        self.styles.setdefault(shown[0], "edit")
        self.styles.setdefault(shown[-1], "step")
        for item in tail:
            self.styles[_box(item)] = item.effect
            self.kinds[_box(item)] = f"{wording.kind(item)} {item.effect}"
        for pair in pairwise([*shown, *map(_box, tail)]):
            skips_steps = pair[0] == steps[0] and len(steps) > 2
            self.arrows[pair] = self.arrows.get(pair, False) or not skips_steps

    def source(self) -> str:
        ids = {box: f"n{index}" for index, box in enumerate(self.styles)}
        lines = ["flowchart LR", *(f'{ids[box]}("{self._label(box)}"):::{style}' for box, style in self.styles.items())]
        stepped_into = {target for (_, target), is_step in self.arrows.items() if is_step}
        lines += [
            f"{ids[source]} {'-->' if is_step else '-.->'} {ids[target]}"
            for (source, target), is_step in self.arrows.items()
            if is_step or target not in stepped_into
        ]
        lines += [f"classDef {name} {style}" for name, style in _STYLES.items() if name in self.styles.values()]
        return f"{_COMPACT}\n" + "\n  ".join(lines)

    def _label(self, box: _Box) -> str:
        name = escape.mermaid(wording.clip(box.label, _MAX_LABEL)).strip() or "?"
        return f"{name}<br><small>{escape.mermaid(self.kinds[box])}</small>" if box in self.kinds else name
