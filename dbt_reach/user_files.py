"""Reads the YAML and JSON files that people write, with errors that name the file, the line, the key and the fix."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dbt_reach import store
from dbt_reach.errors import ReachError

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 500_000
"""Counted with every YAML alias written out."""

Shape = TypeVar("Shape", bound=BaseModel)
KeyPath = Sequence[str | int]

_ERRORS_SHOWN = 10
_TEXT = "tag:yaml.org,2002:str"
_MERGE = "tag:yaml.org,2002:merge"
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep. Flatten it."
_EXPECTED = {
    "model_type": "keys and values",
    "dict_type": "keys and values",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text (put it in quotes)",
}


class _Refused(Exception):
    def __init__(self, problem: str, mark: Any = None) -> None:
        self.problem, self.mark = problem, mark


class _Loader(yaml.CSafeLoader):
    """Gives only what JSON can hold, as dbt's artifacts do: keys and dates stay the text that was written."""

    def construct_document(self, node: yaml.Node) -> Any:
        _settle_keys(node)
        return super().construct_document(node)


for _tag in ("timestamp", "binary", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: str(node.value))
for _tag in ("set", "omap", "pairs"):
    del _Loader.yaml_constructors[f"tag:yaml.org,2002:{_tag}"]


def load(location: store.Location, shape: type[Shape]) -> Shape:
    return read(location).validate(shape)


def read(location: store.Location) -> "Document":
    return parse(store.read(location, MAX_BYTES), store.shown(location))


def parse(raw: bytes, name: str) -> "Document":
    try:
        # YAML would read most JSON, but not the way that JSON escapes an emoji.
        data = _parse_json(raw) if name.lower().endswith(".json") else _parse_yaml(raw)
    except _Refused as error:
        raise ReachError(f"{_at(name, error.mark)}: {error.problem}") from None
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, [error.context, error.problem]))
        fix = "Indent with spaces, and quote text that holds `:`, `#`, `{` or `*`."
        raise ReachError(f"{_at(name, error.problem_mark)}: not valid YAML ({problem}). {fix}") from None
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg})" if error.doc.strip() else "the file is empty"
        raise ReachError(f"{name}, line {error.lineno}: {problem}. Correct it there.") from None
    except (yaml.YAMLError, UnicodeDecodeError):
        raise ReachError(f"{name}: holds bytes that are not text. Save it as UTF-8.") from None
    except (ValueError, LookupError) as error:
        raise ReachError(f"{name}: a value cannot be read ({str(error)[:80]}). Put it in quotes.") from None
    if data is None:
        raise ReachError(f"{name}: the file is empty. Fill it in, or do not use it.")
    return Document(name, raw, data)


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
        return ", ".join(filter(None, [_at(self.name, mark), dotted.removeprefix(".")]))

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
        with suppress(yaml.YAMLError):
            tree: yaml.Node | None = yaml.compose(self.raw, _Loader)
            return tree
        return None


def _at(name: str, mark: Any) -> str:
    return f"{name}, line {mark.line + 1}" if mark else name


def _parse_yaml(raw: bytes) -> Any:
    _check_size(yaml.parse(raw, _Loader))
    return yaml.load(raw, _Loader)


def _check_size(events: Iterable[yaml.Event]) -> None:
    """Measures the document as it would be with its aliases written out, before anything is built."""
    total = 0
    anchors: dict[str | None, tuple[int, int]] = {}  # the number of values in each, and its height
    unclosed: list[tuple[str | None, int]] = []
    heights = [0]
    for event in events:
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total))
            heights.append(0)
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            height = heights.pop() + 1
            anchors[anchor] = (total - before, height)
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100
            anchors[event.anchor] = (size, 0)
            total += size
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                problem = f"`*{event.anchor}` is used before `&{event.anchor}` is complete. Define it above."
                raise _Refused(problem, event.start_mark)
            size, height = anchors[event.anchor]
            total += size
        heights[-1] = max(heights[-1], height)
        if len(unclosed) + height > MAX_DEPTH:
            raise _Refused(_TOO_DEEP, event.start_mark)
        if total > MAX_VALUES:
            problem = f"more than {MAX_VALUES:,} values once aliases are written out. Repeat less."
            raise _Refused(problem, event.start_mark)


def _settle_keys(node: yaml.Node) -> None:
    """Makes every key text, and refuses a repeated one, which YAML would let replace the first."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _settle_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for position, (key, value) in enumerate(node.value):
            if not isinstance(key, yaml.ScalarNode):
                raise _Refused("a key must be plain text. Quote a value that starts with `{`.", key.start_mark)
            if key.tag != _MERGE:
                if key.value in seen:
                    raise _repeated(key.value, key.start_mark)
                seen.add(key.value)
                node.value[position] = (yaml.ScalarNode(_TEXT, key.value, key.start_mark), value)
            _settle_keys(value)


def _repeated(key: str, mark: Any = None) -> _Refused:
    return _Refused(f"the key `{key}` is repeated, which would discard its first value. Merge the two.", mark)


def _parse_json(raw: bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                with suppress(yaml.YAMLError):
                    _parse_yaml(raw)  # it refuses the same key, and knows its line
                raise _repeated(key)
            found[key] = value
        return found

    try:
        data = json.loads(raw, object_pairs_hook=unique)
    except RecursionError:
        raise _Refused(_TOO_DEEP) from None
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        level = [c for v in level if isinstance(v, dict | list) for c in (v.values() if isinstance(v, dict) else v)]
    if level:
        raise _Refused(_TOO_DEEP)
    return data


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
