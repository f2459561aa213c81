import pytest
from msgspec.structs import replace

from dbt_reach.ci import workflow
from tests.report.reports import CHANGES, TROUBLESOME_NAMES, blocked, card, change, node, wide


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    (tmp_path / "dbt/models").mkdir(parents=True)
    return tmp_path / "dbt"


def test_an_annotation_is_on_the_edited_line_of_a_project_in_a_subfolder(folder):
    (folder / "models/orders.sql").write_text("\nselect\n  amount as paid,\n  unpaid\nfrom x")
    report = blocked(changes=[change(detail="was renamed to paid", renamed_to="paid")])
    assert list(workflow.annotations(report, folder)) == [
        "::error file=dbt/models/orders.sql,line=3,"
        "title=dbt-reach%3A 1 dashboard%2C 1 card and 1 model break; 1 card changes"
        "::orders.amount was renamed to paid."
        "%0AIt breaks dashboard Board pack, card Revenue by day and model revenue."
        "%0AIt changes card All orders."
    ]


def test_harm_is_put_on_the_file_whose_edit_it_follows(folder):
    changes = [change("stg"), change("orders", follows=[0]), change("harmless"), change("visits")]
    report = blocked(
        changes=changes,
        nodes=[node("harmless", CHANGES, by=2)],
        cards=[card(1, "A", by=1), card(2, "B", CHANGES, by=3)],
        exposures=[],
    )
    assert [line.partition(",")[0] for line in workflow.annotations(report, folder)] == [
        "::error file=dbt/models/stg.sql",
        "::warning file=dbt/models/visits.sql",
    ]


@pytest.mark.parametrize("name", TROUBLESOME_NAMES)
def test_names_cannot_add_a_command_or_a_property(folder, name):
    (annotation,) = workflow.annotations(wide(1, name), folder)
    properties = annotation.removeprefix("::error ").partition("::")[0].split(",")
    assert [entry.partition("=")[0] for entry in properties] == ["file", "line", "title"]
    assert annotation.isprintable()
    assert "##[" not in annotation


def test_an_annotation_is_on_the_line_of_the_edit_that_does_the_harm(folder):
    harmless = change(column="note", detail="was added", line=2)
    filtered = change(column=None, detail="selects other rows", clause="gains the filter `total > 0`", line=9)
    report = blocked(changes=[harmless, filtered], nodes=[], cards=[card(1, "A", CHANGES, by=1)], exposures=[])
    (annotation,) = workflow.annotations(report, folder)
    assert ",line=9," in annotation
    assert "::orders gains the filter `total > 0`." in annotation


def test_a_model_that_fails_is_annotated_at_its_fault(folder):
    failing = node("orders", file="models/orders.sql")
    failing.cause = replace(failing.cause, line=4)
    report = blocked(changes=[change(line=2)], nodes=[failing], cards=[], exposures=[])
    assert ",line=4," in next(workflow.annotations(report, folder))
