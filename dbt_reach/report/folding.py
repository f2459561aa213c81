"""Shares a comment's few open lines among its sections. What does not fit goes into a fold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dbt_reach.report.entries import Entry, Section

_LEAST_WORTH_SHOWING = 3
"""A cause, an item under it, and the fold with the rest."""


class Parts(NamedTuple):
    shown: Sequence[Entry]
    folded: Sequence[Entry]


def share(sections: Sequence[Section], lines: int) -> list[Parts]:
    """Each section costs one line at least, for its heading or for the label of its fold."""
    spare = lines - len(sections)
    parts = [Parts((), section.entries) for section in sections]
    starts = [index for index, section in enumerate(sections) if section.unfolded == "start"]
    for place, index in enumerate(starts):
        entries = sections[index].entries
        needs_of_later = [min(_height(sections[later].entries), _LEAST_WORTH_SHOWING) for later in starts[place + 1 :]]
        allowance = min(spare, max(spare - sum(needs_of_later), 2 * _LEAST_WORTH_SHOWING))
        if _height(entries) <= allowance:
            parts[index] = Parts(entries, ())
        elif allowance >= _LEAST_WORTH_SHOWING:
            parts[index] = _split(entries, allowance - 1)
        shown, folded = parts[index]
        spare -= _height(shown) + bool(shown and folded)
    # From the end, since the ways past a block matter more than what stands before them.
    for index, section in reversed(list(enumerate(sections))):
        if section.unfolded == "whole" and _height(section.entries) <= spare:
            parts[index] = Parts(section.entries, ())
            spare -= _height(section.entries)
    return parts


def _split(entries: Sequence[Entry], lines: int) -> Parts:
    """The first `lines` lines, and the rest. An entry that is cut stands in both, above its share of children."""
    for index, entry in enumerate(entries):
        if _height([entry]) <= lines:
            lines -= _height([entry])
            continue
        if entry.layout == "nested" and entry.children:
            early, late = _split(entry.children, lines - _height([replace(entry, children=())]))
            if early:
                shown = [*entries[:index], replace(entry, children=early)]
                return Parts(shown, [replace(entry, children=late), *entries[index + 1 :]])
        return Parts(entries[:index], entries[index:])
    return Parts(entries, ())


def _height(entries: Sequence[Entry]) -> int:
    lines = len(entries)
    for entry in entries:
        if entry.paste:
            lines += len(entry.paste) + 2  # with its fences
        if entry.layout == "nested":
            lines += _height(entry.children)
    return lines
