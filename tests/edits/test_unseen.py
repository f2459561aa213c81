"""Edits that leave the compiled SQL as it was, or nearly, and still matter."""

import pytest

from tests.impact.runs import ORDERS, assess, effects

SQL = f"select id, amount, ordered_at from {ORDERS}"
COMPILED = 'select id, amount, ordered_at from "warehouse"."raw"."orders"'
READER = {"reader": "select sum(amount) as total from {{ ref('m') }}"}
TAXED = {"m": f"select analytics.tax(amount) as amount from {ORDERS}"} | READER


def since(days, literal):
    jinja = f"{{{{ run_started_at - modules.datetime.timedelta(days={days}) }}}}"
    return {"sql": f"{SQL} where ordered_at > '{jinja}'", "compiled_code": f"{COMPILED} where ordered_at > '{literal}'"}


def python(threshold):
    code = f"dbt.config.get('threshold')  # {ORDERS}"
    return {"sql": code, "language": "python", "config": {"threshold": threshold}}


def configured(**config):
    return {"sql": SQL, "config": config}


@pytest.mark.parametrize(
    ("before", "after", "matters"),
    [
        (since(7, "2025-12-25 00:00:00.123456+00:00"), since(90, "2025-10-03 00:00:00.654321+00:00"), True),
        (since(7, "2025-12-25 00:00:00.123456+00:00"), since(7, "2025-12-25 01:00:00.654321+00:00"), False),
        (python(1), python(500), True),
        (python(1), python(1), False),
        (configured(grants={"select": ["bi"]}), configured(grants={"select": ["bi", "ml"]}), False),
        (configured(), configured(require_partition_filter=True), True),
        (configured(), configured(post_hook="alter table {{ this }} add primary key (id)"), False),
        (configured(), configured(post_hook="alter table {{ this }} drop column amount"), True),
    ],
)
def test_a_models_own_edit(tmp_path, before, after, matters):
    assert ("reader" in effects(assess(tmp_path, {"m": before} | READER, {"m": after}))) is matters


def sections(before, after):
    def tweak(base, base_catalog, head, head_catalog):
        for manifest, additions in ((base, before), (head, after)):
            for key, entries in additions.items():
                manifest[key] = manifest.get(key, {}) | entries

    return tweak


def on_run_start(sql):
    id = "operation.shop.start"
    return {"nodes": {id: {"unique_id": id, "resource_type": "operation", "name": "start", "raw_code": sql}}}


def function(body):
    return {"functions": {"function.shop.tax": {"name": "tax", "raw_code": body}}}


@pytest.mark.parametrize("through_snapshot", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "matters"),
    [
        (function("x * 1.2"), function("x * 9"), True),
        (function("x * 1.2"), function("x  *  1.2"), False),
        (
            *(on_run_start(f"create or replace function {{{{ target.schema }}}}.tax(x) as x * {n}") for n in (1, 9)),
            True,
        ),
        (on_run_start("select 1"), on_run_start("drop table if exists analytics.m"), True),
        (on_run_start("select 1"), on_run_start("select 2"), False),
    ],
)
def test_an_edit_elsewhere(tmp_path, before, after, matters, through_snapshot):
    report = assess(tmp_path, TAXED, {}, tweak=sections(before, after), through_snapshot=through_snapshot)
    assert ("reader" in effects(report)) is matters


def test_a_helper_of_a_materialization_is_a_gap(tmp_path):
    def macros(helper):
        materialization = {"macro_sql": "{{ helper() }}", "depends_on": {"macros": ["macro.shop.helper"]}}
        return {
            "macros": {
                "macro.shop.materialization_x_default": materialization,
                "macro.shop.helper": {"macro_sql": helper},
            }
        }

    assert assess(tmp_path, TAXED, {}, tweak=sections(macros("a"), macros("b"))).gaps[0].subjects == [
        "macro.shop.helper"
    ]


def test_a_dropped_column_reaches_a_branch_that_neither_side_compiled(tmp_path):
    template = "select id from {{ ref('m') }} {% if is_incremental() %} where ordered_at > current_date {% endif %}"
    child = {"sql": "select id from {{ ref('m') }}", "raw_code": template, "config": {"materialized": "incremental"}}
    report = assess(tmp_path, {"m": SQL, "child": child}, {"m": f"select id, amount from {ORDERS}"})
    assert effects(report)["child"] == "changes"


def test_reading_a_column_that_an_incremental_table_will_not_gain_fails(tmp_path):
    def model(sql):
        return {"m": {"sql": sql, "config": {"materialized": "incremental"}}}

    edits = model(SQL.replace("id,", "id, status,")) | {
        "reader": "select sum(amount) as total, max(status) as s from {{ ref('m') }}"
    }
    report = assess(tmp_path, model(SQL) | READER, edits)
    assert (report.backfills[0].fails, report.verdict) == (True, "block")


def test_taking_a_deleted_model_off_an_exposure_does_not_hide_it(tmp_path):
    def exposure(*models):
        return {
            "exposures": {
                "exposure.shop.app": {"name": "app", "depends_on": {"nodes": [f"model.shop.{m}" for m in models]}}
            }
        }

    report = assess(tmp_path, {"m": SQL, "z": SQL}, {"m": None}, tweak=sections(exposure("m", "z"), exposure("z")))
    assert [(exposure.name, exposure.effect) for exposure in report.exposures] == [("app", "changes")]


def test_a_function_in_the_targets_schema_is_no_change_and_an_alias_like_it_stays(tmp_path):
    def model(schema, more=""):
        sql = f"select {schema}.tax(ci.amount) as amount{more} from {ORDERS} ci"
        return {"m": {"sql": sql, "raw_code": sql.replace(f"{schema}.tax", "{{ target.schema }}.tax")}}

    assert effects(assess(tmp_path, model("analytics") | READER, model("ci", ", ci.id"), schema="ci")) == {}


def test_a_wrong_qualifier_breaks(tmp_path):
    edits = {"reader": "select sum(x.amount) as total from {{ ref('m') }} o"}
    assert effects(assess(tmp_path, {"m": SQL} | READER, edits)) == {"reader": "breaks"}


@pytest.mark.parametrize(("type", "matters"), [("varchar", True), ("double", False)])
def test_an_unused_call_may_refuse_a_column_of_another_family(tmp_path, type, matters):
    reader = {"reader": "select id from (select id, cbrt(amount) as root from {{ ref('m') }})"}
    report = assess(tmp_path, {"m": SQL} | reader, {"m": SQL.replace("amount", f"amount::{type} as amount")})
    assert ("reader" in effects(report)) is matters
