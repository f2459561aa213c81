"""What dbt does around the SQL, on made-up artifacts. `test_deployments.py` has real dbt judge the same rules."""

import pytest

from dbt_reach import api
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.edits.finder import find_edits
from dbt_reach.edits.render import Pairs
from tests.impact.runs import ORDERS, assess, effects
from tests.projects import project

SQL = f"select id, amount, status, ordered_at from {ORDERS}"
READER = {"reader": "select sum(amount) as total from {{ ref('m') }}"}
INCREMENTAL = {"materialized": "incremental", "unique_key": "id"}


def model(sql=SQL, **config):
    return {"sql": sql, "config": config}


def edit(folder, before, after, adapter="postgres", **options):
    return assess(folder, {"m": before} | READER, {"m": after}, adapter=adapter, **options)


def told(report, name="m"):
    return next(node.cause.message for node in report.nodes if node.name == name)


def sections(before, after):
    def tweak(base, base_catalog, head, head_catalog):
        for manifest, additions in ((base, before), (head, after)):
            for key, entries in additions.items():
                manifest[key] = manifest.get(key, {}) | entries

    return tweak


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"tags": ["a"], "meta": {"owner": "x"}, "persist_docs": {"relation": True}, "query_tag": "q"}),
        ({}, {"materialized": "view"}),
        ({}, {"unique_key": "nothing", "on_schema_change": "fail", "event_time": "ordered_at"}),
        ({}, {"partition_by": "nothing"}),
        ({"file_format": "delta"}, {"file_format": "parquet", "tblproperties": {"a": "b"}}),
        ({"on_schema_change": None, "quoting": {}}, {"on_schema_change": "ignore", "custom": None}),
        (INCREMENTAL, INCREMENTAL | {"incremental_strategy": "delete+insert"}),
        (INCREMENTAL, INCREMENTAL | {"merge_update_columns": ["nothing"]}),
        (INCREMENTAL | {"full_refresh": True}, {}),
        ({}, {"indexes": [{"columns": ["id"]}], "post-hook": ["analyze {{ this }}"]}),
        ({"post-hook": "grant select on {{ this }} to bi"}, {"grants": {"select": ["bi"]}}),
        ({"post-hook": "insert into audit.runs values (1)"}, {}),
    ],
)
def test_harmless_config(tmp_path, before, after):
    report = edit(tmp_path, model(**before), model(**after))
    assert (report.nodes, report.gaps, report.verdict) == ([], [], "allow")


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({}, {"row_access_policy": "eu"}, "had its config `row_access_policy` edited"),
        ({}, INCREMENTAL, "became incremental"),
        (INCREMENTAL, {}, "became a table"),
        (INCREMENTAL, INCREMENTAL | {"unique_key": "status"}, "had its config `unique_key` edited"),
        (INCREMENTAL, INCREMENTAL | {"full_refresh": True}, "no longer keeps the rows of earlier runs"),
        ({}, {"post-hook": "call purge()"}, "gains the hook `call purge()`"),
        ({}, {"post-hook": "alter table {{ this }} drop column amount, add primary key (id)"}, "a hook that writes"),
        ({}, {"post-hook": "optimize table {{ this }} final"}, "gains the hook"),
        ({}, {"post-hook": "delete from {{ this }} where ctid > '(0,9)'"}, "a hook that writes"),
        ({"pre-hook": "set join_use_nulls = 1"}, {}, "loses the hook"),
    ],
)
def test_other_config_counts_and_says_what_was_done(tmp_path, before, after, words):
    report = edit(tmp_path, model(**before), model(**after))
    assert effects(report) == {"m": "changes", "reader": "changes"}
    assert words in told(report)


def test_a_key_with_no_rule_is_one_gap_for_all_its_models(tmp_path):
    report = assess(
        tmp_path, {"a": SQL, "b": SQL}, {"a": model(secure=True), "b": model(secure=True)}, adapter="snowflake"
    )
    assert [(gap.subjects, "`secure`" in gap.message) for gap in report.gaps] == [
        (["model.shop.a", "model.shop.b"], True)
    ]
    assert report.verdict == "warn"


