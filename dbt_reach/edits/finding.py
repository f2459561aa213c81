"""What a look at a node's config, hooks or surroundings found."""

from collections.abc import Iterable
from typing import NamedTuple

from dbt_reach.core.phrases import some
from dbt_reach.edits.edit import Unchecked


class Finding(NamedTuple):
    changes: str | None = None
    """A phrase for how the node's rows may change, though its SQL does not show it."""
    unchecked: str | None = None
    """A sentence on what cannot be told offline. It reads well after any list of names."""


def grouped(findings: Iterable[tuple[str, str, Finding]]) -> list[Unchecked]:
    """One item for each sentence, however many nodes it is said of. Each finding comes with an id and a name."""
    groups: dict[str, dict[str, str]] = {}
    for id, label, finding in findings:
        if finding.unchecked:
            groups.setdefault(finding.unchecked, {})[id] = label
    return [
        Unchecked("dbt_config", f"{some(labels.values(), 3)}: {sentence}", list(labels))
        for sentence, labels in groups.items()
    ]
