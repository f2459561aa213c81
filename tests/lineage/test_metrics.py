import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.metrics import metrics
from tests.lineage.shop import METRICS, build, load, metric, semantic_models

COUNT = {"measure": {"name": "orders"}}
OWN_MEASURE = {"expr": "revenue", "metric_aggregation_params": {"semantic_model": "orders", "agg": "sum"}}
CONVERSION = {"base_measure": {"name": "orders"}, "conversion_measure": {"name": "revenue"}, "entity": "customer"}
JOINED = "ordered_at customer_id dim_customers.customer_id dim_customers.country"
ON_MODEL = {"name": "m", "timestamp": "ordered_at", "depends_on": {"nodes": ["model.shop.fct_orders"]}}


def traced(folder, added=None, name="metric.shop.m", saved_queries=None, **measure):
    sections = {"metrics": METRICS | (added or {}), "semantic_models": semantic_models(**measure)}
    return metrics(load(build(folder, saved_queries=saved_queries, **sections)))[name]


def columns(consumer):
    return {f"{id.split('.')[2]}.{column}".removeprefix("fct_orders.") for id, column in consumer.inputs if column}


@pytest.mark.parametrize(
    ("defined", "expected"),
    [
        (metric("m", COUNT), "ordered_at"),
        (metric("m", OWN_MEASURE), "ordered_at revenue"),
        (metric("m", COUNT, "{{ Dimension('order__tax') }} > 0"), "ordered_at tax"),
        (metric("m", COUNT, "tax > 0"), "ordered_at tax"),
        (metric("m", COUNT, "{{ Entity('order') }} > 0"), "ordered_at order_id"),
        (metric("m", COUNT, "{{ TimeDimension('metric_time', 'day') }} > '2020-01-01'"), "ordered_at"),
        (metric("m", COUNT, "{{ Dimension('customer__country') }} = 'FR'"), JOINED),
        (metric("m", COUNT, "{{ Dimension('country', entity_path=['customer']) }} = 'FR'"), JOINED),
        (metric("m", COUNT, "{{ Metric('revenue', group_by=['customer']) }} > 9"), "ordered_at revenue customer_id"),
        (metric("m", {"metrics": [{"name": "basket"}], "expr": "basket * 2"}, type="derived"), "ordered_at revenue"),
        (metric("m", {"conversion_type_params": CONVERSION}, type="conversion"), "ordered_at revenue customer_id"),
        ({"metric.shop.m": ON_MODEL | {"calculation_method": "sum", "expression": "tax + 1"}}, "ordered_at tax"),
    ],
)
def test_a_metric_reads_only_its_columns(tmp_path, defined, expected):
    found = traced(tmp_path, defined)
    assert (columns(found), found.precision) == (set(expected.split()), "column")
    assert ("model.shop.fct_orders", "") in found.inputs


@pytest.mark.parametrize(
    "defined", [metric("m", {"measure": {"name": "unknown"}}), metric("m", COUNT, "{{ Dimension('no__such') }} = 1")]
)
def test_a_metric_that_cannot_be_followed_reads_the_whole_model(tmp_path, defined):
    found = traced(tmp_path, defined)
    assert (columns(found), found.precision) == ({"*"}, "table")


def test_a_filter_on_a_boolean_is_followed_where_types_are_strict(tmp_path):
    defined = metric("m", COUNT, "{{ Dimension('order__tax') }} = true")
    found = metrics(load(build(tmp_path, metrics=defined, adapter="postgres")))["metric.shop.m"]
    assert columns(found) == {"ordered_at", "tax"}


def test_a_saved_query_reads_what_it_groups_by(tmp_path):
    query = {"name": "q", "query_params": {"metrics": ["orders"], "group_by": ["Dimension('customer__country')"]}}
    found = traced(tmp_path, name="saved_query.shop.q", saved_queries={"saved_query.shop.q": query})
    assert (columns(found), found.kind) == (set(JOINED.split()), "saved_query")


def test_a_definition_follows_its_parents_meaning_and_not_their_layout(tmp_path):
    def definition(**measure):
        return traced(tmp_path, name="metric.shop.basket", **measure).definition

    assert definition(revenue="revenue-tax") == definition(revenue="REVENUE - tax -- net")
    assert len({definition(), definition(revenue="revenue - tax"), definition(agg="max")}) == 3


def test_moving_a_measure_into_its_metric_keeps_the_definition(tmp_path):
    moved = traced(tmp_path, metric("m", OWN_MEASURE))
    assert moved.definition == traced(tmp_path, name="metric.shop.revenue").definition


def test_a_damaged_metric_is_named(tmp_path):
    with pytest.raises(ReachError, match=r"metric\.shop\.m is damaged"):
        traced(tmp_path, metric("m", {"measure": 3}))
