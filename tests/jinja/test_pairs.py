"""What `impact` makes of Jinja when it has only the two manifests."""

import pytest

from tests.impact.runs import ORDERS, assess, effects
from tests.jinja.rendering import macros

TABLE = '"warehouse"."raw"."orders"'
SELECT, COMPILED = f"select id, amount from {ORDERS}", f"select id, amount from {TABLE}"
TRIM = macros(trim="{% macro trim() %}{% if target.name != 'prod' %} where id > 5 {% endif %}{% endmacro %}")
QUERY = "{{ run_query('select 1').rows[0][0] }}"
INCREMENTAL = {"materialized": "incremental"}


def model(template, compiled, **config):
    return {"m": {"sql": template, "compiled_code": compiled, "config": config}}


def verdict(folder, base, head, **options):
    report = assess(folder, base, head, schema="pr_1", **options)
    return effects(report).get("m") or ("not checked" if report.gaps else "same")


@pytest.mark.parametrize(
    ("columns", "expected"), [("id, amount", "same"), ("id, amount, status", "same"), ("id", "changes")]
)
@pytest.mark.parametrize("is_compiled", [True, False])
def test_a_macro_that_trims_data_outside_production(tmp_path, columns, expected, is_compiled):
    base = model(SELECT + "{{ trim() }}", COMPILED)
    compiled = f"select {columns} from {TABLE} where id > 5 " if is_compiled else None
    head = model(f"select {columns} from {ORDERS}{{{{ trim() }}}}", compiled)
    assert verdict(tmp_path, base, head, macros=TRIM) == expected


def test_a_new_test_of_the_target_is_never_guessed(tmp_path):
    template = SELECT + "{% if target.name == 'prod' %} where id > 5 {% endif %}"
    assert verdict(tmp_path, model(SELECT, COMPILED), model(template, COMPILED)) == "changes"
    report = assess(tmp_path, model(SELECT, COMPILED), model(template, None))
    assert report.verdict == "block"
    assert "--target-name" in report.gaps[0].message


@pytest.mark.parametrize(
    "addition",
    [
        "{% if var('is_prod', false) %} where id > 5 {% endif %}",
        "{% set strict = var('is_prod', false) %}{% if strict %} where id > 5 {% endif %}",
        "{{ 'where id > 5' if var('is_prod', false) }}",
        "{% if flags.WHICH in ('run', 'build') %} where id > 5 {% endif %}",
        "{% if flags.WHICH == 'build' %} where id > 5 {% endif %}",
        "{% if flags.FULL_REFRESH %} where id > 5 {% endif %}",
        "{% if env_var('STAGE', '') == 'live' %} where id > 5 {% endif %}",
    ],
)
@pytest.mark.parametrize(("value", "compiled"), [("1", "1"), (QUERY, "1")], ids=["rendered", "compiled"])
def test_an_edit_in_a_branch_that_the_compile_did_not_take(tmp_path, addition, value, compiled):
    template, sql = f"select id, {value} as n from {ORDERS}", f"select id, {compiled} as n from {TABLE}"
    assert verdict(tmp_path, model(template, sql), model(template + addition, sql)) == "changes"


def test_an_edit_to_a_macro_that_is_passed_by_name(tmp_path):
    def edit(base, _, head, __):
        head["macros"] = head["macros"] | macros(days="{% macro days() %}0{% endmacro %}")

    defined = macros(days="{% macro days() %}9{% endmacro %}", call="{% macro call(f) %}{{ f() }}{% endmacro %}")
    template = SELECT + "{% if is_incremental() %} where id > {{ call(days) }}{% endif %}"
    base, head = (model(template, sql, materialized="incremental") for sql in (COMPILED + " where id > 9", COMPILED))
    assert verdict(tmp_path, base, head, macros=defined) == "same"
    assert verdict(tmp_path, base, head, macros=defined, tweak=edit) == "changes"


def test_a_var_in_a_branch_that_only_production_compiled_counts(tmp_path):
    template = SELECT + "{% if is_incremental() %} where id > {{ var('floor') }}{% endif %}"
    base, head = (model(template, sql, materialized="incremental") for sql in (COMPILED + " where id > 9", COMPILED))
    assert verdict(tmp_path, base, head) == "changes"


