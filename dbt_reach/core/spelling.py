"""Finds the name that was probably meant."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CANDIDATES = 5000


def closest(name: str, known: Iterable[str]) -> str | None:
    """For "did you mean". It is only a hint, so it may be a few letters away."""
    by_lower = {other.lower(): other for other in known if other != name}
    wanted = name.lower()
    if wanted in by_lower:
        return by_lower[wanted]
    if slips := sorted(other for other in by_lower if is_one_slip(wanted, other) and len(other) > 2):
        return by_lower[slips[0]]
    close = get_close_matches(wanted, list(by_lower)[:_MOST_CANDIDATES], n=1, cutoff=0.8)
    return by_lower[close[0]] if close else None


def is_one_slip(typed: str, meant: str) -> bool:
    """Whether one letter was left out, added or mistyped, or two neighbours were swapped."""
    if typed == meant or abs(len(typed) - len(meant)) > 1:
        return False
    same = 0
    while same < min(len(typed), len(meant)) and typed[same] == meant[same]:
        same += 1
    typed, meant = typed[same:], meant[same:]
    is_swap = typed[:2] == meant[:2][::-1] and typed[2:] == meant[2:]
    return is_swap or typed == meant[1:] or typed[1:] == meant or typed[1:] == meant[1:]
