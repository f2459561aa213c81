"""A Dagster deployment in this process: real jobs, sensors and storage, with the test in place of the daemon."""

import json
from datetime import timedelta
from pathlib import Path

import dagster as dg

from dbt_reach import demo
from dbt_reach.bi.snapshot import dump_snapshot, load_snapshot
from dbt_reach.dagster import PULL_REQUESTS, DbtReachResource, build_dbt_reach_defs
from dbt_reach.dagster.example import example_metabase
from dbt_reach.deployment.layout import Store

EXAMPLES = Path(__file__).parents[2] / "examples"
HARMFUL, HARMLESS = demo.BLOCKED.manifest, demo.PASSING.manifest


class Deployment:
    def __init__(self, store, instance):
        self.location, self.store, self.instance = str(store), Store(store), instance
        self.load()

    def load(self, own=None, settings=None, **options):
        """Loads the definitions, merged with the user's `own`."""
        resource = DbtReachResource(**{"store": self.location, "policy": str(demo.POLICY)} | (settings or {}))
        options = {"production": demo.PRODUCTION, "metabase": example_metabase()} | options
        self.defs = dg.Definitions.merge(build_dbt_reach_defs(resource, **options), own or dg.Definitions())
        return self

    def run(self, job, **options):
        return self.defs.resolve_job_def(job).execute_in_process(
            instance=self.instance, raise_on_error=False, **options
        )

    def alone(self, key, pull_request=None, **options):
        """What Materialize does in the UI."""
        job = self.defs.resolve_implicit_global_asset_job_def()
        return job.execute_in_process(
            instance=self.instance, raise_on_error=False, asset_selection=[key], partition_key=pull_request, **options
        )

    def requests(self, sensor="pull_requests"):
        instance = {"instance": self.instance, "instance_ref": self.instance.get_ref()}
        with dg.build_sensor_context(definitions=self.defs, **instance) as context:
            tick = self.defs.resolve_sensor_def(sensor).evaluate_tick(context)
        for added in tick.dynamic_partitions_requests:
            self.instance.add_dynamic_partitions(PULL_REQUESTS.name, added.partition_keys)
        return tick.run_requests

    def launch(self, request, job="assess_pull_request"):
        tags = {**request.tags, "dagster/run_key": request.run_key}
        return self.run(job, partition_key=request.partition_key, tags=tags)

    def age_metabase_snapshot(self, hours):
        snapshots = self.store.metabase
        snapshot = load_snapshot(snapshots.location(snapshots.latest()))
        snapshot.generated_at -= timedelta(hours=hours)
        snapshots.publish(dump_snapshot(snapshot), snapshot.generated_at, snapshots.latest().counts)

    def assess(self, pull_request, manifest, commit="c1"):
        self.store.inbox.submit(pull_request, commit, manifest)
        (request,) = self.requests()
        return self.launch(request)


def uncompiled(manifest, folder, prefix):
    """A copy of a manifest in `folder`, with no compiled SQL for the nodes whose names start with `prefix`."""
    document = json.loads(manifest.read_text())
    for node in document["nodes"].values():
        if node["name"].startswith(prefix):
            node.pop("compiled_code", None)
    (folder / "manifest.json").write_text(json.dumps(document))
    return folder


def materialized(result):
    return {event.asset_key.path[-1] for event in result.get_asset_materialization_events()}


def metadata(result, asset):
    (event,) = (e for e in result.get_asset_materialization_events() if e.asset_key.path[-1] == asset)
    return {name: entry.value for name, entry in event.materialization.metadata.items()}


def failed_checks(result):
    return {
        check.check_name: check.severity.value for check in result.get_asset_check_evaluations() if not check.passed
    }


def explanation(result):
    """Everything that a failed run says about why."""
    checks = [check.description or "" for check in result.get_asset_check_evaluations() if not check.passed]
    return "\n".join(checks + [event.step_failure_data.error.to_string() for event in result.get_step_failure_events()])
