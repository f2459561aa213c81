"""`dbt parse` does not check that a measure's column exists."""

import pytest

from dbt_reach import api
from tests.lineage.shop import METRICS, build, load, metric, semantic_models


def simple(column):
    return metric("m", {"expr": column, "metric_aggregation_params": {"semantic_model": "orders", "agg": "sum"}})


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({}, simple("revenu"), [("breaks", "Did you mean revenue?")]),
        (simple("tax"), simple("revenu"), [("breaks", "Did you mean revenue?")]),
        (simple("tax"), simple("revenue"), [("changes", None)]),
        (simple("revenu"), simple("revenu * 2"), [("changes", None)]),
        ({}, simple("revenue"), []),
    ],
)
def test_a_metric_that_comes_to_name_no_column_breaks(tmp_path, old, new, expected):
    base, head = (
        load(build(tmp_path / side, metrics=METRICS | defined, semantic_models=semantic_models()))
        for side, defined in (("base", old), ("head", new))
    )
    assert [(node.effect, node.cause.fix) for node in api.impact(base, head).nodes] == expected
