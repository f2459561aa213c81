"""Cards or snippets that are built on each other. What they read has no answer."""

from collections.abc import Sequence

from dbt_reach.metabase.instance import Unreadable
from dbt_reach.metabase.replies import Card, Snippet

_NAMED = 10


def cycle_error(members: Sequence[Card | Snippet]) -> Unreadable:
    """Each member uses the next, and the last uses the first."""
    kind = "snippet" if isinstance(members[0], Snippet) else "card"
    names = [f"{kind} {member.id} {member.name!r}" for member in members[:_NAMED]]
    more = [f"{len(members) - _NAMED:,} more"] if len(members) > _NAMED else []
    return Unreadable(f"it rests on a cycle, which Metabase cannot run: {' -> '.join([*names, *more, names[0]])}")