@pytest.mark.parametrize(
    ("adapter", "config", "words"),
    [
        ("postgres", {"indexes": [{"columns": ["idd"]}]}, "indexes name column idd"),
        ("redshift", {"dist": "idd"}, "dist names column idd"),
        ("redshift", {"sort": ["id", "idd"]}, "sort names column idd"),
        ("bigquery", INCREMENTAL | {"incremental_strategy": "append"}, "no incremental strategy append"),
        ("postgres", {"alias": "m" * 64}, "longer than 63"),
        ("postgres", {"alias": "M"}, "differs only in case"),
        ("postgres", {"post-hook": "create index on {{ this }} (idd)"}, "names column idd"),
        ("postgres", {"post-hook": "update {{ this }} set amount = 0 where statuss = 'void'"}, "names column statuss"),
        ("postgres", {"post-hook": "vacuum {{ this }}"}, "transaction"),
        ("postgres", {"sql_header": "create temp table t as selct 1;"}, "a slip for select"),
        ("snowflake", {"sql_header": "set x = 1"}, "semicolon"),
    ],
)
def test_config_that_the_build_refuses(tmp_path, adapter, config, words):
    report = edit(tmp_path, model(), model(**config), adapter)
    assert effects(report)["m"] == "breaks"
    assert words in told(report)


def test_an_unedited_index_or_hook_breaks_when_its_column_goes(tmp_path):
    for index, config in enumerate(
        [{"indexes": [{"columns": ["status"]}]}, {"post-hook": "delete from {{ this }} where status = 'x'"}]
    ):
        models = {"m": SQL, "child": model("select * from {{ ref('m') }}", **config)}
        report = assess(tmp_path / str(index), models, {"m": SQL.replace("status, ", "")}, adapter="postgres")
        assert effects(report) == {"m": "changes", "child": "breaks"}


@pytest.mark.parametrize(
    ("adapter", "mode", "old", "new", "fails"),
    [
        ("postgres", "ignore", "amount", "cast(amount as text)", True),
        ("postgres", "ignore", "status", "length(status)", False),
        ("postgres", "sync_all_columns", "amount", "cast(amount as text)", False),
        ("postgres", "sync_all_columns", "status", "length(status)", True),
        ("postgres", "fail", "id", "id * 1.5", True),
        ("bigquery", "ignore", "status", "length(status)", True),
        ("snowflake", "ignore", "amount", "cast(amount as text)", False),
        ("snowflake", "ignore", "amount", "'none'", True),
    ],
)
def test_a_retype_under_an_incremental_model(tmp_path, adapter, mode, old, new, fails):
    def incremental(value, **more):
        return {
            "m": model(f"select {value} as v from {ORDERS}", materialized="incremental", on_schema_change=mode, **more)
        }

    report = assess(tmp_path, incremental(old), incremental(new), adapter=adapter)
    assert effects(report) == {"m": "breaks" if fails else "changes"}
    assert [backfill.fails for backfill in report.backfills] == [fails]
    refreshed = assess(tmp_path, incremental(old), incremental(new, full_refresh=True), adapter=adapter)
    assert effects(refreshed) == {"m": "changes"}


@pytest.mark.parametrize(("adapter", "swaps"), [("snowflake", True), ("bigquery", False)])
def test_swapped_columns_swap_their_data_when_inserted_by_position(tmp_path, adapter, swaps):
    config = {"materialized": "incremental", "incremental_strategy": "insert_overwrite"}
    report = edit(tmp_path, model(**config), model(SQL.replace("id, amount", "amount, id"), **config), adapter)
    assert ("reader" in effects(report)) is swaps


@pytest.mark.parametrize(
    ("config", "parent", "fails"),
    [
        ({"materialized": "incremental"}, ORDERS, True),
        ({"materialized": "incremental", "on_schema_change": "append_new_columns"}, ORDERS, False),
        ({"materialized": "materialized_view"}, ORDERS, True),
        ({"materialized": "materialized_view"}, "{{ ref('stg') }}", False),  # rebuilding stg drops the view
    ],
)
def test_a_new_column_of_a_kept_table_does_not_arrive_even_through_a_star(tmp_path, config, parent, fails):
    def models(columns):
        kept = model(f"select {columns} from {parent}", **config)
        return {
            "stg": SQL,
            "m": kept,
            "star": "select * from {{ ref('m') }}",
            "end": f"select {columns} from {{{{ ref('star') }}}}",
        }

    report = assess(tmp_path, models("id"), models("id, status"), adapter="postgres")
    assert effects(report) == ({"end": "breaks"} if fails else {})


