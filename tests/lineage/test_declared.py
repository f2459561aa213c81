import json
import re
from pathlib import Path

import pytest

from dbt_reach.bi.declared import Declarations, load_declared
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import load_snapshot
from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.explore.audit.rot import rotten
from tests.lineage.shop import MODELS, build, declare, impact, load, snapshot

DOCS = Path(__file__).parents[2] / "docs"
FACT = MODELS["fct_orders"]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (FACT.replace("* 2", "* 3"), {"on_metric": "changes", "on_model": "changes"}),
        (FACT.replace("/ 5", "/ 4"), {"on_column": "changes", "on_model": "changes"}),
        (FACT.replace("'paid'", "'sent'"), {"on_column": "changes", "on_metric": "changes", "on_model": "changes"}),
        (FACT.replace("select", "select 1 as one,"), {}),
        (None, {"on_column": "breaks", "on_metric": "breaks", "on_model": "breaks"}),
    ],
)
def test_an_edit_reaches_the_exposures_that_read_it(tmp_path, edit, expected):
    file = declare(
        tmp_path,
        on_metric={"metrics": ["basket"]},
        on_model={"marts": ["fct_orders"]},
        on_column={"columns": ["fct_orders.TAX"]},
    )
    base, head = build(tmp_path / "base"), build(tmp_path / "head", {"fct_orders": edit})
    report = json.loads(impact(base, head, "--exposures", file, "--format", "json").stdout)
    assert {exposure["id"]: exposure["effect"] for exposure in report["exposures"]} == expected


def test_every_dangling_name_is_refused_at_once(tmp_path):
    file = declare(tmp_path, pack={"metrics": ["revenu"], "models": ["orders"], "columns": ["fct_orders.vat"]})
    with pytest.raises(ReachError) as refusal:
        load_declared(file, [load(build(tmp_path))])
    assert re.findall(r"'pack' depends on (\w+ '[\w.]+')", str(refusal.value)) == [
        "metric 'revenu'",
        "model 'orders'",
        "column 'fct_orders.vat'",
    ]
    assert "Metrics: 'basket', 'orders', 'revenue'" in str(refusal.value)


@pytest.mark.parametrize(
    ("exposures", "message"),
    [
        ({"pack": {}}, "nothing is listed"),
        ({"pack": {"models": ["fct_orders"], "marts": ["fct_orders"]}}, "listed twice"),
        ({"pack": {"model": ["fct_orders"]}}, "Did you mean `models`"),
        ({"Pack": {"models": ["fct_orders"]}}, "exposures.Pack"),
    ],
)
def test_a_malformed_declaration_is_refused(tmp_path, exposures, message):
    with pytest.raises(ReachError, match=message):
        load_declared(declare(tmp_path, **exposures), [load(build(tmp_path))])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://metabase.test/dashboard/2", []),
        ("https://metabase.test/dashboard/1-sales?year=2026", ["dashboard 1 also reads dim_customers"]),
        ("https://metabase.test/dashboard/12", ["dashboard 12 is not in the snapshot"]),
        ("https://other.test/dashboard/12", []),
    ],
)
def test_a_declaration_is_compared_with_the_dashboard_at_its_url(tmp_path, url, expected):
    project = load(build(tmp_path))
    declared = load_declared(declare(tmp_path, url, pack={"metrics": ["revenue"]}), [project])
    found = rotten(declared, Queries(load_snapshot(snapshot(tmp_path)), Schemas(project)))
    assert [re.split("[.:]", rot.message)[0] for rot in found] == expected


def test_the_manuals_example_loads(tmp_path):
    file = tmp_path / "declared.yml"
    file.write_text(re.findall(r"```yaml\n(.*?)```", (DOCS / "exposures.md").read_text(), re.DOTALL)[0])
    assert [e.name for e in load_declared(file, [load(build(tmp_path))])] == ["ledger_export", "trading_pack"]


def test_the_published_schema_is_current():
    assert json.loads((DOCS / "schemas/exposures.json").read_text()) == Declarations.model_json_schema()
