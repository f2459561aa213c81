import json

import pytest

from tests.lineage.shop import HTML_TITLE, build, declare, run, snapshot


@pytest.fixture(scope="module")
def lineage(tmp_path_factory):
    folder = build(tmp_path_factory.mktemp("shop"))
    declared = declare(folder, pack={"metrics": ["basket"]}, mailing={"models": ["dim_customers"]})
    given = ["--metabase", snapshot(folder), "--exposures", declared]
    return lambda node, *arguments: run("lineage", folder, *given, "--node", node, *arguments)


def nodes(result):
    return set(json.loads(result.stdout)["nodes"])


def test_the_text_is_a_sorted_list_of_edges(lineage):
    assert lineage("fct_orders.revenue").stdout == (
        "fct_orders.revenue  (upstream)\n"
        "  raw.orders.amount  --direct-->   stg_orders.amount\n"
        "  stg_orders.amount  --derived-->  fct_orders.revenue\n"
    )


@pytest.mark.parametrize(
    ("column", "cards", "dashboards"),
    [("fct_orders.revenue", "1", "1"), ("fct_orders.tax", "13", "12"), ("raw.orders.status", "123", "12")],
)
def test_which_cards_use_a_column(lineage, column, cards, dashboards):
    found = nodes(lineage(column, "--direction", "downstream", "--format", "json"))
    expected = {f"metabase.card.{id}" for id in cards} | {f"metabase.dashboard.{id}" for id in dashboards}
    assert {node for node in found if node.startswith("metabase")} == expected


def test_a_column_reaches_an_exposure_through_metrics(lineage):
    found = json.loads(lineage("fct_orders.revenue", "--direction", "downstream", "--format", "json").stdout)
    assert [tuple(edge.values()) for edge in found["edges"] if "metric" in edge["src"] + edge["dst"]] == [
        ("fct_orders.revenue", "metric.revenue", "requires"),
        ("metric.basket", "exposure.pack", "depends_on"),
        ("metric.revenue", "metric.basket", "requires_metrics"),
    ]
    assert found["labels"]["metabase.card.1"] == HTML_TITLE


def test_an_exposure_on_a_model_goes_on_to_the_sources(lineage):
    assert {"dim_customers.email", "raw.customers.email"} <= nodes(lineage("exposure.mailing", "--format", "json"))


@pytest.mark.parametrize("name", ["fct_orders", "FCT_ORDERS", "model.shop.fct_orders"])
def test_a_model_goes_by_name_or_unique_id(lineage, name):
    assert lineage(name).stdout.startswith("fct_orders  (upstream)")


def test_a_cut_walk_is_not_called_empty(lineage):
    assert "Nothing is downstream" in lineage("exposure.pack", "--direction", "downstream").stdout
    assert lineage("exposure.pack", "--max-depth", 0).stdout.splitlines()[1:] == [
        "  ... cut short by --max-depth; there is more."
    ]
    assert "cut short" not in lineage("fct_orders.revenue", "--max-depth", 2).stdout


@pytest.mark.parametrize(
    ("node", "advice"),
    [
        ("fct_orders.revenu", "fct_orders.revenue"),
        ("Sales", "metabase.dashboard.1"),
        ("zzz", "MODEL.COLUMN"),
        ("metabase.card.9", "archived"),
    ],
)
def test_an_unknown_node_is_refused_with_advice(lineage, node, advice):
    result = lineage(node)
    assert result.exit_code == 2
    assert advice in result.stderr


def test_dot_quotes_titles(lineage):
    assert r"""onerror=\"document.title='run'\">""" in lineage("metabase.card.1", "--format", "dot").stdout


def test_a_model_that_cannot_be_analysed_is_followed_whole(tmp_path):
    folder = build(tmp_path, {"fct_orders": {"sql": "{{ ref('stg_orders') }}", "language": "python"}})
    text = run("lineage", folder, "--node", "stg_orders.amount", "--direction", "downstream").stdout
    assert "metric.revenue" in text
    assert "fct_orders is followed as a whole, not by column: it is a Python model." in text
