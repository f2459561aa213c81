"""Fills the placeholders of a `notify` message."""

import re

from dbt_reach.core.phrases import some
from dbt_reach.policy.context import Side
from dbt_reach.policy.reach import Reached, ReachIndex
from dbt_reach.result.owners import owner, owner_text
from dbt_reach.result.report import AffectedExposure, Change
from dbt_reach.result.verdict import Hit

PLACEHOLDER = re.compile(r"\{((?:rule|change|reach)\.\w+)\}")
NAMES = (
    "rule.id", "change.model", "change.column", "change.kind", "change.detail",
    "reach.count", "reach.names", "reach.owners",
)  # fmt: skip

_LISTED = 10


def fill(message: str, hit: Hit, change: Change | None, matched: list[Reached], index: ReachIndex) -> str:
    """One pass, so that a name which looks like a placeholder stays a name."""

    def value(found: re.Match[str]) -> str:
        match found[1]:
            case "rule.id":
                return hit.rule_id
            case "change.column":
                return (change.column or ", ".join(hit.matched_columns) or "*") if change else ""
            case "change.model" | "change.kind" | "change.detail":
                return str(getattr(change, found[1].removeprefix("change."))) if change else ""
            case "reach.count":
                return str(len(matched))
            case "reach.names":
                return some((one.name if one.node else one.item.name for one in matched), _LISTED)
            case "reach.owners":
                owners = (_owner(one, index) for one in matched)
                return some(dict.fromkeys(filter(None, owners)), _LISTED)
        return found[0]

    return PLACEHOLDER.sub(value, message)


def _owner(reached: Reached, index: ReachIndex) -> str | None:
    if isinstance(reached.item, AffectedExposure):
        return owner(reached.item)
    return owner_text(index.meta(reached._replace(column=None), Side.HEAD).get("owner"))
