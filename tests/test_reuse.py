"""Neither an earlier snapshot nor a worker changes what a dbt snapshot holds."""

import json

import pytest

from dbt_reach import api
from dbt_reach.dbt import schemas
from tests.projects import SOURCES, project

MODELS = {
    "staging": "select id, amount from {{ source('raw', 'orders') }}",
    "starred": "select * from {{ ref('staging') }}",
    "named": "select amount from {{ ref('starred') }}",
    "written_out": "select one from analytics.later",
    "apart": "select name from {{ source('raw', 'customers') }}",
    "from_source": "select * from {{ source('raw', 'orders') }}",
}


def reads(dumped):
    return json.loads(dumped)["reads"]


@pytest.mark.parametrize(
    ("edits", "sources", "bound"),
    [
        ({}, {}, set()),
        ({"apart": "select email as name from {{ source('raw', 'customers') }}"}, {}, {"apart"}),
        ({"staging": "select id from {{ source('raw', 'orders') }}"}, {}, {"staging", "starred", "named"}),
        ({"later": "select 1 as one"}, {}, {"later", "written_out"}),
        ({}, {"orders": "id integer, amount varchar"}, {"staging", "starred", "named", "from_source"}),
    ],
)
def test_only_what_changed_is_bound_again(tmp_path, monkeypatch, edits, sources, bound):
    (tmp_path / "earlier.json").write_bytes(api.dump_dbt_snapshot(project(tmp_path / "before", MODELS)))
    today = project(tmp_path / "today", MODELS | edits, SOURCES | sources)
    fresh = reads(api.dump_dbt_snapshot(today))

    seen = set()
    bind_node = schemas.bind_node
    monkeypatch.setattr(schemas, "bind_node", lambda *given: seen.add(given[1].name) or bind_node(*given))
    assert reads(api.dump_dbt_snapshot(today, api.load_dbt_snapshot(tmp_path / "earlier.json"))) == fresh
    assert seen == bound


@pytest.mark.slow
def test_workers_give_the_same_bytes(tmp_path, monkeypatch):
    wide = {f"m{n}": f"select id + {n} as id, amount from {{{{ ref('starred') }}}} where id > 0" for n in range(450)}
    models = project(tmp_path, MODELS | wide)
    dumps = []
    for workers in ("0", "2"):
        monkeypatch.setenv("DBT_REACH_WORKERS", workers)
        dumps.append(api.dump_dbt_snapshot(models).partition(b'"manifest"')[2])
    assert dumps[0] == dumps[1]
