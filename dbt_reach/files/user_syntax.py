"""Parses the YAML and JSON that people write into plain data, within limits and with no repeated key."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import yaml

from dbt_reach.core.errors import ReachError

MAX_DEPTH = 64
MAX_VALUES = 500_000
"""Counted with every YAML alias written out."""

_TEXT = "tag:yaml.org,2002:str"
_MERGE = "tag:yaml.org,2002:merge"
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep. Flatten it."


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


def parse(raw: bytes, name: str) -> Any:
    """JSON if `name` ends in .json, else YAML."""
    # YAML would read most JSON, but not the way that JSON escapes an emoji.
    data = _explained(_parse_json if name.lower().endswith(".json") else _parse_yaml, raw, name)
    if data is None:
        raise ReachError(f"{name}: the file is empty. Fill it in, or do not use it.")
    return data


def parse_as_dbt(raw: bytes, name: str) -> Any:
    """YAML of a dbt project, where a repeated key keeps its last value and a file may be empty."""
    return _explained(partial(_parse_yaml, loader=yaml.CSafeLoader), raw, name)


def _explained(parser: Callable[[bytes], Any], raw: bytes, name: str) -> Any:
    try:
        return parser(raw)
    except _Refused as error:
        raise ReachError(f"{at(name, error.mark)}: {error.problem}") from None
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, [error.context, error.problem]))
        fix = "Indent with spaces, and quote text that holds `:`, `#`, `{` or `*`."
        raise ReachError(f"{at(name, error.problem_mark)}: not valid YAML ({problem}). {fix}") from None
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg})" if error.doc.strip() else "the file is empty"
        raise ReachError(f"{name}, line {error.lineno}: {problem}. Correct it there.") from None
    except (yaml.YAMLError, UnicodeDecodeError):
        raise ReachError(f"{name}: holds bytes that are not text. Save it as UTF-8.") from None
    except (ValueError, LookupError) as error:
        raise ReachError(f"{name}: a value cannot be read ({str(error)[:80]}). Put it in quotes.") from None


def tree(raw: bytes) -> yaml.Node | None:
    """The nodes of a file that `parse` accepted, which know their lines. None for JSON that is not YAML too."""
    try:
        node: yaml.Node | None = yaml.compose(raw, _Loader)
    except yaml.YAMLError:
        return None
    return node


def at(name: str, mark: Any) -> str:
    return f"{name}, line {mark.line + 1}" if mark else name


def _parse_yaml(raw: bytes, loader: type[yaml.CSafeLoader] = _Loader) -> Any:
    _check_size(yaml.parse(raw, _Loader))
    return yaml.load(raw, loader)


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
    level, total = [data], 0
    for _ in range(MAX_DEPTH + 1):
        total += len(level)
        if total > MAX_VALUES:
            raise _Refused(f"more than {MAX_VALUES:,} values. Shorten it.")
        level = [child for value in level for child in _children(value)]
    if level:
        raise _Refused(_TOO_DEEP)
    return data


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()