def test_a_microbatch_model_reads_its_parents_by_their_event_time(tmp_path):
    batches = INCREMENTAL | {"incremental_strategy": "microbatch", "event_time": "id"}

    def run(before, after, ref="{{ ref('m') }}"):
        child = model("select id from {{ ref('m') }}", **batches) | {"raw_code": f"select id from {ref}"}
        return effects(assess(tmp_path, {"m": before, "child": child}, {"m": after}, adapter="postgres"))

    timed = model(event_time="ordered_at")
    assert run(model(), timed) == {"child": "changes"}
    assert run(model(), timed, "{{ ref('m').render() }}") == {}
    assert run(timed, model(event_time="orderd_at")) == {"child": "breaks"}
    assert run(timed, model(SQL.replace(", ordered_at", ""), event_time="ordered_at"))["child"] == "breaks"
    shifted = SQL.replace("ordered_at", "ordered_at + interval '1 day' as ordered_at")
    assert run(timed, model(shifted, event_time="ordered_at"))["child"] == "changes"


def test_a_view_on_the_clock_freezes_when_it_or_its_reader_becomes_a_table(tmp_path):
    models = {
        "due": model("select now() as at", materialized="view"),
        "m": model("select * from {{ ref('due') }}", materialized="view"),
    }
    assert effects(assess(tmp_path, models, {"m": model("select * from {{ ref('due') }}")})) == {"m": "changes"}


def unit_test(given, expect=({"total": 1},), **fixture):
    test = {"name": "adds_up", "expect": {"rows": list(expect)}, "depends_on": {"nodes": ["model.shop.reader"]}}
    return {
        "unit_tests": {
            "unit_test.shop.reader.adds_up": test | {"given": [{"input": "ref('m')", "rows": given} | fixture]}
        }
    }


@pytest.mark.parametrize("through_snapshot", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "edits", "words"),
    [
        (*[unit_test([{"amount": 1, "Status": "paid"}])] * 2, {"m": SQL.replace("status, ", "")}, "column status"),
        (*[unit_test("amount,status\n1,paid", format="csv")] * 2, {"m": SQL.replace("status, ", "")}, "column status"),
        (*[unit_test([])] * 2, {"reader": "select sum(amount) as sum from {{ ref('m') }}"}, "expects column total"),
        (
            *[unit_test([])] * 2,
            {"reader": f"{READER['reader']} where id in (select id from {ORDERS})"},
            "no rows for raw.orders",
        ),
        (
            *[unit_test("select 1 as amount", format="sql")] * 2,
            {"reader": f"{READER['reader']} where id > 0"},
            "no column id",
        ),
        (unit_test([]), unit_test([{"amont": 1}]), {}, "column amont"),
    ],
)
def test_a_unit_test_that_cannot_run_breaks_its_model(tmp_path, before, after, edits, words, through_snapshot):
    report = assess(
        tmp_path, {"m": SQL} | READER, edits, tweak=sections(before, after), through_snapshot=through_snapshot
    )
    assert effects(report)["reader"] == "breaks"
    assert "adds_up" in told(report, "reader")
    assert words in told(report, "reader")


def test_a_unit_test_that_is_edited_along_or_failed_before_breaks_nothing(tmp_path):
    edits = {"m": SQL.replace("status, ", "")}
    for before, after in [(unit_test([{"status": "a"}]), unit_test([{"amount": 1}])), [unit_test([{"gone": 1}])] * 2]:
        assert effects(assess(tmp_path, {"m": SQL} | READER, edits, tweak=sections(before, after))) == {"m": "changes"}


