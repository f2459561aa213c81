"""A pivot over queried values, in a head that was only parsed."""

import pytest

from tests.impact.pull_request import card_effects, review
from tests.impact.runs import ORDERS, effects
from tests.lineage.shop import metric

STG = f"select id, amount, status from {ORDERS}"
FILTERED = {"stg": STG + " where status <> 'open'"}
TABLE = '"warehouse"."analytics"."stg"'
PIVOT = {
    "sql": "select id {% for s in run_query('select distinct status from ' ~ ref('stg')).columns[0] %}"
    ", sum(case when status = '{{ s }}' then amount end) as {{ s }}_total {% endfor %}"
    " from {{ ref('stg') }} group by 1",
    "compiled_code": "select id , sum(case when status = 'paid' then amount end) as paid_total"
    f" from {TABLE} group by 1",
}
DATED = {
    "sql": "select id from {{ ref('stg') }} where id > {{ run_query('select 1').rows[0][0] }}",
    "compiled_code": f"select id from {TABLE} where id > 1",
}


def parsed(base, catalog, head):
    for node in head["nodes"].values():
        node["compiled_code"] = None


def run(folder, edits, model=PIVOT, tweak=parsed, **options):
    base = {"stg": STG, "pivot": model, "wide": "select * from {{ ref('pivot') }}"}
    return review(folder, base, edits, tweak=tweak, **options)


def doubted(report):
    assert all(gap.kind == "queried_columns" and "dbt compile" in gap.message for gap in report.gaps)
    return [id.rpartition(".")[2] for gap in report.gaps for id in gap.subjects]


@pytest.mark.parametrize("from_snapshot", [False, True])
def test_its_columns_may_differ_once_its_input_does(tmp_path, from_snapshot):
    cards = {"Paid": "select paid_total from analytics.wide"}
    report = run(tmp_path, FILTERED, cards=cards, from_snapshot=from_snapshot)
    assert (report.verdict, doubted(report), card_effects(report)) == ("warn", ["pivot"], {"Paid": "changes"})
    assert [change.model for change in report.changes] == ["stg"]


@pytest.mark.parametrize("parent", ["pivot", "wide"])
@pytest.mark.parametrize(
    "sql", ["select new_total from {}", "with p as (select * from {}) select p.new_total as n from p"]
)
@pytest.mark.parametrize(("model", "others"), [(PIVOT, ["pivot"]), (DATED, [])])
def test_a_reader_of_a_column_that_it_lacks_is_not_checked(tmp_path, parent, sql, model, others):
    report = run(tmp_path, FILTERED | {"reader": sql.format(f"{{{{ ref('{parent}') }}}}")}, model)
    assert (report.verdict, doubted(report)) == ("warn", [*others, "reader"])
    assert "breaks" not in effects(report).values()


def test_so_is_a_test_of_one(tmp_path):
    test = {"resource_type": "test", "sql": "select 1 from {{ ref('pivot') }} where new_total < 0"}
    report = run(tmp_path, FILTERED | {"positive": test})
    assert (report.verdict, doubted(report)) == ("warn", ["pivot", "positive"])


def test_a_slip_breaks_when_its_input_is_not_reached(tmp_path):
    edits = {"stg": STG.replace("status", "status, ordered_at"), "reader": "select new_total from {{ ref('pivot') }}"}
    report = run(tmp_path, edits)
    assert (effects(report)["reader"], report.gaps) == ("breaks", [])


def test_a_slip_breaks_past_a_model_that_lists_its_columns(tmp_path):
    edits = {"narrow": "select id from {{ ref('pivot') }}", "reader": "select new_total from {{ ref('narrow') }}"}
    assert effects(run(tmp_path, FILTERED | edits))["reader"] == "breaks"


def test_a_compiled_head_tells_its_columns(tmp_path):
    report = run(tmp_path, FILTERED | {"reader": "select new_total from {{ ref('pivot') }}"}, tweak=None)
    assert (effects(report)["reader"], report.gaps) == ("breaks", [])


def test_a_model_that_names_no_column_after_its_rows_has_only_a_note(tmp_path):
    report = run(tmp_path, FILTERED | {"reader": "select id from {{ ref('pivot') }}"}, DATED)
    assert report.gaps == []
    assert any("columns of pivot may differ" in note for note in report.notes)


def test_what_another_table_lost_is_not_found_in_it(tmp_path):
    sql = "select name from {{ ref('pivot') }} join {{ ref('people') }} using (id)"
    people = "select id, name from {{ source('raw', 'customers') }}"
    base = {"stg": STG, "pivot": PIVOT, "people": people, "kept": sql, "edited": sql}
    edits = FILTERED | {"people": people.replace(", name", ""), "edited": sql + " where id > 0"}
    cards = {"Names": "select name from analytics.pivot join analytics.people using (id)"}
    report = review(tmp_path, base, edits, cards, tweak=parsed)
    assert [effects(report)["kept"], effects(report)["edited"], card_effects(report)["Names"]] == ["breaks"] * 3


def test_its_contract_may_promise_a_new_column(tmp_path):
    def promising(*names):
        columns = {name: {"name": name, "data_type": "integer" if name == "id" else "decimal"} for name in names}
        return PIVOT | {"config": {"contract": {"enforced": True}}, "columns": columns}

    edits = {"pivot": promising("id", "paid_total", "new_total")}
    assert effects(run(tmp_path, edits, promising("id", "paid_total")))["pivot"] == "breaks"
    report = run(tmp_path, FILTERED | edits, promising("id", "paid_total"))
    assert (report.verdict, effects(report)["pivot"]) == ("warn", "changes")


def test_a_metric_on_a_column_that_it_lacks_is_not_checked(tmp_path):
    def tweak(base, catalog, head):
        parsed(base, catalog, head)
        measures = {"name": "sales", "depends_on": {"nodes": ["model.shop.pivot"]}, "measures": []}
        head["semantic_models"] = {"semantic_model.shop.sales": measures}
        summed = {"expr": "new_total", "metric_aggregation_params": {"semantic_model": "sales", "agg": "sum"}}
        head["metrics"] = metric("total", summed)

    assert doubted(run(tmp_path / "reached", FILTERED, tweak=tweak)) == ["pivot", "total"]
    assert effects(run(tmp_path / "not reached", {}, tweak=tweak)) == {"total": "breaks"}
