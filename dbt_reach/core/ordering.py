"""Walks a graph from parents to children."""

from collections.abc import Callable, Iterable, Iterator


def parents_first(ids: Iterable[str], parents_of: Callable[[str], Iterable[str]]) -> Iterator[str]:
    """These ids and their ancestors. Unlike graphlib it bears a cycle, which tables named without `ref` can close."""
    seen = set()
    for start in ids:
        if start in seen:
            continue
        seen.add(start)
        path = [(start, iter(parents_of(start)))]
        while path:
            parent = next((id for id in path[-1][1] if id not in seen), None)
            if parent is None:
                yield path.pop()[0]
            else:
                seen.add(parent)
                path.append((parent, iter(parents_of(parent))))
