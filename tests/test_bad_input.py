"""Every command answers a bad artifact with exit 2, the file's name and a fix, and leaves its output alone."""

import json

import pytest
from click.testing import CliRunner

from dbt_reach.cli import main
from dbt_reach.core.errors import ReachError
from dbt_reach.files import store
from tests.impact.runs import ORDERS
from tests.projects import artifacts, write

MANIFEST, CATALOG = artifacts({"orders": f"select id, amount from {ORDERS}", "größe": "select 1 as één"})
WHOLE = json.dumps(MANIFEST).encode()
BAD_FILES = {
    "empty": b"",
    "cut": WHOLE[: len(WHOLE) // 2],
    "a list": b"[]",
    "another file": b'{"name": "shop"}',
    "not text": b"\x89PNG\r\n\x1a\n\xff\xfe",
    "nested without end": b'{"metadata": {"x": ' + b"[" * 100_000,
    "run results": b'{"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/run-results/v6.json"}}',
    "a newer snapshot": b'{"format": "dbt-reach/dbt-snapshot", "version": 99}',
    "a newer BI snapshot": b'{"format": "dbt-reach/bi-snapshot", "version": 99}',
}
COMMANDS = [
    "impact --manifest BAD --base-manifest GOOD --save json OUT",
    "impact --manifest GOOD --catalog BAD --base-manifest GOOD",
    "impact --manifest GOOD --base-manifest BAD",
    "impact --manifest GOOD --base-snapshot BAD",
    "impact --manifest GOOD --base-manifest GOOD --metabase BAD",
    "impact --manifest GOOD --base-manifest GOOD --policy BAD",
    "impact --manifest GOOD --base-manifest GOOD --exposures BAD",
    "dbt-extract --manifest BAD -o OUT",
    "columns --manifest BAD",
    "lineage --manifest BAD --node orders",
    "entities --manifest GOOD --metabase BAD",
    "audit --manifest GOOD --metabase BAD",
    "export --manifest BAD --metabase BAD -o OUT",
    "policy init --manifest BAD -o OUT --force",
    "submit --store FOLDER --pr 1 --commit abc1234 --manifest BAD",
    "send BAD",
]


def run(tmp_path, command, bad=b""):
    good = write(tmp_path / "my project", MANIFEST, CATALOG)
    paths = {"GOOD": good, "BAD": tmp_path / "bad.json", "OUT": tmp_path / "out", "FOLDER": tmp_path / "store"}
    paths["BAD"].write_bytes(bad)
    paths["OUT"].write_text("as it was")
    return CliRunner().invoke(main, [str(paths.get(word, word)) for word in command.split()], catch_exceptions=False)


@pytest.mark.parametrize("kind", BAD_FILES)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_bad_file(tmp_path, command, kind):
    result = run(tmp_path, command, BAD_FILES[kind])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "bad.json" in result.stderr
    assert (tmp_path / "out").read_text() == "as it was"


@pytest.mark.parametrize(
    ("command", "bad", "words"),
    [
        ("columns --manifest BAD", json.dumps(CATALOG).encode(), "a dbt catalog file, not a manifest"),
        ("columns --manifest GOOD --catalog BAD", WHOLE, "a dbt manifest file, not a catalog"),
        ("impact --manifest GOOD --base-snapshot BAD", BAD_FILES["a newer snapshot"], "Upgrade dbt-reach"),
        ("impact --manifest GOOD --base-snapshot BAD", WHOLE, "dbt-reach dbt-extract"),
        ("columns --manifest nowhere.json", b"", "nowhere.json: no such file"),
        ("columns --manifest GOOD --adapter abacus", b"", "--adapter"),
        ("dbt-extract --manifest GOOD -o /dev/null/snapshot.json", b"", "cannot be written"),
        ("columns --manifest BAD", WHOLE.replace(b'"resource_type": "model"', b'"resource_type": 7'), "resource_type"),
        (
            "columns --manifest BAD",
            WHOLE.replace(b'"unique_id": "model.shop.orders"', b'"unique_id": "x"'),
            "unique_id",
        ),
    ],
)
def test_the_message_names_the_cause(tmp_path, command, bad, words):
    result = run(tmp_path, command, bad)
    assert result.exit_code == 2
    assert words in result.stderr


def test_a_manifest_as_an_editor_saves_it_gives_the_same_answer(tmp_path):
    saved = b"\xef\xbb\xbf" + json.dumps(MANIFEST, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode()
    clean = run(tmp_path, "columns --manifest GOOD").stdout
    assert "één" in clean
    assert run(tmp_path, "columns --manifest BAD", saved).stdout == clean


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "manifest.json").open("wb") as file:
        file.truncate(store.MAX_BYTES + 1)
    with pytest.raises(ReachError, match="larger than the limit"):
        store.read(tmp_path / "manifest.json")


def test_a_message_shows_no_credential_of_a_url():
    with pytest.raises(ReachError) as refusal:
        store.read("nothing://user:secret@bucket/manifest.json?signature=secret")
    assert "nothing://bucket/manifest.json" in str(refusal.value)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "saved",
    [WHOLE.decode().encode("utf-16"), WHOLE.replace(b'"enabled": true', b'"enabled": true, "meta": {"max": Infinity}')],
)
def test_json_as_powershell_or_dbt_writes_it_gives_the_same_answer(tmp_path, saved):
    assert run(tmp_path, "columns --manifest BAD", saved).stdout == run(tmp_path, "columns --manifest GOOD").stdout


@pytest.mark.parametrize(("error", "status"), [(KeyError("secret"), 2), (MemoryError(), 2), (KeyboardInterrupt(), 130)])
def test_no_accident_passes_for_a_verdict(tmp_path, monkeypatch, error, status):
    def fail(*_):
        raise error

    monkeypatch.delenv("DBT_REACH_TRACEBACK")
    monkeypatch.setattr(store, "read", fail)
    result = run(tmp_path, "impact --manifest GOOD --base-manifest GOOD")
    assert result.exit_code == status
    assert "secret" not in result.output
