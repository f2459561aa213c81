"""Two BI servers give out the same ids."""

from datetime import timedelta

from dbt_reach import api
from dbt_reach.bi.queries import Queries
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.impact.assess import assess_change
from dbt_reach.result.reading import card_key, exposure_key
from tests.impact.test_cards import BASE, NO_AMOUNT, snapshot
from tests.projects import project


def test_each_card_keeps_its_own_snapshot(tmp_path):
    schemas = Schemas(project(tmp_path / "base", BASE))
    cards = ["select * from analytics.orders", "select amount from analytics.orders", "select id from analytics.orders"]
    bi = [Queries(api.load_snapshot(snapshot(tmp_path / f"{n}.json", [sql])), schemas) for n, sql in enumerate(cards)]
    report = assess_change(schemas, project(tmp_path / "head", NO_AMOUNT), bi=bi, stale_after=timedelta.max)

    assert [(card_key(report, card), card.source, card.effect, card.dashboards) for card in report.cards] == [
        ("example-2.card.0", "example", "breaks", ["1"]),
        ("example.card.0", "example", "changes", ["1"]),
    ]
    assert [exposure_key(each, report) for each in report.exposures] == ["example-2.dashboard.1", "example.dashboard.1"]
    assert (report.checked.cards, len(report.snapshots), report.snapshot) == (3, 3, report.snapshots[0])
