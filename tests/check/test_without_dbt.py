"""The edits that `check` answers by itself."""

import shutil

import pytest

from dbt_reach import api

pytestmark = pytest.mark.slow

STG, FACTS, REVENUE, NOTES = "models/stg.sql", *(f"models/marts/{name}.sql" for name in ("facts", "revenue", "notes"))
MACROS, PROJECT, YAML = "macros/helpers.sql", "dbt_project.yml", "models/schema.yml"
CHANGES, BREAKS = "changes", "breaks"


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (STG, "select", "-- A comment.\nselect", {}),
        (STG, "note from", "note, tax from", {}),
        (STG, ", note", "", {"stg": CHANGES, "listed": CHANGES, "notes": BREAKS}),
        ("models/paid.sql", "'paid'", "'open'", {"paid": CHANGES, "revenue": CHANGES}),
        ("models/paid.sql", "id, amount", "id, amount, note", {}),
        (REVENUE, "select id,", "select id, amount,", {}),
        (MACROS, "* 100", "* 1000", {"revenue": CHANGES}),
        (MACROS, "id > 100", "id > 200", {}),
        ("macros/by_name.sql", "}0{", "}1{", {"facts": CHANGES}),
        ("macros/in_a_var.sql", "}2{", "}3{", {"converted": CHANGES}),
        (PROJECT, "floor: 0", "floor: 1", {"revenue": CHANGES}),
        (PROJECT, "lookback: 3", "lookback: 0", {"facts": CHANGES}),
        (PROJECT, "region: us", "region: jp", {}),
        (PROJECT, "declared-but-unread", "other", {}),
        (FACTS, "amount >= 0", "amount >= 9", {"facts": CHANGES}),
        (FACTS, "where id >", "where idd >", {"facts": BREAKS}),
        (FACTS, "amount >= 0", "amuont >= 0", {"facts": BREAKS}),
        (FACTS, "unique_key='id'", "unique_key='amount'", {"facts": CHANGES}),
        ("seeds/rates.csv", "1.3", "1.4", {"rates": CHANGES, "converted": CHANGES}),
        (YAML, "Orders as loaded.", "All orders.", {}),
        (YAML, "    columns:", "    columns:\n      - {name: note, description: Free text.}", {}),
    ],
)
def test_an_edit(tree, path, old, new, expected):
    tree.edit(path, old, new)
    assert tree.effects() == expected


def test_no_edit(tree):
    assert tree.report()["verdict"] == "allow"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("var('region') == 'eu'", CHANGES),
        ("var('region') == 'us'", None),
        ("target.name == 'prod'", CHANGES),
        ("target.name == 'ci'", None),
        ("flags.WHICH in ('run', 'build')", CHANGES),
    ],
)
def test_a_new_condition_is_decided_as_in_production(tree, condition, expected):
    tree.edit(NOTES, "select note", f"select {{% if {condition} %}} 1 as other {{% else %}} note {{% endif %}}")
    assert tree.effects().get("notes") == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "reason"),
    [
        (NOTES, "select note", "select {{ 'note' if env_var('STAGE', '') == '' else '1' }}", "STAGE"),
        (NOTES, "select note", "select {{ '1' if var('token', none) else 'note' }}", "token"),
        ("models/marts/queried.sql", "as n", "as m", "queries the warehouse"),
    ],
)
def test_what_cannot_be_rendered_does_not_pass(tree, path, old, new, reason):
    tree.edit(path, old, new)
    result = tree.check()
    assert result.exit_code != 0
    assert reason in result.output


@pytest.mark.parametrize(
    ("path", "old", "new", "broken", "words"),
    [
        (NOTES, "ref('listed')", "ref('lsited')", "notes", "lsited"),
        (NOTES, "}}", "}", "notes", "line 1"),
        (NOTES, "}}", "}} {% if execute %}, {{ ref('facts') }}{% endif %}", "notes", "depends_on"),
        (REVENUE, "cents(", "cnts(", "revenue", "cnts"),
        (MACROS, "{% macro cents(column) -%}", "{% macro pennies(column) -%}", "revenue", "cents"),
        (MACROS, "{%- endmacro %}", "", "revenue", "Jinja is broken"),
        (PROJECT, "floor: 0, ", "", "revenue", "floor"),
        ("models/marts/listed.sql", "from {{ ref('stg') }}", "from {{ ref('notes') }}", "listed", "itself"),
        ("tests/no_negative_revenue.sql", "cents <", "cnts <", "no_negative_revenue", "cnts"),
    ],
)
def test_what_dbt_would_refuse_breaks(tree, path, old, new, broken, words):
    tree.edit(path, old, new)
    report = tree.report()
    (node,) = [node for node in report["nodes"] if node["name"] == broken]
    assert (report["verdict"], node["effect"]) == ("block", BREAKS)
    assert words in node["cause"]["message"]


