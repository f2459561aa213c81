"""A store that a release wrote must keep working. tests/deployment/released has one of each; none is edited."""

import shutil
from pathlib import Path

import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.dagster.asset_keys import DEPLOY_GATE, IMPACT_REPORT
from tests.orchestration.deployment import Deployment, materialized, metadata

RELEASES = sorted((Path(__file__).parents[1] / "deployment/released").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def upgraded(request, tmp_path, instance):
    instance.add_dynamic_partitions("pull_request", ["41", "42"])
    return Deployment(shutil.copytree(request.param, tmp_path / "store"), instance)


def test_its_verdicts_dashboards_and_notifications_stand(upgraded):
    store = upgraded.store
    assert upgraded.requests() == []
    assert materialized(upgraded.alone(DEPLOY_GATE, "42")) == {"deploy_gate"}
    with pytest.raises(ReachError, match="The gate is shut"):
        store.require_approval("41")
    assert [store.reports.report(one).verdict for one in store.outbox.pending()] == ["block"]
    assert sum(spec.key.path[0] == "metabase" for spec in upgraded.defs.resolve_all_asset_specs()) == 3


def test_its_submissions_and_snapshots_reach_what_they_reached(upgraded):
    def cards():
        return {
            (card.name, card.effect) for card in upgraded.store.reports.report(upgraded.store.inbox.find("41")).cards
        }

    before = cards()
    assert metadata(upgraded.alone(IMPACT_REPORT, "41"), "impact_report")["verdict"] == "block"
    assert cards() == before != set()
