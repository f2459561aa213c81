"""The answer of `uses`, for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from dbt_reach.core.escape import terminal
from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import count, plural, sentence, series
from dbt_reach.explore.uses import User, Uses

_LISTED = 25
_WIDEST_NAME = 60
_FATES = {Effect.BREAKS: "would break", Effect.CHANGES: "would change", None: ""}


def render(uses: Uses, full: bool) -> str:
    return "\n".join(terminal(line).rstrip() for line in _lines(uses, full))


def _lines(uses: Uses, full: bool) -> Iterator[str]:
    yield f"{uses.name} is used by {_counted(uses.users)}." if uses.users else f"Nothing uses {uses.name}."
    if uses.users:
        broken = [user for user in uses.users if user.if_dropped is Effect.BREAKS]
        yield f"If it were dropped, {_counted(broken) or 'nothing'} would break." if uses.was_tried else _UNKNOWN
    for kind, group in groupby(uses.users, key=lambda user: user.kind):
        users = list(group)
        shown = users if full else users[:_LISTED]
        width = min(max(len(user.name) for user in shown), _WIDEST_NAME)
        yield ""
        yield sentence(plural(kind.replace("_", " ")))
        for user in shown:
            fate = "would go stale" if user.goes_stale else _FATES[user.if_dropped]
            yield f"  {user.name:{width}}  {fate:14}  {user.url or ''}"
        if len(users) > len(shown):
            yield f"  and {len(users) - len(shown):,} more; --full lists them"
    if uses.notes:
        yield ""
        yield from uses.notes


def _counted(users: Iterable[User]) -> str:
    kinds = Counter(user.kind.replace("_", " ") for user in users)
    return series([count(number, kind) for kind, number in kinds.items()])


_UNKNOWN = "Its SQL cannot be followed, so what dropping it would break is not known."
