"""A seed's edit reaches only the readers of what differs, also through a LEFT JOIN."""

import hashlib
import json

import pytest

from dbt_reach import api
from tests.impact.pull_request import NOW, bi_snapshot, card_effects
from tests.projects import artifacts, catalog_entry, write

REGIONS = "code,region,tax\nFR,Europe,20\nUS,Americas,7\n"
PEOPLE = (
    "select c.id, r.region, r.tax from {{ source('raw', 'customers') }} c "
    "left join {{ ref('regions') }} r on r.code = c.country"
)
CARDS = {name: f"select count({name}) from analytics.people" for name in ("id", "region", "tax")}


def checkout(folder, rows):
    (folder / "seeds").mkdir(parents=True)
    (folder / "dbt_project.yml").write_text("name: shop")
    (folder / "seeds/regions.csv").write_text(rows)
    seed = {
        "resource_type": "seed",
        "original_file_path": "seeds/regions.csv",
        "config": {"materialized": "seed"},
        "checksum": {"name": "sha256", "checksum": hashlib.sha256(rows.strip().encode()).hexdigest()},
    }
    manifest, catalog = artifacts({"regions": seed, "people": PEOPLE})
    catalog["nodes"]["seed.shop.regions"] = catalog_entry("code varchar, region varchar, tax integer")
    target = write(folder / "target", manifest, catalog)
    return api.load_project(target, target)


@pytest.mark.parametrize(
    ("rows", "reached"),
    [
        (REGIONS.replace("20", "21"), {"tax"}),
        (REGIONS + "DE,Europe,19\n", {"region", "tax"}),
        (REGIONS + "FR,Europe,5\n", {"id", "region", "tax"}),
        (REGIONS.replace("US", "FR"), {"id", "region", "tax"}),
    ],
)
def test_what_a_seeds_edit_reaches(tmp_path, rows, reached):
    (tmp_path / "dbt.json").write_bytes(api.dump_dbt_snapshot(checkout(tmp_path / "base", REGIONS)))
    (tmp_path / "bi.json").write_text(json.dumps(bi_snapshot(CARDS)))
    production = api.Production.load(tmp_path / "dbt.json", metabase=tmp_path / "bi.json")
    report = production.impact(checkout(tmp_path / "head", rows), now=NOW)
    assert card_effects(report) == dict.fromkeys(reached, "changes")
