"""What a report says: changes, causes, gaps and backfills."""

import pytest

from dbt_reach.core.errors import ReachError
from tests.impact.runs import ORDERS, assess, changes, effects
from tests.projects import catalog_entry

STG = "{{ ref('stg') }}"
BASE = {
    "stg": f"select id, amount, status from {ORDERS}",
    "all": f"select * from {STG}",
    "a": "select amount from {{ ref('all') }}",
}


def node(report, name):
    return next(node for node in report.nodes if node.name == name)


def test_a_rename_is_told_with_its_path_and_fix(tmp_path):
    report = assess(tmp_path, BASE, {"stg": f"select id, amount as total, status from {ORDERS}"})
    assert changes(report) == [
        ("stg", "amount", "removed"),
        ("stg", "total", "added"),
        ("all", "amount", "removed"),
        ("all", "total", "added"),
    ]
    assert [(change.follows, change.breaking) for change in report.changes] == [
        ([], True),
        ([], False),
        ([0], True),
        ([1], False),
    ]
    cause = node(report, "a").cause
    assert cause.message == "Reads all.amount, which was renamed to total."
    assert cause.path == ("stg.amount", "all.amount", "a")
    assert cause.fix.startswith("Use total")
    assert report.verdict == "block"


def test_a_filter_is_one_change_beside_a_new_column_and_an_edited_formula(tmp_path):
    base = {"t": f"select status, sum(amount) as s, count(*) as n from {ORDERS} group by 1"}
    edit = f"select status, sum(amount) * 2 as s, count(*) as n, min(id) as first from {ORDERS} where id > 0 group by 1"
    assert changes(assess(tmp_path, base, {"t": edit})) == [
        ("t", None, "logic_changed"),
        ("t", "s", "logic_changed"),
        ("t", "first", "added"),
    ]


def test_what_flows_through_an_edited_model_is_not_its_edit(tmp_path):
    edits = {"stg": f"select id, amount * 2 as amount, status from {ORDERS}", "all": f"select *, 1 as one from {STG}"}
    assert changes(assess(tmp_path, BASE, edits)) == [("stg", "amount", "logic_changed"), ("all", "one", "added")]


def test_an_ephemeral_edit_is_counted_once_and_fails_in_its_reader(tmp_path):
    def models(inner):
        pasted = inner.replace(ORDERS, '"warehouse"."raw"."orders"')
        sql = f"with __dbt__cte__e as ({pasted}) select id from __dbt__cte__e"
        return {
            "e": {"sql": inner, "config": {"materialized": "ephemeral"}},
            "a": {"sql": "select id from {{ ref('e') }}", "compiled_code": sql},
        }

    base = models(f"select id from {ORDERS}")
    assert changes(assess(tmp_path, base, models(f"select id + 1 as id from {ORDERS}"))) == [
        ("e", "id", "logic_changed")
    ]
    assert effects(assess(tmp_path, base, models(f"select id, typo from {ORDERS}"))) == {"e": "breaks", "a": "breaks"}


def test_only_the_compiled_sql_differing_is_uncertain(tmp_path):
    def model(limit):
        return {"a": {"sql": f"select id from {ORDERS} where id > {limit}", "raw_code": "... {{ var('limit') }}"}}

    assert [change.uncertain for change in assess(tmp_path, model(1), model(2)).changes] == [True]


def uncompile(manifest, *names):
    for name in names:
        del manifest["nodes"][f"model.shop.{name}"]["compiled_code"]


def test_an_unselected_model_of_the_head_takes_the_bases_sql(tmp_path):
    edits = {"stg": f"select id, status from {ORDERS}"}
    report = assess(tmp_path, BASE, edits, tweak=lambda base, _, head, __: uncompile(head, "all", "a"))
    assert (effects(report)["a"], report.gaps) == ("breaks", [])


def test_a_base_without_sql_is_a_gap_and_still_passes_changes_on(tmp_path):
    edits = {"stg": f"select id, status from {ORDERS}"}
    report = assess(tmp_path, BASE, edits, tweak=lambda base, *_: uncompile(base, "all", "a"))
    assert (effects(report)["a"], [(gap.kind, len(gap.subjects)) for gap in report.gaps]) == (
        "breaks",
        [("uncompared", 2)],
    )


def test_an_edit_that_is_not_compiled_is_never_safe(tmp_path):
    edits = {"stg": BASE["stg"] + " {{ run_query('select 1') }}"}
    report = assess(tmp_path, BASE, edits, tweak=lambda base, _, head, __: uncompile(head, "stg"))
    assert "`dbt compile -s stg`" in report.gaps[0].message
    assert (node(report, "a").precision, report.verdict, report.gaps[0].kind) == ("table", "block", "unanalysed")


def test_a_source_column_that_the_head_catalog_lacks_breaks(tmp_path):
    def drop(base, base_catalog, head, head_catalog):
        head_catalog["sources"]["source.shop.raw.orders"] = catalog_entry("id integer, status varchar")

    assert effects(assess(tmp_path, BASE, {}, tweak=drop))["stg"] == "breaks"


def test_a_head_catalog_older_than_productions_is_ignored(tmp_path):
    def age(base, base_catalog, head, head_catalog):
        head_catalog["sources"]["source.shop.raw.orders"] = catalog_entry("id integer, status varchar")
        head_catalog["metadata"]["generated_at"] = "2025-01-01T00:00:00Z"

    assert assess(tmp_path, BASE, {}, tweak=age).changes == []


