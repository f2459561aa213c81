"""From `dbt-reach submit` through the sensor to each pull request's checks."""

import json
import shutil

import dagster as dg
import pytest
from click.testing import CliRunner

from dbt_reach import demo
from dbt_reach.cli import main, submit
from dbt_reach.core.errors import ReachError
from dbt_reach.dagster import COMMIT_TAG, PULL_REQUESTS
from dbt_reach.dagster.asset_keys import IMPACT_REPORT
from dbt_reach.result.report import load_report
from tests.orchestration.conftest import PRIVATE
from tests.orchestration.deployment import EXAMPLES, HARMFUL, HARMLESS, failed_checks, metadata
from tests.repositories import Repository


def policy(folder, **actions):
    always = {"change": {"field": "kind", "op": "eq", "value": "removed"}}
    rules = [{"id": id, "predicate": always, "action": {"type": action}} for id, action in actions.items()]
    (folder / "policy.yml").write_text(json.dumps({"version": 1, "rules": rules}))
    return {"policy": str(folder / "policy.yml")}


def wait(site, monkeypatch, manifest, meanwhile=None, options=()):
    """Runs `submit --wait`, with the daemon's work done while it sleeps."""
    meanwhile = meanwhile or (lambda: [site.launch(request) for request in site.requests()])
    monkeypatch.setattr(submit, "sleep", lambda seconds: meanwhile())
    arguments = [
        "--store",
        site.location,
        "--pr",
        "7",
        "--commit",
        "c1",
        "--manifest",
        str(manifest),
        "--timeout",
        "60",
    ]
    return CliRunner().invoke(main, ["submit", "--wait", *arguments, *options], catch_exceptions=False)


def test_the_sensor_registers_the_partition_and_asks_once_for_the_newest_commit(site):
    for commit in ("old", "new"):
        site.store.inbox.submit("7", commit, HARMLESS)
    assert site.instance.get_dynamic_partitions(PULL_REQUESTS.name) == []
    (request,) = site.requests()
    assert (request.partition_key, request.tags[COMMIT_TAG]) == ("7", "new")
    assert metadata(site.launch(request), "impact_report")["commit"] == "new"
    assert site.requests() == []


def test_one_pull_requests_pass_does_not_hide_anothers_failure(site):
    blocked = site.assess("7", HARMFUL)
    site.assess("8", HARMLESS)
    assert failed_checks(blocked) == {"policy": "ERROR", "rule_protect_executive_dashboards": "ERROR"}
    assert (
        "[Executive overview](https://metabase.example.com/dashboard/1)" in metadata(blocked, "impact_report")["report"]
    )
    statuses = site.instance.event_log_storage.get_asset_check_partition_info(
        [dg.AssetCheckKey(IMPACT_REPORT, "policy")]
    )
    assert {s.partition_key: s.latest_execution_status.value for s in statuses} == {"7": "FAILED", "8": "SUCCEEDED"}


def test_a_warning_lets_the_run_succeed(site, tmp_path):
    result = site.load(settings=policy(tmp_path, **{"mind the gap!": "warn"})).assess("7", HARMLESS)
    assert (result.success, failed_checks(result)) == (True, {"policy": "WARN", "rule_mind_the_gap_": "WARN"})


def test_fail_on_none_only_reports(site):
    result = site.load(settings={"fail_on": "none"}).assess("7", HARMFUL)
    assert (result.success, set(failed_checks(result).values())) == (True, {"WARN"})


def test_a_stale_snapshot_is_a_warning_on_the_report(site):
    site.age_metabase_snapshot(hours=25)
    assert failed_checks(site.assess("7", HARMLESS))["staleness"] == "WARN"


def test_a_rule_added_since_load_still_blocks_through_the_policy_check(site, tmp_path):
    site.load(settings=policy(tmp_path, retired="warn"))
    policy(tmp_path, added="block")
    result = site.assess("7", HARMLESS)
    assert {check.check_name for check in result.get_asset_check_evaluations()} == {
        "policy",
        "staleness",
        "rule_retired",
    }
    assert failed_checks(result) == {"policy": "ERROR"}


def test_rules_whose_checks_would_collide_are_refused(site, tmp_path):
    with pytest.raises(ReachError, match="`a-b` and `a_b`"):
        site.load(settings=policy(tmp_path, **{"a-b": "warn", "a_b": "warn"}))


def test_a_report_names_the_snapshots_that_it_rests_on(site):
    site.assess("7", HARMLESS)
    digests = {"dbt": site.store.dbt.latest().digest, "metabase": site.store.metabase.latest().digest}
    assert site.store.reports.outcome(site.store.inbox.find("7")).snapshots == digests


@pytest.mark.parametrize(("manifest", "status", "word"), [(HARMFUL, 1, "BLOCK"), (HARMLESS, 0, "ALLOW")])
def test_wait_prints_the_report_and_exits_with_its_verdict(site, monkeypatch, manifest, status, word):
    result = wait(site, monkeypatch, manifest)
    assert (result.exit_code, result.stdout.partition(":")[0]) == (status, word)


