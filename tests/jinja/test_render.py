import pytest

from dbt_reach.dbt.inputs import Inputs
from dbt_reach.jinja.outcomes import Broken, Declined
from dbt_reach.jinja.render import reproduce
from dbt_reach.jinja.render_job import Mode
from tests.jinja.rendering import declaring, macros, rendered, side_of

DBT = macros(dbt__type_string="{% macro type_string() %}text{% endmacro %}")


@pytest.mark.parametrize(
    ("template", "sql"),
    [
        ("{{ ref('orders') }}", '"warehouse"."analytics"."orders"'),
        ("{{ ref('shop', 'orders').include(database=false) }}", '"analytics"."orders"'),
        ("{{ source('raw', 'orders').schema }}.{{ this.name }}", "raw.m"),
        ("{{ ref('orders') is mapping }} {{ ref('orders').get('metadata').type }}", "True Relation"),
        ("{{ api.Relation.create(schema='a', identifier='b') }}", '"a"."b"'),
        (
            "{{ adapter.get_columns_in_relation(source('raw', 'customers')) | map(attribute='name') | join(',') }}",
            "id,name,email,country",
        ),
        ("{{ adapter.get_relation('warehouse', 'raw', 'orders') }}", '"warehouse"."raw"."orders"'),
        ("{{ config(materialized='view') }}{{ config.get('materialized') }}", "table"),
        ("{{ model.name }} {{ target.type }} {{ flags.WHICH }} {{ execute }}", "m duckdb run True"),
        ("{{ run_started_at.year }} {{ modules.datetime.date.today() }}", "2026 2026-01-01"),
        ("{{ modules.re.sub('a+', 'b', 'caat') }} {{ tojson({'a': 1}) }}", 'cbt {"a": 1}'),
        ("{% for i in range(9) %}{% if i == 2 %}{% break %}{% endif %}{{ i }}{% endfor %}", "01"),
        ("{% set a = [] %}{% do a.append(1) %}{{ a }}{{ {'x': 1}.y }}", "[1]"),
        ("{% if false %}{{ run_query('x') }}{{ thread_id }}{% endif %}ok", "ok"),
        ("{{ graph.sources.values() | map(attribute='name') | join(' ') }}", "orders customers"),
        ("\ufeffselect 1", "select 1"),
        ("a -- kept\nb {# dropped #}", "a -- kept\nb "),
    ],
)
def test_what_a_template_can_use(tmp_path, template, sql):
    assert rendered(tmp_path, template) == sql


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("{{ run_query('select 1') }}", "queries the warehouse"),
        ("{{ adapter.execute('select 1') }}", "queries the warehouse"),
        ("{{ target.name }}", "target.name"),
        ("{{ target.user }}", "target.user"),
        ("{{ target['role'] }}", "target.role"),
        ("{{ env_var('HOME', '') }}", "HOME"),
        ("{{ var('a', 1) }}", "dbt_project.yml"),
        ("{{ this.no_such_thing }}", "Relation.no_such_thing"),
        ("{% if adapter.check_schema_exists is defined %}{% endif %}", "adapter.check_schema_exists"),
        ("{% if 'x' in selected_resources %}{% endif %}", "selected_resources"),
        ("{{ model.description }}", "description"),
        ("{{ adapter.get_columns_in_relation(ref('orders')) }}", "catalog lacks"),
        ("{{ 1 / 0 }}", "ZeroDivisionError"),
    ],
)
def test_what_is_not_known_declines(tmp_path, template, reason):
    with pytest.raises(Declined, match=reason):
        rendered(tmp_path, template)


@pytest.mark.parametrize(
    ("template", "reason"),
    [
        ("select 1\n{% if x %}", "broken at line 2"),
        ("{{ ref('oders') }}", "refs oders, which does not exist"),
        ("{{ ref(orders) }}", "in quotes"),
        ("{{ source('raw', 'nothing') }}", "raw.nothing"),
        ("{{ no_such_macro() }}", "no_such_macro, which does not exist"),
        ("{{ dbt.type_strung() }}", "dbt.type_strung, which does not exist"),
        ("{{ 'a' | no_such_filter }}", "no_such_filter"),
        ("{{ var('a') }}", "var a, which is not set"),
        ("{{ exceptions.raise_compiler_error('Set a key.') }}", "Set a key"),
    ],
)
def test_what_dbt_would_refuse_is_broken(tmp_path, template, reason):
    with pytest.raises(Broken, match=reason):
        rendered(tmp_path, template, declaring(passed={}), macros=DBT)


def test_vars(tmp_path):
    declared = {"a": 1, "b": 2, "shop": {"b": 3}, "c": 4, "table": "{{ ref('orders').name }}", "list": [1]}
    template = (
        "{{ var('a') }} {{ var('b') }} {{ var('c') }} {{ var('d', 6) }} {{ var('table') }}"
        "{% do var('list').append(2) %} {{ var('list') }}"
    )
    assert rendered(tmp_path, template, declaring(declared, passed={"c": 5})) == "1 3 5 6 orders [1]"


def test_a_var_whose_value_is_withheld_declines_despite_its_declaration(tmp_path):
    with pytest.raises(Declined, match="--vars"):
        rendered(tmp_path, "{{ var('a', 2) }}", declaring({"a": 1}, passed={}, withheld=["a"]))