def test_a_catalog_that_lags_a_model_breaks_nothing(tmp_path):
    def lag(base, base_catalog, *_):
        base_catalog["nodes"]["model.shop.stg"] = catalog_entry("id integer")

    base = {"stg": BASE["stg"], "a": f"select id from {STG}"}
    assert effects(assess(tmp_path, base, {"a": f"select id, amount from {STG}"}, tweak=lag)) == {}


def test_a_change_passes_through_a_column_that_the_catalog_lags(tmp_path):
    def lag(base, base_catalog, *_):
        base_catalog["nodes"]["model.shop.all"] = catalog_entry("id integer")

    base = BASE | {"a": "select * from {{ ref('all') }}"}
    edits = {"stg": f"select id, amount * 2 as amount, status from {ORDERS}"}
    for through_snapshot in (False, True):
        assert effects(assess(tmp_path, base, edits, tweak=lag, through_snapshot=through_snapshot))["a"] == "changes"


def test_a_source_pointed_elsewhere_changes_its_readers(tmp_path):
    def move(base, base_catalog, head, head_catalog):
        head["sources"]["source.shop.raw.orders"]["relation_name"] = '"warehouse"."archive"."orders"'
        stg = head["nodes"]["model.shop.stg"]
        stg["compiled_code"] = stg["compiled_code"].replace('"raw"', '"archive"')

    assert effects(assess(tmp_path, BASE, {}, tweak=move))["a"] == "changes"


def test_a_seed_reaches_the_readers_of_the_source_on_its_table(tmp_path):
    def seed(checksum):
        table = '"warehouse"."raw"."orders"'
        return {
            "data": {
                "resource_type": "seed",
                "relation_name": table,
                "checksum": {"name": "sha256", "checksum": checksum},
            }
        }

    assert effects(assess(tmp_path, BASE | seed("1"), seed("2")))["a"] == "changes"


def test_a_generic_test_without_sql_breaks_unless_it_is_disabled(tmp_path):
    def test(enabled):
        metadata = {"name": "not_null", "kwargs": {"column_name": "status"}}
        spec = {"sql": STG, "compiled_code": None, "resource_type": "test", "test_metadata": metadata}
        return {"not_null": spec | {"config": {"enabled": enabled}}}

    edit = {"stg": f"select id, amount from {ORDERS}"}
    assert effects(assess(tmp_path, BASE | test(True), edit))["not_null"] == "breaks"
    assert "not_null" not in effects(assess(tmp_path, BASE | test(True), edit | test(False)))


@pytest.mark.parametrize(
    ("columns", "on_schema_change", "fails", "words"),
    [
        ("id, amount * 2 as amount", "ignore", False, "old logic"),
        ("id", "ignore", True, "still has amount"),
        ("id, amount, status", "ignore", False, "will not gain status"),
        ("id, amount, status", "fail", True, "on_schema_change is fail"),
        ("id, amount, status", "append_new_columns", False, "status will be null"),
    ],
)
def test_backfills(tmp_path, columns, on_schema_change, fails, words):
    def model(columns):
        config = {"materialized": "incremental", "on_schema_change": on_schema_change}
        return {"inc": {"sql": f"select {columns} from {ORDERS}", "config": config}}

    (backfill,) = assess(tmp_path, model("id, amount"), model(columns)).backfills
    assert backfill.fails is fails
    assert words in backfill.reason


def test_two_projects_are_refused(tmp_path):
    with pytest.raises(ReachError, match=r"project 'shop' and .* 'other'"):
        assess(tmp_path, BASE, {}, tweak=lambda base, _, head, __: head["metadata"].update(project_name="other"))


@pytest.mark.parametrize(
    ("branch", "schema", "reached"),
    [
        ("{% if target.name == 'prod' %} where id > 50 {% endif %}", "pr_7", True),
        ("{{ 'where id > 50' if target.name == 'prod' }}", "pr_7", True),
        ("{% if target.name == 'ci' %} limit 5 {% endif %}", "analytics", True),
        ("{% if env_var('STAGE') == 'prod' %} limit 5 {% endif %}", "analytics", True),
        ("{% if target.type == 'bigquery' %} limit 5 {% endif %}", "pr_7", False),
        ("{% if is_incremental() %} where id > 50 {% endif %}", "analytics", True),
        ("{% if is_incremental() %} -- to come\n {% endif %}", "analytics", False),
    ],
)
def test_an_edit_in_a_branch_that_was_not_compiled(tmp_path, branch, schema, reached):
    model = {"sql": BASE["stg"], "config": {"materialized": "incremental"}}
    edits = {"stg": model | {"raw_code": BASE["stg"] + branch}}
    assert ("a" in effects(assess(tmp_path, BASE | {"stg": model}, edits, schema=schema))) is reached


@pytest.mark.parametrize("through_snapshot", [False, True])
@pytest.mark.parametrize(
    ("macro", "matters"), [("duckdb__create_view_as", 1), ("generate_schema_name", 1), ("unused", 0)]
)
def test_a_macro_that_dbt_itself_calls_reaches_every_table(tmp_path, macro, matters, through_snapshot):
    def edit(base, base_catalog, head, head_catalog):
        for manifest, text in ((base, "old"), (head, "new")):
            manifest["macros"] = {"macro.dbt.create_view_as": {}, f"macro.shop.{macro}": {"macro_sql": text}}
            manifest["exposures"] = {"exposure.shop.app": {"name": "app", "depends_on": {"nodes": ["model.shop.a"]}}}

    report = assess(tmp_path, BASE, {}, schema="pr_7", tweak=edit, through_snapshot=through_snapshot)
    assert [gap.kind for gap in report.gaps] == ["build_macro"] * matters
    assert [(exposure.name, exposure.precision) for exposure in report.exposures] == [("app", "table")] * matters