def test_wait_does_not_take_an_earlier_answer_for_the_same_commit(site, monkeypatch):
    assert site.assess("7", HARMLESS, "c1").success
    assert wait(site, monkeypatch, HARMFUL).exit_code == 1


def test_wait_exits_1_when_no_dashboard_was_checked(site, monkeypatch):
    site.store.metabase.folder.remove("latest.json")
    result = wait(site, monkeypatch, HARMLESS)
    assert (result.exit_code, result.stdout.partition(":")[0]) == (1, "BLOCK")


def test_wait_saves_the_report_for_the_comment(site, monkeypatch, tmp_path):
    result = wait(site, monkeypatch, HARMFUL, options=["--save", "json", str(tmp_path / "report.json")])
    assert (result.exit_code, load_report(tmp_path / "report.json").verdict) == (1, "block")


def test_wait_exits_2_with_the_reason_when_the_run_fails(empty, monkeypatch):
    result = wait(empty, monkeypatch, HARMLESS)
    assert result.exit_code == 2
    assert "no dbt snapshot" in result.stderr


def test_wait_exits_2_when_the_run_is_killed(site, monkeypatch):
    def kill_each_run():
        for request in site.requests():
            job = site.defs.resolve_job_def("assess_pull_request")
            run = site.instance.create_run_for_job(job, tags={"dagster/run_key": request.run_key})
            site.instance.report_run_canceled(run)

    result = wait(site, monkeypatch, HARMLESS, kill_each_run)
    assert result.exit_code == 2
    assert "ended as CANCELED" in result.stderr


def test_wait_exits_2_when_a_newer_commit_arrives(site, monkeypatch):
    result = wait(site, monkeypatch, HARMLESS, lambda: site.store.inbox.submit("7", "c2", demo.PRODUCTION))
    assert result.exit_code == 2
    assert "is c2, not c1" in result.stderr


def test_steps_share_nothing_but_the_store(empty):
    events = [*empty.run("refresh_snapshots").all_events, *empty.assess("7", HARMLESS).all_events]
    assert sum(event.is_step_success for event in events) >= 4
    assert not any(event.is_handled_output or event.is_loaded_input for event in events)


def test_a_blocked_run_says_why_in_its_log_and_its_rules_check_names_the_dashboard(site):
    blocked = site.assess("7", HARMFUL)
    errors = [entry.user_message for entry in site.instance.all_logs(blocked.run_id) if not entry.is_dagster_event]
    assert any(message.startswith("BLOCK") and "Revenue by month" in message for message in errors)
    (rule,) = (check for check in blocked.get_asset_check_evaluations() if check.check_name.startswith("rule_"))
    assert "Executive overview" in rule.description
    assert "Executive overview" in rule.metadata["fired_on"].value


@pytest.fixture
def retrying(site, tmp_path):
    (tmp_path / "retrying").mkdir()
    settings = PRIVATE | {"run_retries": {"enabled": True, "max_retries": 1}}
    with dg.DagsterInstance.local_temp(str(tmp_path / "retrying"), overrides=settings) as site.instance:
        yield site


def test_a_block_is_not_retried(retrying):
    run = retrying.instance.get_run_by_id(retrying.assess("7", HARMFUL).run_id)
    assert (run.is_failure, run.tags["dagster/will_retry"]) == (True, "false")


def test_a_crashed_run_is_no_final_failure_while_its_retry_is_pending(retrying):
    instance, job = retrying.instance, retrying.defs.resolve_job_def("assess_pull_request")
    submission = retrying.store.inbox.submit("7", "c1", HARMLESS)
    (request,) = retrying.requests()
    tags = {**job.run_tags, "dagster/run_key": request.run_key}
    first = instance.create_run_for_job(job, tags=tags)
    instance.report_run_failed(first)
    assert (retrying.requests(), retrying.store.reports.outcome(submission)) == ([], None)

    lineage = {"dagster/root_run_id": first.run_id, "dagster/parent_run_id": first.run_id}
    retry = instance.create_run_for_job(job, tags=tags | lineage, root_run_id=first.run_id, parent_run_id=first.run_id)
    instance.report_run_failed(retry)
    assert retrying.requests() == []
    assert retrying.store.reports.outcome(submission).run_id == retry.run_id


def test_a_teammates_merged_rename_does_not_block_a_harmless_pull_request(site, monkeypatch, tmp_path):
    checkout = shutil.copytree(EXAMPLES / "shop", tmp_path / "checkout")
    shutil.copytree(EXAMPLES / "pull_requests/41", checkout, dirs_exist_ok=True)
    (checkout / ".gitignore").write_text("target")
    repository = Repository(checkout)
    repository.commit({})
    repository.git("switch", "-c", "feature")
    repository.commit({"README.md": "words"})
    target = shutil.copytree(HARMFUL.parent, checkout / "target")
    assert wait(site, monkeypatch, target).exit_code == 1
    scoped = wait(site, monkeypatch, target, options=["--scope-git", "main"])
    assert scoped.exit_code == 0
    assert "Set aside" in scoped.stdout
