"""A hidden line of the comment: what the report says is at stake, and since when. It dates what a reviewer saw."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from dbt_reach.result.approvals import stakes
from dbt_reach.result.report import Report

# Only the second line counts, since the report below it quotes other people's text.
_LINE = re.compile(r"[^\n]*\n<!-- dbt-reach-stakes:(\d{1,11}(?:\.\d+)?):([0-9a-f,]*) -->")
_MAX_CODES = 3000  # what a comment has room for


class ShownStakes(NamedTuple):
    since: datetime
    """When they last grew."""
    codes: list[str]


def read(comment: str | None) -> ShownStakes | None:
    if not (found := _LINE.match(comment or "")):
        return None
    return ShownStakes(datetime.fromtimestamp(float(found[1]), UTC), re.findall(r"\w+", found[2]))


def line(report: Report, earlier_comment: str | None, now: datetime) -> str:
    """Empty when no rule asks for an approval."""
    codes = stakes(report) if report.signoffs else None
    if codes is None or len(codes) > _MAX_CODES:
        return ""
    earlier = read(earlier_comment)
    since = earlier.since if earlier and set(codes) <= set(earlier.codes) else now
    return f"<!-- dbt-reach-stakes:{since.timestamp():.6f}:{','.join(codes)} -->\n"


def covered_at(moment: datetime, shown: list[ShownStakes]) -> list[str] | None:
    """What an approval given at that moment covers. None when no comment says."""
    if not shown:
        return None
    return sorted({code for one in shown if one.since <= moment for code in one.codes})
