"""What `dbt-extract` records for rendering."""

import json

import pytest

pytestmark = pytest.mark.slow


def extract(tree, *options):
    output = tree.folder / "snapshot.json"
    artifacts = tree.folder / "target"
    result = tree.run(
        "dbt-extract",
        "--manifest",
        artifacts,
        "--catalog",
        artifacts,
        "--project-dir",
        tree.folder,
        "-o",
        output,
        *options,
    )
    return result, json.loads(output.read_text()) if output.exists() else None


def test_it_prints_the_share_and_the_reasons(production):
    assert "Rendered 8 of 9 models (88%)" in production.extracted.stderr
    assert "queried: it queries the warehouse" in production.extracted.stderr


def test_only_vars_that_were_read_are_stored(production):
    text = production.snapshot.read_text()
    inputs = json.loads(text)["inputs"]
    assert (inputs["passed"], inputs["withheld"]) == ({"region": "eu"}, ["token"])
    assert set(inputs["values"].values()) == {0, 3, "{{ factor() }}"}
    assert "but-unread" not in text


def test_vars_can_be_given_when_there_are_no_run_results(tree):
    (tree.folder / "target/run_results.json").unlink()
    assert "regional" in extract(tree, "--target-name", "prod")[0].stderr
    assert "regional" not in extract(tree, "--target-name", "prod", "--vars", "{region: eu}")[0].stderr
    assert "stg: it reads target.name" in extract(tree)[0].stderr


def test_environment_variables(tree, monkeypatch):
    monkeypatch.setenv("STAGE", "live")
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hidden")
    result, snapshot = extract(tree, "--env-var", "DBT_ENV_SECRET_KEY")
    assert (result.exit_code, snapshot) == (2, None)
    assert extract(tree, "--env-var", "STAGE", "--env-var", "UNSET")[1]["inputs"]["env"] == {
        "STAGE": "live",
        "UNSET": None,
    }


@pytest.mark.parametrize(("path", "old"), [("models/stg.sql", ", note"), ("macros/helpers.sql", "* 100")])
def test_a_folder_that_was_edited_since_the_compile_is_refused(tree, path, old):
    tree.edit(path, old, "")
    result, snapshot = extract(tree)
    assert (result.exit_code, snapshot) == (2, None)


def test_a_second_extract_gives_the_same(tree):
    first, second = (extract(tree)[1] | {"generated_at": None} for _ in range(2))
    assert first == second