@pytest.mark.parametrize(("queried", "floor", "expected"), [(8, 3, "same"), (7, 4, "changes"), (8, 4, "changes")])
def test_a_queried_value_raises_no_alarm_but_a_var_does(tmp_path, queried, floor, expected):
    template = f"select id, {QUERY} as n from {ORDERS} where amount > {{{{ var('floor') }}}}"
    sql = "select id, {} as n from " + TABLE + " where amount > {}"
    assert verdict(tmp_path, model(template, sql.format(7, 3)), model(template, sql.format(queried, floor))) == expected


def test_a_difference_that_nothing_explains_counts(tmp_path):
    assert verdict(tmp_path, model(SELECT, COMPILED), model(SELECT, COMPILED + " where id > 5")) == "changes"


def test_a_var_with_the_targets_schema_as_its_default_is_no_branch(tmp_path):
    head = model("{% set s = var('s') if var('s', none) else target.schema %}" + SELECT, COMPILED)
    assert assess(tmp_path, model(SELECT, COMPILED), head).verdict == "allow"


def test_a_model_with_vars_that_the_head_did_not_compile_is_not_cleared(tmp_path):
    template = SELECT + " where id > {{ var('floor') }}"
    assert verdict(tmp_path, model(template, COMPILED + " where id > 1"), model(template, None)) == "not checked"


def test_a_model_that_is_not_reproduced_is_not_rendered(tmp_path):
    report = assess(tmp_path, model(SELECT, COMPILED + " where id > 5"), model(SELECT + " -- edited", None))
    assert report.verdict == "block"
    assert "not what its template gives" in report.gaps[0].message


def test_a_guess_needs_production_to_have_made_it_too(tmp_path):
    asks = "{% if adapter.get_relation('warehouse', 'raw', 'refunds') %} where id > 5 {% endif %}"
    assert verdict(tmp_path, model(SELECT + asks, COMPILED), model(f"{SELECT}{asks} -- edited", None)) == "same"
    assert assess(tmp_path, model(SELECT, COMPILED), model(SELECT + asks, None)).gaps[0].blocks


def test_a_cycle_breaks(tmp_path):
    base = {"m": SELECT, "child": "select * from {{ ref('m') }}"}
    assert verdict(tmp_path, base, model("select * from {{ ref('child') }}", None)) == "breaks"


def test_an_error_for_a_target_that_production_may_not_be_is_no_break(tmp_path):
    guard = "{% if target.name == 'ci' %}{{ exceptions.raise_compiler_error('No.') }}{% endif %}"
    report = assess(tmp_path, model(SELECT, COMPILED), model(SELECT + guard, None))
    assert effects(report)["m"] != "breaks"
    assert report.gaps[0].blocks


