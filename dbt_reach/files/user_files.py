"""Reads the YAML and JSON files that people write, with errors that name the file, the line, the key and the fix."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dbt_reach.core.errors import ReachError
from dbt_reach.files import store, user_syntax

MAX_BYTES = 8 * 2**20

Shape = TypeVar("Shape", bound=BaseModel)
KeyPath = Sequence[str | int]

_ERRORS_SHOWN = 10
_EXPECTED = {
    "model_type": "keys and values",
    "dict_type": "keys and values",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text (put it in quotes)",
}


def load(location: store.Location, shape: type[Shape]) -> Shape:
    return read(location).validate(shape)


def read(location: store.Location) -> "Document":
    name, raw = store.shown(location), store.read(location, MAX_BYTES)
    return Document(name, raw, user_syntax.parse(raw, name))


def listed(value: Any) -> Any:
    """For a key that takes one value or a list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def nearest(word: object, valid: Iterable[str]) -> str | None:
    """The valid word of which this one looks like a misspelling."""
    return next(iter(get_close_matches(str(word).lower(), list(valid), n=1, cutoff=0.75)), None)


def choose_from(word: object, valid: Sequence[str]) -> str:
    """The fix for a word that is not among the valid ones."""
    meant = nearest(word, valid)
    return f"Did you mean `{meant}`?" if meant else f"Use one of: {', '.join(valid)}."


@dataclass
class Document:
    name: str
    raw: bytes
    data: Any

    def validate(self, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate(self.data)
        except ValidationError as invalid:
            # A misspelt key also leaves the right one missing, so unknown keys come first.
            errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        lines = [f"{self.place(error['loc'])}: {_explain(error, shape)}" for error in errors[:_ERRORS_SHOWN]]
        if len(errors) > _ERRORS_SHOWN:
            lines.append(f"... and {len(errors) - _ERRORS_SHOWN} more")
        raise ReachError("\n".join(lines))

    def drop_foreign_keys(self, shape: type[BaseModel]) -> list[str]:
        """Removes the unknown keys that do not look like a misspelling, and gives a warning for each."""
        try:
            shape.model_validate(self.data)
        except ValidationError as invalid:
            unknown = [error["loc"] for error in invalid.errors() if error["type"] == "extra_forbidden"]
        else:
            return []
        foreign = [path for path in unknown if not nearest(path[-1], _valid_keys(shape, path[:-1]))]
        warnings = [f"{self.place(path)}: this key means nothing here and is ignored." for path in foreign]
        for *parent, key in foreign:
            self._follow(parent)[1].pop(key, None)
        return warnings

    def place(self, path: KeyPath) -> str:
        """Such as `policy.yml, line 7, rules[0].action`."""
        written = self._follow(path)[0]
        node = self._tree
        mark = node and node.start_mark
        for step in written:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                node = node.value[step]
                mark = node.start_mark
            elif isinstance(node, yaml.MappingNode):
                # A key that came through `<<` is not written here; the line of its mapping is the best there is.
                mark, node = next(((k.start_mark, v) for k, v in node.value if k.value == step), (mark, None))
        dotted = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in written)
        return ", ".join(filter(None, [user_syntax.at(self.name, mark), dotted.removeprefix(".")]))

    def _follow(self, path: KeyPath) -> tuple[list[str | int], Any]:
        """The steps of a path that are in the file (pydantic adds some of its own), and the value at their end."""
        written, value = [], self.data
        for step in path:
            in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
            if in_list or (isinstance(value, dict) and step in value):
                written.append(step)
                value = value[step]
        return written, value

    @cached_property
    def _tree(self) -> yaml.Node | None:
        return user_syntax.tree(self.raw)


def _explain(error: ErrorDetails, shape: type[BaseModel]) -> str:
    kind, path, given = error["type"], error["loc"], error["input"]
    found = {dict: "keys and values", list: "a list", type(None): "nothing"}.get(type(given), repr(given)[:60])
    if kind == "extra_forbidden":
        return f"unknown key. {choose_from(path[-1], list(dict.fromkeys(_valid_keys(shape, path[:-1]))))}"
    if kind == "missing":
        return f"the key `{path[-1]}` is missing. Add it."
    if kind in ("literal_error", "enum") and (valid := re.findall(r"'([^']*)'", error["ctx"]["expected"])):
        return f"{found} is not a valid value. {choose_from(given, valid)}"
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind in _EXPECTED:
        return f"expected {_EXPECTED[kind]}, but found {found}."
    return f"{error['msg'].replace('Input should', 'should')}, but found {found}."


def _valid_keys(annotation: Any, path: KeyPath) -> Iterator[str]:
    """The keys of the model that a path leads to."""
    if get_origin(annotation) in (list, tuple, dict):
        for argument in get_args(annotation):
            yield from _valid_keys(argument, path[1:])
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        if not path:
            yield from (field.alias or name for name, field in fields.items())
        for name, field in fields.items():
            if path and path[0] in (name, field.alias):
                yield from _valid_keys(field.annotation, path[1:])
    else:
        for argument in get_args(annotation):
            yield from _valid_keys(argument, path)
