"""Reads a warehouse's spelling of a type. Inferred types are spelt as their kind."""

import re
from collections.abc import Collection, Iterable
from functools import cache

INTEGER = "integer"
DECIMAL = "decimal"
NUMBER = "number"
"""An integer or a decimal."""
TEXT = "text"
BOOLEAN = "boolean"
DATE = "date"
TIMESTAMP = "timestamp"
MOMENT = "date or timestamp"
TIME = "time"
INTERVAL = "interval"
JSON = "json"
ARRAY = "array"
STRUCT = "struct"
MAP = "map"
LITERAL = "string literal"
"""Most warehouses read a quoted constant as whatever type its place asks for."""
FLOAT = "float"
"""A decimal that is surely a floating-point number, of any width."""
INSTANT = "TIMESTAMP"
CIVIL = "DATETIME"
"""As BigQuery's catalog spells the timestamps that it keeps apart. An inferred `timestamp` may be either."""
_OF_WORDS = " of words"
WORDS = TEXT + _OF_WORDS
"""Text that no cast can read as a number, a time or a boolean."""
SCALARS = (NUMBER, TEXT, TIMESTAMP, BOOLEAN)
"""The families that hold one plain value."""

_KINDS = {
    ARRAY: r"(array|list)\b.*|.*\[\d*\]",
    STRUCT: r"(struct|record|row|tuple)\b.*",
    MAP: r"map\b.*",
    INTEGER: r"u?(tiny|small|medium|big|huge|byte)?int(eger)?\d*\b.*|(small|big)?serial|long|short",
    DECIMAL: r"u?(big)?(decimal|numeric|double|float|real|money)\d*\b.*",
    NUMBER: r"number\b.*",
    LITERAL: f"{LITERAL}.*",
    TEXT: r"(n?(var)?char|character|bpchar|(fixed)?string|(tiny|medium|long|n)?text)2?\b.*",
    BOOLEAN: r"bool(ean)?",
    TIMESTAMP: r"(timestamp|(small)?datetime).*",
    DATE: r"date(32)?",
    MOMENT: MOMENT,
    TIME: r"time(tz)?\b.*",
    INTERVAL: r"interval\b.*",
    JSON: r"jsonb?|variant|super|object",
}
_PATTERN = re.compile("|".join(f"(?P<k{i}>{pattern})" for i, pattern in enumerate(_KINDS.values())), re.DOTALL)
_WRAPPER = re.compile(r"(?:nullable|lowcardinality)\((.*)\)", re.DOTALL)
_FIELD = re.compile(r"""\s*(?:"([^"]+)"|`([^`]+)`|([^\s:]+))[\s:]+(.+)""", re.DOTALL)
_CASTABLE_WORD = re.compile(
    r"(t|f|y|n|true|false|yes|no|on|off|null|nan|inf|infinity|now|today|tomorrow|yesterday|epoch|allballs|z|utc|e)\s*"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun|to|yes|t\d|j\d).*\d.*",
    re.IGNORECASE,
)
_FAMILIES = {INTEGER: NUMBER, DECIMAL: NUMBER, DATE: TIMESTAMP, MOMENT: TIMESTAMP, LITERAL: TEXT}
_SYNONYMS = {
    "numeric": "decimal",
    "float8": "double",
    "float64": "double",
    "double precision": "double",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
}


@cache
def _plain(type: str) -> str:
    type = type.strip().lower()
    while wrapped := _WRAPPER.fullmatch(type):
        type = wrapped[1]
    return type


@cache
def kind_of(type: str | None) -> str | None:
    match = _PATTERN.fullmatch(_plain(type)) if type else None
    return list(_KINDS)[int(match.lastgroup[1:])] if match and match.lastgroup else None


@cache
def family_of(type: str | None) -> str | None:
    """The kinds that stand in for each other: all numbers, and dates with timestamps."""
    kind = kind_of(type)
    return _FAMILIES.get(kind, kind) if kind else None


@cache
def is_float(type: str | None) -> bool:
    return bool(type and re.match(r"double|float|real\b", _plain(type)))


def _is_fixed_point(type: str | None) -> bool:
    """An inferred `decimal` may be either."""
    return kind_of(type) == DECIMAL and type != DECIMAL and not is_float(type)


