"""A seed's file, summed up so that two versions can be compared without keeping any of its values."""

import csv
import hashlib
import io
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import msgspec

from dbt_reach.core import column_types as types


class SeedColumn(msgspec.Struct, frozen=True, array_like=True):
    name: str
    """As the header spells it."""
    digest: str
    """Of its values, in order."""
    type: str | None
    """What dbt will infer, where the values make that plain."""
    unique: bool = False
    """No two of its values are equal, however they are loaded or compared. Empty ones do not count."""


class SeedDigest(msgspec.Struct, frozen=True):
    checksum: str
    """dbt's checksum of the file, also for one that dbt finds too large to sum."""
    rows: int
    digest: str
    """Of its rows in any order, with the columns in any order."""
    columns: tuple[SeedColumn, ...]
    overlong_row: int | None = None
    """The number of the first row that has more values than the header, counting the header as row 1."""


_PATTERNS = {
    types.INTEGER: re.compile(r"-?\d+"),
    types.DECIMAL: re.compile(r"-?\d*\.?\d+"),
    types.DATE: re.compile(r"\d{4}-\d\d-\d\d"),
    types.TIMESTAMP: re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S*"),
    types.BOOLEAN: re.compile(r"true|false", re.IGNORECASE),
}
_EXACT_DIGITS = 15
"""Longer numbers may be equal as floats."""
_CURRENCY = "$€£%"
"""dbt reads `$5` as a number."""


def digest_csv(text: str, checksum: str, delimiter: str) -> SeedDigest | None:
    """None when it is no CSV that can be read here."""
    try:
        header, *rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    except (csv.Error, TypeError, ValueError):
        return None
    overlong_row = next((number for number, row in enumerate(rows, 2) if len(row) > len(header)), None)
    values = [[row[index] if index < len(row) else "" for row in rows] for index in range(len(header))]
    columns = [
        SeedColumn(name, _digest(cells), _type(cells), _is_unique(cells))
        for name, cells in zip(header, values, strict=True)
    ]
    by_name = sorted(zip(header, values, strict=True))
    bag = sorted(zip(*(cells for _, cells in by_name), strict=True))
    return SeedDigest(checksum, len(rows), _digest([sorted(header), bag]), tuple(columns), overlong_row)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]


def _values(cells: Sequence[str]) -> list[str]:
    return [value for cell in cells if (value := cell.strip()).lower() not in ("", "null")]


def _is_unique(cells: Sequence[str]) -> bool:
    values, type = _values(cells), _type(cells)
    if type in (types.INTEGER, types.DECIMAL):
        is_exact = all(len(value) <= _EXACT_DIGITS for value in values)
        return is_exact and len(set(map(Decimal, values))) == len(values)
    # A collation may ignore case and accents, and a column of words is never read as anything else.
    folded = {unicodedata.normalize("NFKD", value).encode("ascii", "ignore").lower() for value in values}
    odd_nulls = sum(map(bool, cells)) - len(values)  # such as a space, which one loader keeps as text
    return type == types.WORDS and len(folded) == len(values) and odd_nulls <= 1


def _type(cells: Sequence[str]) -> str | None:
    values = set(_values(cells))
    if not values:
        return None
    for type, pattern in _PATTERNS.items():
        if all(pattern.fullmatch(value) for value in values):
            return type
    has_words = any(types.is_word(value) and value[0] not in _CURRENCY for value in values)
    return types.WORDS if has_words else None
