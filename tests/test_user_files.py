import json
from typing import Any, Literal

import pytest
from pydantic import BaseModel, ConfigDict

from dbt_reach.core.errors import ReachError
from dbt_reach.files import user_files


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid")
    kind: Literal["notebook", "dashboard"] = "notebook"
    meta: Any = None


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid")
    items: dict[str, list[Item] | None]


def load(folder, content, name="file.yml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return user_files.load(folder / name, Shape)


META = {"owner": "Zoë 😀", "since": "2024-01-01", "on": True}
YAML = "items:\n  55:\n    - meta: {owner: Zoë 😀, since: 2024-01-01, on: true}\n"
JSON = json.dumps({"items": {"55": [{"meta": META}]}}, indent="\t")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "text"), [("my file.yml", YAML), ("file.json", JSON)])
def test_files_as_people_save_them(tmp_path, name, text, newline, encoding):
    assert load(tmp_path, text.replace("\n", newline).encode(encoding), name).items == {"55": [Item(meta=META)]}


def test_a_merged_key_may_be_replaced(tmp_path):
    text = "items:\n  a: [&one {kind: dashboard, meta: 1}, {<<: *one, meta: 2}]"
    assert load(tmp_path, text).items["a"][1] == Item(kind="dashboard", meta=2)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100))
REFUSED = {
    "empty": ("# nothing\n", "file.yml: the file is empty"),
    "syntax": ("items:\n\ta: 1", "file.yml, line 2: not valid YAML"),
    "repeat": ("items:\n  5: []\n  '5': []", "line 3: the key `5` is repeated"),
    "two documents": ("items: {}\n---\nitems: {}", "line 2: not valid YAML"),
    "key": ("items:\n  a:\n    - knd: notebook", r"line 3, items.a\[0\].knd: unknown key. Did you mean `kind`"),
    "far key": ("items: {}\nzzz: 1", "line 2, zzz: unknown key. Use one of: items"),
    "value": ("items:\n  a:\n    - kind: dashbord", "line 3, .*Did you mean `dashboard`"),
    "missing": ("{}", "the key `items` is missing"),
    "type": ("items: [1]", "line 1, items: expected keys and values, but found a list"),
    "many": ("items:\n  a: [" + "1, " * 25 + "]", "and 15 more"),
    "jinja": ("items: {{ var }}", "line 1: a key must be plain text"),
    "python": ("items: !!python/object/apply:os.getcwd []", "not valid YAML"),
    "tag": ("items: !!bool maybe", "a value cannot be read"),
    "set": ("items: {a: [{meta: !!set {x}}]}", "not valid YAML"),
    "bytes": (b"items: Zo\xeb", "Save it as UTF-8"),
    "bomb": (BOMB, "more than 500,000 values"),
    "loop": ("items: &a {b: *a}", "before `&a` is complete"),
    "deep": ("[" * 200_000, "more than 64 levels|maximum nesting depth"),
    "fairly deep": ("[" * 100 + "]" * 100, "more than 64 levels"),
    "deep by alias": (TOWER, "more than 64 levels"),
    "large": (b"#" * (user_files.MAX_BYTES + 1), "larger than the limit of 8 MB"),
}
REFUSED_JSON = {
    "empty": ("", "the file is empty"),
    "syntax": ('{\n"items": {},\n}', r"line \d: not valid JSON"),
    "repeat": ('{\n\t"items": {},\n\t"items": {}\n}', "line 3: the key `items` is repeated"),
    "key": ('{\n\t"item": {}\n}', "line 2, item: unknown key"),
    "deep": ("[" * 200_000, "more than 64 levels"),
    "fairly deep": ("[" * 100 + "]" * 100, "more than 64 levels"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(tmp_path, content, message):
    with pytest.raises(ReachError, match=message):
        load(tmp_path, content)


@pytest.mark.parametrize(("content", "message"), REFUSED_JSON.values(), ids=REFUSED_JSON)
def test_refused_json(tmp_path, content, message):
    with pytest.raises(ReachError, match=message):
        load(tmp_path, content, "file.json")
