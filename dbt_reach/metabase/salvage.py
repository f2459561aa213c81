"""Reads a reply that is only partly of the expected shape, so that one odd value does not cost the whole extract."""

from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin

import msgspec

from dbt_reach.metabase.replies import HINTS

_fields = cache(msgspec.structs.fields)


def salvage(raw: Any, shape: Any, lose: Callable[[str], None], key: str = "entries") -> Any:
    """`raw` as `shape`, less the values that do not fit. `lose` is told each key under which a read may have gone.

    Raises `msgspec.ValidationError` when nothing fits.
    """
    try:
        return msgspec.convert(raw, shape)
    except msgspec.ValidationError:
        for option in get_args(shape) if isinstance(shape, UnionType) else [shape]:
            if isinstance(raw, list) and get_origin(option) is list:
                return [fit for item in raw for fit in _if_it_fits(item, get_args(option)[0], lose, key)]
            if isinstance(raw, dict) and get_origin(option) is None and issubclass(option, msgspec.Struct):
                given = (field for field in _fields(option) if field.name in raw)
                values = {f.name: fit for f in given for fit in _if_it_fits(raw[f.name], f.type, lose, f.name)}
                return msgspec.convert(values, option)
        raise


def _if_it_fits(raw: Any, shape: Any, lose: Callable[[str], None], key: str) -> list[Any]:
    if key in HINTS:
        lose = _ignore
    try:
        return [salvage(raw, shape, lose, key)]
    except msgspec.ValidationError:
        if raw is not None:
            lose(key)
        return []


def _ignore(_key: str) -> None:
    pass