def test_new_logic_under_an_unedited_unit_test_warns(tmp_path):
    edits = {"reader": "select sum(amount * 2) as total from {{ ref('m') }}"}
    report = assess(tmp_path, {"m": SQL} | READER, edits, tweak=sections(*[unit_test([])] * 2))
    assert ["adds_up" in gap.message for gap in report.gaps] == [True]


def function(body="select max(amount) * x from {{ ref('m') }}", arguments=("x",), macro="1"):
    resource = {
        "name": "top",
        "raw_code": body,
        "arguments": [{"name": name, "data_type": "int"} for name in arguments],
    }
    resource["depends_on"] = {"nodes": ["model.shop.m"], "macros": ["macro.shop.rate"]}
    return {"functions": {"function.shop.top": resource}, "macros": {"macro.shop.rate": {"macro_sql": macro}}}


@pytest.mark.parametrize(
    ("after", "edits", "effect"),
    [
        (function(), {}, None),
        (function(macro="2"), {}, "changes"),
        (function(), {"m": f"{SQL} where id > 0"}, "changes"),
        (function(), {"m": SQL.replace("amount, ", "")}, "breaks"),
        (function(arguments=("x", "y")), {}, "breaks"),
    ],
)
def test_a_function_passes_on_its_macros_and_its_refs(tmp_path, after, edits, effect):
    caller = {"sql": "select analytics.top(coalesce(1, 2)) as v", "depends_on": {"nodes": ["function.shop.top"]}}
    report = assess(tmp_path, {"m": SQL, "caller": caller}, edits, tweak=sections(function(), after))
    assert effects(report).get("caller") == effect


@pytest.mark.parametrize("call", ["enabled=target.name != 'prod'", "alias='m' if target.name == 'ci' else 'n'"])
def test_new_config_that_asks_for_the_target_is_not_cleared(tmp_path, call):
    report = edit(tmp_path, model(), model() | {"raw_code": f"{{{{ config({call}) }}}} {SQL}"}, schema="pr_1")
    assert (effects(report), report.verdict) == ({"m": "changes", "reader": "changes"}, "warn")


def test_an_edit_to_a_model_that_only_production_enables_is_not_hidden(tmp_path):
    def disable(base, base_catalog, head, head_catalog):
        node = head["nodes"].pop("model.shop.m")
        head["disabled"] = {"model.shop.m": [node | {"compiled_code": None, "config": {"enabled": False}}]}

    def only_in_production(sql):
        return {"m": model(sql) | {"raw_code": f"{{{{ config(enabled=target.name == 'prod') }}}} {sql}"}}

    assert assess(tmp_path, only_in_production(SQL), {}, tweak=disable).verdict == "allow"
    report = assess(tmp_path, only_in_production(SQL), only_in_production(f"{SQL} limit 1"), tweak=disable)
    assert effects(report) == {"m": "changes"}


def test_a_var_in_the_naming_macro_may_be_what_moved_the_tables(tmp_path):
    def gaps(text, schema):
        macros = {"macro.shop.generate_schema_name": {"macro_sql": text}}
        return [gap.kind for gap in assess(tmp_path, {"m": SQL} | READER, {}, schema=schema, macros=macros).gaps]

    assert gaps("{{ var('prefix', '') }}{{ target.schema }}", "v2_analytics") == ["moved_tables"]
    assert gaps("{{ var('prefix', '') }}{{ target.schema }}", "analytics") == []
    assert gaps("{{ target.schema }}", "pr_1") == []


@pytest.mark.parametrize(("adapter", "effect"), [("duckdb", None), ("postgres", "breaks")])
def test_a_byte_order_mark(tmp_path, adapter, effect):
    assert effects(edit(tmp_path, SQL, f"\ufeff{SQL}", adapter)).get("m") == effect
    assert effects(edit(tmp_path, SQL, f"\ufeff{SQL.replace('amount, ', '')}", "duckdb"))["reader"] == "breaks"


def test_another_external_location(tmp_path):
    def located(base, base_catalog, head, head_catalog):
        for manifest, path in ((base, "'data/2024.csv'"), (head, "'data/2025.csv'")):
            manifest["sources"]["source.shop.raw.orders"]["relation_name"] = path
            manifest["nodes"]["model.shop.m"]["compiled_code"] = SQL.replace(ORDERS, path)

    assert effects(assess(tmp_path, {"m": SQL} | READER, {}, tweak=located))["reader"] == "changes"