def test_a_deleted_model_breaks_its_readers(tree):
    (tree.folder / "models/marts/listed.sql").unlink()
    assert tree.effects()["notes"] == BREAKS


def test_a_new_model_takes_its_folders_config(tree):
    tree.write("models/marts/sizes.sql", "select amount from {{ ref('paid') }}")
    assert [(change["model"], change["kind"]) for change in tree.report()["changes"]] == [("sizes", "added")]
    tree.edit("models/marts/sizes.sql", "amount", "amuont")
    assert tree.effects() == {"sizes": BREAKS}


def test_windows_line_ends_are_no_edit(tree):
    for path in (STG, FACTS, MACROS, PROJECT, YAML, "seeds/rates.csv"):
        (tree.folder / path).write_bytes((tree.folder / path).read_bytes().replace(b"\n", b"\r\n"))
    assert tree.report()["changes"] == []
    (tree.folder / FACTS).write_bytes((tree.folder / FACTS).read_bytes() + b"\r\n-- A comment.\r\n")
    assert tree.effects() == {}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (YAML, "[unique]", "[unique, not_null]"),
        (YAML, "Orders as loaded.", "\"{{ doc('none') }}\""),
        (PROJECT, "+schema: marts", "+schema: other"),
        (FACTS, "unique_key='id'", "unique_key='id', alias='other'"),
        (FACTS, ", unique_key='id'", ""),
        ("models/paid.sql", "ephemeral", "table"),
        (MACROS, "{# ", "{% macro generate_alias_name(alias, node) %}x_{{ node.name }}{% endmacro %}{# "),
    ],
)
def test_an_edit_that_needs_dbt_is_never_answered_from_the_old_manifest(tree, path, old, new):
    tree.edit(path, old, new)
    result = tree.check()
    assert (result.exit_code, result.stdout) == (2, "")
    assert "needs `dbt parse`" in result.stderr


def test_the_project_and_the_base_branch_are_found(tree, monkeypatch):
    """Production has a var that this branch, which is behind, lacks."""
    tree.git("switch", "main")
    tree.edit(PROJECT, "floor: 0", "floor: 9")
    tree.git("add", "-A")
    tree.git("commit", "-m", "Earlier")
    tree.git("branch", "behind")
    tree.edit(PROJECT, "floor: 9", "floor: 0")
    tree.git("commit", "-am", "Production")
    tree.git("checkout", "behind")
    tree.edit(FACTS, "amount >= 0", "amount >= 9")
    for folder in (tree.folder / "models", tree.folder.parent):
        monkeypatch.chdir(folder)
        result = tree.run("check", "--base-snapshot", tree.snapshot, "--format", "selector")
        assert "facts" in result.stdout
        assert "revenue" not in result.stdout


def test_commits_on_the_base_branch_itself_count(tree):
    tree.git("switch", "main")
    tree.edit(STG, ", note", "")
    tree.git("add", "-A")
    tree.git("commit", "-m", "Drop a column")
    assert tree.report()["verdict"] == "block"


def test_no_project(tree):
    shutil.rmtree(tree.folder)
    result = tree.run("check", "--base-snapshot", tree.snapshot)
    assert result.exit_code == 2
    assert "--project-dir" in result.stderr


def test_an_edited_macro_lists_the_new_macros_that_it_calls(tree):
    """The rules for hooks follow these lists."""
    tree.edit("macros/by_name.sql", "}0{", "}{{ nought() }}{")
    tree.write("macros/nought.sql", "{% macro nought() %}0{% endmacro %}")
    head = api.Production.load(tree.snapshot).working_tree(tree.folder)
    assert head.manifest.macros["macro.shop.slack"].macros == ("macro.shop.nought",)


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (MACROS, "macro cents(", "macro pennies(", "calls the deleted macro `cents`"),
        (PROJECT, "floor: 0, ", "", "reads the deleted var floor"),
        (PROJECT, "floor: 0", "floor: '{{ nothing() }}'", "reads the edited var floor"),
    ],
)
def test_an_unedited_file_is_told_by_what_was_done(tree, path, old, new, expected):
    tree.edit(path, old, new)
    assert [(change["model"], change["detail"]) for change in tree.report()["changes"]] == [("revenue", expected)]


def test_a_new_test_is_told_as_added(tree):
    tree.write("tests/positive.sql", "select * from {{ ref('revenue') }} where cnts < 0")
    assert [(change["model"], change["detail"]) for change in tree.report()["changes"]] == [("positive", "was added")]