def test_a_manifest_that_merely_lies_in_a_project_does_not_take_its_vars(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: shop\nvars: {floor: 1}")
    template = SELECT + " where id > {{ var('floor') }}{{ trim() }}"
    base, head = (model(template, f"{COMPILED} where id > {floor}") for floor in (1, 2))
    assert verdict(tmp_path, base, head, macros=TRIM) == "changes"


@pytest.mark.parametrize(("spine_edit", "expected"), [("", "changes"), (" -- edited", "not rendered")])
def test_an_ephemeral_model_that_queries_is_pasted_as_production_compiled_it(tmp_path, spine_edit, expected):
    ephemeral = {"materialized": "ephemeral"}
    one = " __dbt__cte__one as (\nselect 1 as n\n)"
    spine, spine_sql = (
        f"select n, {QUERY} as days from {{{{ ref('one') }}}}",
        "select n, 7 as days from __dbt__cte__one",
    )
    compiled = f"with{one},  __dbt__cte__spine as (\n{spine_sql}\n) select n, days from __dbt__cte__spine"
    base = {
        "one": {"sql": "select 1 as n", "config": ephemeral},
        "spine": {"sql": spine, "compiled_code": f"with{one} {spine_sql}", "config": ephemeral},
        **model("select n, days from {{ ref('spine') }}", compiled),
    }
    head = {"spine": base["spine"] | {"sql": spine + spine_edit, "compiled_code": None}}
    report = assess(tmp_path, base, head | model("select n from {{ ref('spine') }}", None))
    is_refused = any("model.shop.m" in gap.subjects for gap in report.gaps)
    assert ("not rendered" if is_refused else effects(report)["m"]) == expected


def test_removing_a_var_branch_that_production_does_not_take_is_harmless(tmp_path):
    base = model(SELECT + "{% if var('strict', false) %} where id > 5 {% endif %}", COMPILED)
    assert verdict(tmp_path, base, model(SELECT, COMPILED)) == "same"


def test_a_pivot_over_an_edited_seed_is_compared_as_compiled(tmp_path):
    def project(checksum, columns):
        seed = {"resource_type": "seed", "compiled_code": None, "checksum": {"name": "sha256", "checksum": checksum}}
        pivot = model(
            f"select {QUERY} from {{{{ ref('kinds') }}}}", f'select {columns} from "warehouse"."analytics"."kinds"'
        )
        return {"kinds": seed, **pivot, "reader": "select cash from {{ ref('m') }}"}

    report = assess(tmp_path, project("a", "1 as card, 2 as cash"), project("b", "1 as card"))
    assert effects(report)["reader"] == "breaks"


def test_an_unedited_python_model_needs_no_compile(tmp_path):
    python = {"sql": "def model(dbt, session): ...", "language": "python"}
    report = assess(tmp_path, {"m": SELECT, "py": python}, {"py": python | {"compiled_code": None}})
    assert (report.verdict, report.gaps) == ("allow", [])


def test_a_macro_that_only_a_newer_dbt_has(tmp_path):
    def upgrade(base, _, head, __):
        head["macros"] = head["macros"] | macros(dbt__new="{% macro new() %}amount{% endmacro %}")

    old = macros(dbt__old="{% macro old() %}{% endmacro %}")
    head = model(SELECT.replace("amount", "{{ dbt.new() }}"), None)
    assert verdict(tmp_path, model(SELECT, COMPILED), head, macros=old, tweak=upgrade) == "same"


def test_a_reader_may_start_to_read_a_column_that_a_pivot_gained(tmp_path):
    template = f"select {QUERY} from {ORDERS}"
    base = model(template, f"select 1 as red from {TABLE}") | {"reader": "select red from {{ ref('m') }}"}
    head = model(template, f"select 1 as red, 2 as blue from {TABLE}") | {
        "reader": "select red, blue from {{ ref('m') }}"
    }
    assert effects(assess(tmp_path, base, head)) == {}


def test_a_block_that_an_edited_block_needs_is_not_cut(tmp_path):
    def project(column, is_incremental):
        parts = f", old.{column} as was", " left join {{ this }} as old on old.id = o.id"
        wrapped = [f"{{% if is_incremental() %}}{part}{{% endif %}}" for part in parts]
        template = f"select o.id, {QUERY} as n{wrapped[0]} from {ORDERS} as o{wrapped[1]} where o.id > 0"
        was, join = parts if is_incremental else ("", "")
        sql = f"select o.id, 1 as n{was} from {TABLE} as o{join} where o.id > 0"
        return model(template, sql.replace("{{ this }}", '"warehouse"."analytics"."m"'), materialized="incremental")

    assert effects(assess(tmp_path, project("id", False), project("n", True)))["m"] == "changes"


def test_an_emptied_file_breaks(tmp_path):
    assert verdict(tmp_path, model(SELECT, COMPILED), model("", None)) == "breaks"


@pytest.mark.parametrize("between", ["", "{{ '' }}"], ids=["located", "beside other Jinja"])
def test_a_join_is_kept_for_a_branch_that_is_only_a_loop(tmp_path, between):
    """Production compiled it in full, and the head for an incremental run."""
    loop = "{% for c in run_query('select 1').columns[0] %}, TEXT{% endfor %}"
    columns = loop.replace("TEXT", "was.{{ c }}") + "{% else %}" + loop.replace("TEXT", "o.{{ c }}")
    template = f"select o.id {between}{{% if is_incremental() %}}{columns}{{% endif %}} from {ORDERS} as o"
    template += "{% if is_incremental() %} left join {{ this }} as was on was.id = o.id {% endif %}"
    joined = f'select o.id , was.amount from {TABLE} as o left join "warehouse"."pr_1"."m" as was on was.id = o.id '
    base = model(template + " where true", f"select o.id , o.amount from {TABLE} as o where true", **INCREMENTAL)
    head = model(template + " where true and o.id > 0", joined + " where true and o.id > 0", **INCREMENTAL)
    assert verdict(tmp_path, base, head) == "changes"