def test_a_hook_that_holds_the_runs_id_and_an_override_of_persist_docs_are_no_change(tmp_path):
    def run(base, base_catalog, head, head_catalog):
        for manifest, digit in ((base, "1"), (head, "2")):
            id = manifest["metadata"]["invocation_id"] = "-".join(digit * width for width in (8, 4, 4, 4, 12))
            manifest["nodes"]["model.shop.m"]["config"]["post-hook"] = [
                {"sql": f"update {{{{ this }}}} set status = '{id}'"}
            ]
            manifest["macros"] = {f"macro.{package}.persist_docs": {"macro_sql": digit} for package in ("dbt", "shop")}

    report = assess(tmp_path, {"m": SQL} | READER, {}, tweak=run)
    assert (report.changes, report.gaps) == ([], [])


def test_an_edited_macro_is_named(tmp_path):
    def calling(factor):
        node = {"sql": f"select amount * {factor} as amount from {ORDERS}", "raw_code": "select {{ cents() }}"}
        return {"m": node | {"depends_on": {"nodes": ["source.shop.raw.orders"], "macros": ["macro.shop.cents"]}}}

    macros = [{"macros": {"macro.shop.cents": {"macro_sql": str(factor)}}} for factor in (1, 100)]
    (change,) = assess(tmp_path, calling(1), calling(100), tweak=sections(*macros)).changes
    assert "macro `cents`" in change.clause


@pytest.mark.parametrize(("config", "place"), [(["table"], "array"), ({"alias": ["a"]}, "$.alias")])
def test_a_wrongly_shaped_config_is_named(tmp_path, config, place):
    def damage(base, base_catalog, head, head_catalog):
        head["nodes"]["model.shop.m"]["config"] = config

    with pytest.raises(api.ReachError, match=r"the config of model\.shop\.m") as error:
        assess(tmp_path, {"m": SQL}, {}, tweak=damage)
    assert place in str(error.value)


def test_config_that_a_macro_works_out_from_the_target_is_no_edit(tmp_path):
    def expiring(hours):
        template = "{% set hours = none if target.name == 'prod' else 24 %}{{ config(hours_to_expiration=hours) }}"
        return model(hours_to_expiration=hours) | {"raw_code": template + SQL}

    report = edit(tmp_path, expiring(None), expiring(24), schema="pr_1")
    assert (report.changes, report.gaps) == ([], [])


@pytest.mark.parametrize(("inherited", "verdict"), [(True, "allow"), (False, "warn")])
def test_a_new_models_hook_is_not_checked_unless_production_runs_it(tmp_path, inherited, verdict):
    hooked = model(**{"post-hook": "call notify()"})
    assert assess(tmp_path, {"m": hooked if inherited else SQL}, {"new": hooked}).verdict == verdict


@pytest.mark.parametrize(
    ("grantees", "verdict"),
    [(["reporter", "analyst"], "allow"), (["reporter", "analysts"], "warn"), (["reporter", "anlayst"], "block")],
)
def test_a_new_grantee(tmp_path, grantees, verdict):
    models = {"m": model(grants={"select": ["reporter"]}), "other": model(grants={"select": ["analyst"]})}
    report = assess(tmp_path, models, {"m": model(grants={"select": grantees})}, adapter="postgres")
    assert report.verdict == verdict


@pytest.mark.parametrize(
    ("before", "after", "from_all"),
    [
        ({"grants": {"select": ["bi", "ml"]}}, {"grants": {"select": ["ml"]}}, False),
        ({"grants": {"select": ["bi"]}}, {}, True),
        ({"post-hook": "grant select on {{ this }} to bi"}, {}, True),
        ({}, {"post-hook": "revoke select on {{ this }} from bi"}, False),
    ],
)
def test_a_lost_grant_reaches_outside_readers_and_no_model(tmp_path, before, after, from_all):
    exposures = {"exposure.shop.app": {"name": "app", "depends_on": {"nodes": ["model.shop.m"]}}}
    report = edit(tmp_path, model(**before), model(**after), exposures=exposures)
    assert "reader" not in effects(report)
    assert [exposure.effect for exposure in report.exposures] == ["changes"]
    edits = find_edits(api.load_project(tmp_path / "base"), api.load_project(tmp_path / "head"))
    assert edits.by_id["model.shop.m"].revoked == ("is no longer granted to bi", from_all)


