"""Refuses cards or snippets that are built on each other, since what they read has no answer."""

from collections.abc import Sequence

from dbt_reach.core.errors import ReachError
from dbt_reach.metabase.replies import Card, Snippet

_NAMED = 10


def cycle_error(base_url: str, members: Sequence[Card | Snippet]) -> ReachError:
    """Each member uses the next, and the last uses the first."""
    kind = "snippet" if isinstance(members[0], Snippet) else "card"
    names = [f"{kind} {member.id} {member.name!r}" for member in members[:_NAMED]]
    more = [f"{len(members) - _NAMED:,} more"] if len(members) > _NAMED else []
    return ReachError(
        f"{base_url}: a cycle of {kind}s, which Metabase cannot run: {' -> '.join([*names, *more, names[0]])}. "
        "Edit one so that it no longer uses the next, or move every card that depends on the cycle to the trash."
    )
