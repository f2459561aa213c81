"""Counts and lists, in words."""

from collections.abc import Iterable, Sequence

_IRREGULAR_ENDINGS = {"query": "queries", "analysis": "analyses"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    for ending, plural_ending in _IRREGULAR_ENDINGS.items():
        if noun.endswith(ending):
            return noun.removesuffix(ending) + plural_ending
    return f"{noun}s"


def series(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def some(names: Iterable[str], limit: int) -> str:
    names = list(names)
    rest = [f"{len(names) - limit:,} more"] if len(names) > limit + 1 else names[limit:]
    return series(names[:limit] + rest)


def sentence(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]