@pytest.mark.parametrize(("name", "moves"), [("warehouse.analytics.M", False), ('warehouse.analytics."m"', True)])
def test_quoting_a_name_on_snowflake_makes_another_table(tmp_path, name, moves):
    report = edit(tmp_path, model(), model() | {"relation_name": name, "alias": name.strip('"')[-1]}, "snowflake")
    assert (report.verdict == "warn") is moves


def test_harmless_config_of_a_python_model(tmp_path):
    def python(**config):
        return model(f"# {ORDERS}", **config) | {"language": "python"}

    report = edit(tmp_path, python(), python(on_schema_change="fail", cluster_by=["id"]), "snowflake")
    assert (report.nodes, report.gaps) == ([], [])


@pytest.mark.parametrize(("edited", "expected"), [("floor", {"m": "changes", "reader": "changes"}), ("other", {})])
def test_a_hook_that_reads_an_edited_var(tmp_path, monkeypatch, edited, expected):
    monkeypatch.setattr(Pairs, "edited_vars", frozenset([edited]))
    hooked = model(**{"post-hook": "delete from {{ this }} where amount < {{ var('floor') }}"})
    assert effects(edit(tmp_path, hooked, hooked)) == expected


def test_a_variable_of_the_header_is_no_missing_column(tmp_path):
    after = model(f"{SQL} where ordered_at > cutoff", sql_header="declare cutoff timestamp default '2020-01-01';")
    assert effects(edit(tmp_path, model(), after, "bigquery"))["m"] == "changes"


def test_a_bare_name_is_not_the_model_itself(tmp_path):
    reads = Schemas(project(tmp_path, {"patient": "select id from patient"})).reads("model.shop.patient")
    assert reads.values == {"id": {("patient", "id")}}


def test_manifests_of_two_adapters_are_refused(tmp_path):
    base, head = (project(tmp_path / name, {"m": SQL}, adapter=name) for name in ("bigquery", "postgres"))
    with pytest.raises(api.ReachError, match=r"made for bigquery and .* for postgres"):
        api.impact(base, head)


@pytest.mark.parametrize(("config", "loses_history"), [({}, False), (INCREMENTAL, True)])
def test_a_table_that_moves_leaves_its_history_behind(tmp_path, config, loses_history):
    report = edit(tmp_path, model(**config), model(**config, schema="marts"))
    assert ("reader" in effects(report)) is loses_history


@pytest.mark.parametrize(("condition", "breaks"), [("", True), ("{% if execute %}", False)])
def test_a_hook_in_a_plain_macro_is_checked_too(tmp_path, condition, breaks):
    text = "{% macro index() %}" + condition + "create index on {{this}} (idd){% endmacro %}"
    hooked = model(**{"post-hook": "{{ index() }}"})
    hooked["depends_on"] = {"nodes": ["source.shop.raw.orders"], "macros": ["macro.shop.index"]}
    report = edit(tmp_path, model(), hooked, macros={"macro.shop.index": {"macro_sql": text}})
    assert (effects(report).get("m") == "breaks") is breaks


@pytest.mark.parametrize(("value", "effect"), [("ordered_at", "breaks"), ("cast(ordered_at as date) + 1", "changes")])
def test_a_contract_tells_a_date_from_a_timestamp(tmp_path, value, effect):
    def promising_a_date(value):
        contracted = model(f"select {value} as day from {ORDERS}", contract={"enforced": True})
        return {"m": contracted | {"columns": {"day": {"data_type": "date"}}}}

    before, after = promising_a_date("cast(ordered_at as date)"), promising_a_date(value)
    assert effects(assess(tmp_path, before, after, adapter="postgres")) == {"m": effect}