def is_exact(type: str | None) -> bool:
    """Whether it is one type of the warehouse, and not just a kind that we inferred."""
    return bool(type) and type not in (*_KINDS, FLOAT)


def after_edit(old: str | None, new: str | None) -> str | None:
    """The type of a column whose formula changed within its kind. `old` may be a catalog's, and `new` is inferred.

    What was known beyond the kind no longer holds: words may now be digits, and a float a fixed-point number.
    """
    if holds_words(old) and not holds_words(new):
        return TEXT
    kind = kind_of(old)
    if kind in (DECIMAL, TIMESTAMP) and new != old:
        return new if kind_of(new) == kind else kind
    return old


def is_padded(type: str | None) -> bool:
    """Whether it is a text of fixed width, which a cast strips of its spaces."""
    return bool(type and re.match(r"(n?char|character|bpchar)\b(?! varying)", _plain(type)))


def is_word(text: str) -> bool:
    return bool(re.match(r"[$€£%#]|[^\W\d]", text) and not _CASTABLE_WORD.fullmatch(text))


def literal_type(text: str) -> str:
    return LITERAL + _OF_WORDS if is_word(text) else LITERAL


def holds_words(type: str | None) -> bool:
    return bool(type and type.endswith(_OF_WORDS))


def as_stored(type: str | None) -> str | None:
    """A constant is text once it is a column's value."""
    return type and type.replace(LITERAL, TEXT)


def for_people(type: str | None) -> str:
    return str(as_stored(type)).replace(_OF_WORDS, "").lower()


def element_of(type: str | None) -> str | None:
    if type is None or kind_of(type) != ARRAY:
        return None
    type = _plain(type)
    return type[: type.rindex("[")] if type.endswith("]") else _inside(type)


@cache
def fields_of(type: str | None) -> dict[str, str] | None:
    """The fields of a struct, where its type spells them out."""
    inside = _inside(_plain(type)) if type and kind_of(type) == STRUCT else None
    fields = [_FIELD.fullmatch(part) for part in _split(inside or "")]
    return {(f[1] or f[2] or f[3]): f[4] for f in fields if f} if all(fields) else None


def _inside(type: str) -> str | None:
    match = re.fullmatch(r"\w+\s*[<(](.*)[>)]", type, re.DOTALL)
    return match[1] if match else None


def _split(text: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for position, character in enumerate(text):
        depth += (character in "<(") - (character in ">)")
        if character == "," and not depth:
            parts.append(text[start:position])
            start = position + 1
    return [*parts, text[start:]]


@cache
def differ_in_kind(one: str | None, other: str | None) -> bool:
    """Whether two types are known to be of different kinds, even if one or both were inferred."""
    kinds = {TEXT if kind == LITERAL else kind for kind in (kind_of(one), kind_of(other))}
    if None in kinds or (kinds & {NUMBER, MOMENT} and family_of(one) == family_of(other)):
        return False
    if {one, other} == {INSTANT, CIVIL}:
        return True
    if (is_float(one) and _is_fixed_point(other)) or (is_float(other) and _is_fixed_point(one)):
        return True
    fields = [fields_of(element_of(type) or type) for type in (one, other)]
    return len(kinds) > 1 or bool(fields[0] and fields[1] and fields[0].keys() != fields[1].keys())


def differ(one: str | None, other: str | None, synonyms: Iterable[Collection[str]] = ()) -> bool:
    """Whether two catalogs give a column different types. The width of a text or an integer changes no value."""
    if not one or not other or one == other:
        return False
    if kind_of(one) == kind_of(other) and kind_of(one) in (TEXT, INTEGER, BOOLEAN):
        return False
    return not same_type(one, other, synonyms)


def same_type(one: str, other: str, synonyms: Iterable[Collection[str]] = ()) -> bool:
    """Whether these are spellings of one type. `synonyms` are those of one warehouse."""
    one, other = _canonical(one), _canonical(other)
    return one == other or any(one in names and other in names for names in synonyms)


def _canonical(type: str) -> str:
    name, bracket, size = _plain(type).partition("(")
    return _SYNONYMS.get(name.strip(), name.strip()) + bracket + size.replace(" ", "")