def test_only_recorded_environment_variables_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("B", "from this machine")
    inputs = Inputs(env={"A": "recorded", "B": None})
    assert rendered(tmp_path, "{{ env_var('A') }} {{ env_var('B', 'default') }}", inputs) == "recorded default"


def macro(name, body):
    return f"{{% macro {name}() %}}{body}{{% endmacro %}}"


@pytest.mark.parametrize(
    ("defined", "order", "winner"),
    [
        (["utils__default__f"], None, "utils__default__f"),
        (["utils__default__f", "utils__postgres__f"], None, "utils__postgres__f"),
        (["utils__postgres__f", "utils__redshift__f"], None, "utils__redshift__f"),
        (["utils__redshift__f", "shop__default__f"], None, "shop__default__f"),
        (["utils__redshift__f", "shop__default__f", "shim__default__f"], ["shim", "utils"], "shim__default__f"),
    ],
)
def test_the_order_of_dispatch(tmp_path, defined, order, winner):
    sources = {key: macro(key.split("__", 1)[1], key) for key in defined}
    sources["utils__f"] = macro("f", "{{ return(adapter.dispatch('f', 'utils')()) }}")
    inputs = Inputs(dispatch={"utils": order} if order else {})
    assert rendered(tmp_path, "{{ utils.f() }}", inputs, adapter="redshift", macros=macros(**sources)) == winner


def test_a_project_can_replace_ref_and_dbts_macros(tmp_path):
    own = macros(
        ref="{% macro ref(name: str) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}",
        type_string=macro("type_string", "own {{ dbt.type_string() }}"),
    )
    sql = rendered(tmp_path, "{{ ref('orders') }} {{ type_string() }}", macros=DBT | own)
    assert sql == '"analytics"."orders" own text'


def test_both_incremental_modes(tmp_path):
    template = "{{ 'more' if is_incremental() else 'all' }}"
    assert [rendered(tmp_path, template, mode=Mode(incremental)) for incremental in (True, False)] == ["more", "all"]


@pytest.mark.parametrize(
    ("template", "sql"),
    [
        ("select * from {{ ref('b') }}", "with CTES select * from __dbt__cte__bee"),
        ("-- with\nwith x as (select 1) {{ ref('b') }}", "-- with\nwith  CTES, x as (select 1) __dbt__cte__bee"),
        ("with recursive x as (1) {{ ref('b') }}", "with recursive  CTES, x as (1) __dbt__cte__bee"),
    ],
)
def test_ephemeral_models_are_pasted_in_order(tmp_path, template, sql):
    others = {
        "a": {"sql": "select 1", "config": {"materialized": "ephemeral"}},
        "b": {"sql": "from {{ ref('a') }}", "config": {"materialized": "ephemeral", "alias": "bee"}},
    }
    ctes = "__dbt__cte__a as (\nselect 1\n),  __dbt__cte__bee as (\nfrom __dbt__cte__a\n)"
    assert rendered(tmp_path, template, others=others) == sql.replace("CTES", ctes)


def test_old_dbt_names_a_pasted_model_by_its_name(tmp_path):
    models = {"b": {"sql": "select 1", "config": {"materialized": "ephemeral", "alias": "bee"}}}
    side = side_of(tmp_path, models)
    side.project.manifest.metadata.dbt_version = "1.7.3"
    assert side.cte_name("model.shop.b") == "__dbt__cte__b"


def reproduces(folder, template, compiled):
    side = side_of(folder, {"m": {"sql": template, "compiled_code": compiled}})
    try:
        return reproduce(side, side.project.nodes["model.shop.m"]) is not None
    except Declined:
        return False


def test_reproduction_is_exact_but_for_the_clock(tmp_path):
    assert reproduces(tmp_path, "select 1 -- a\n, 2", "select 1 -- a\n, 2")
    assert not reproduces(tmp_path, "select 1 -- a\n{{- ', 2' }}", "select 1 -- a\n, 2")
    assert reproduces(tmp_path, "select '{{ run_started_at }}'", "select '2025-12-31 23:59:58.123456+00:00'")
    assert reproduces(tmp_path, "select {{ 1 if flags.WHICH == 'run' else 2 }}", "select 2")


def test_fusion_wraps_the_reader_of_an_ephemeral_model(tmp_path):
    wrapper = "--EPHEMERAL-SELECT-WRAPPER"
    compiled = f"with __dbt__cte__a as (\n1\n)\n{wrapper}-START\nselect * from (\nfrom __dbt__cte__a\n{wrapper}-END\n)"
    models = {
        "a": {"sql": "1", "config": {"materialized": "ephemeral"}},
        "m": {"sql": "from {{ ref('a') }}", "compiled_code": compiled},
    }
    side = side_of(tmp_path, models)
    side.project.manifest.metadata.dbt_version = "2.0.0"
    assert "WRAPPER" in reproduce(side, side.project.nodes["model.shop.m"]).sql


def test_a_function(tmp_path):
    functions = {"function.shop.net": {"name": "net", "database": "warehouse", "schema": "udfs"}}
    assert rendered(tmp_path, "{{ function('net') }}(1)", functions=functions) == '"warehouse"."udfs"."net"(1)'
