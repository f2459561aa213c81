"""The refresh keeps the last good snapshots, and its checks say why."""

import re

import httpx
import pytest

from dbt_reach import demo
from dbt_reach.dagster import PULL_REQUESTS
from dbt_reach.dagster.asset_keys import METABASE_SNAPSHOT
from dbt_reach.dagster.example import ExampleMetabase, example_metabase
from dbt_reach.demo import metabase
from dbt_reach.deployment.inbox import Submission
from dbt_reach.files import store
from tests.orchestration.deployment import explanation, failed_checks, materialized, metadata, uncompiled

CARDS = metabase.instance()["cards"]


def native(id, sql):
    return CARDS[0] | {"id": id, "dataset_query": {"type": "native", "database": 2, "native": {"query": sql}}}


def answering(replies):
    """The example's Metabase, with other replies to some paths."""

    def answer(request):
        reply = replies.get(request.url.path)
        if reply is None or b"archived" in request.url.query:
            return metabase.transport().handle_request(request)
        return httpx.Response(reply) if isinstance(reply, int) else httpx.Response(200, json=reply)

    class Altered(ExampleMetabase):
        def transport(self):
            return httpx.MockTransport(answer)

    return Altered(**example_metabase().model_dump())


def test_a_refresh_records_numbers_that_the_ui_can_plot(empty):
    result = empty.run("refresh_snapshots")
    assert (result.success, failed_checks(result)) == (True, {})
    figures = metadata(result, "metabase_snapshot")
    assert [figures[name] for name in ("cards", "dashboards", "coverage", "unresolved_cards")] == [8, 3, 1.0, 0]
    assert metadata(result, "dbt_snapshot")["compiled_models"] == 5


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ({"/api/card": [], "/api/dashboard": []}, "no cards"),
        ({"/api/card": CARDS[:3], "/api/dashboard": []}, "cards fell from 8 to 3"),
        ({"/api/dashboard": []}, "dashboards fell from 3 to 0"),
        ({"/api/card": CARDS + [CARDS[0] | {"id": n, "dataset_query": {}} for n in range(20, 28)]}, "50.0% of the"),
        ({"/api/card": 401}, "401"),
    ],
    ids=["no cards", "cards fall", "dashboards fall", "low coverage", "refused midway"],
)
def test_a_bad_extract_is_never_written(site, replies, reason):
    before = sorted(site.store.metabase.folder.files()), site.store.metabase.latest(), store.read(site.store.lineage)
    result = site.load(metabase=answering(replies)).alone(METABASE_SNAPSHOT)
    assert (result.success, materialized(result)) == (False, set())
    assert reason in explanation(result)
    after = sorted(site.store.metabase.folder.files()), site.store.metabase.latest(), store.read(site.store.lineage)
    assert after == before


def test_a_real_clean_up_can_be_accepted(site):
    site.load(metabase=answering({"/api/dashboard": []}))
    accept = {"ops": {"dbt_reach__metabase_snapshot": {"config": {"max_fall": 1}}}}
    assert site.run("refresh_snapshots", run_config=accept).success
    assert site.store.metabase.latest().counts["dashboards"] == 0


def test_a_card_that_is_broken_today_is_a_warning(site):
    site.load(metabase=answering({"/api/card": [*CARDS, native(20, "select discount from analytics.orders")]}))
    result = site.run("refresh_snapshots")
    assert (result.success, failed_checks(result)) == (True, {"broken_cards": "WARN"})


def test_a_manifest_from_dbt_parse_is_refused_with_the_fix(site, tmp_path):
    before = site.store.dbt.latest()
    result = site.load(production=uncompiled(demo.PRODUCTION / "manifest.json", tmp_path, "")).run("refresh_snapshots")
    assert (result.success, materialized(result), site.store.dbt.latest()) == (False, set(), before)
    assert "dbt docs generate" in explanation(result)


def test_incomplete_artifacts_are_stored_with_a_warning(empty, tmp_path):
    result = empty.load(production=uncompiled(demo.PRODUCTION / "manifest.json", tmp_path, "stg_customers")).run(
        "refresh_snapshots"
    )
    assert (result.success, failed_checks(result)) == (True, {"coverage": "WARN"})
    assert "1 of 5 models have no compiled SQL. There is no catalog.json" in explanation(result)


def test_staleness_fails_without_any_refresh(site):
    assert site.run("check_staleness").success
    site.age_metabase_snapshot(hours=25)
    result = site.run("check_staleness")
    assert (result.success, failed_checks(result), materialized(result)) == (False, {"staleness": "ERROR"}, set())
    assert re.search(r"25\.\d hours old", explanation(result))


def test_staleness_fails_before_the_first_snapshot(empty):
    assert "There is no snapshot" in explanation(empty.run("check_staleness"))


def test_a_refresh_prunes_quiet_pull_requests_and_their_partitions(site):
    quiet = Submission("6", 0, "20200101T000000000000Z", "abc")
    store.publish(site.store.inbox.folder.file(f"{quiet.path}/ready"), b"")
    recent = site.store.inbox.submit("7", "def", demo.PRODUCTION)
    site.requests()
    assert site.run("refresh_snapshots").success
    assert (site.store.inbox.newest(), site.instance.get_dynamic_partitions(PULL_REQUESTS.name)) == ([recent], ["7"])
