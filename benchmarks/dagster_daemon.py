"""Puts the ready code location through a busy day under a real `dagster dev`, with its daemon and processes.

    python -m benchmarks.dagster_daemon [--pull-requests 20] [--s3]

Everything listens on 127.0.0.1. `--s3` needs s3fs, and SeaweedFS's `weed` on the PATH.
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
import httpx
from dagster_graphql import DagsterGraphQLClient

from dbt_reach import demo
from dbt_reach.dagster.asset_keys import IMPACT_REPORT
from dbt_reach.deployment.folder import Folder
from dbt_reach.deployment.layout import Store
from dbt_reach.files import store
from tests.fake_metabase import API_KEY
from tests.manual import stand_in_metabase
from tests.s3_server import s3_server, variables

ROOT = Path(__file__).parents[1]
PATIENCE = 1800
INSTANCE = (ROOT / "dagster_defs" / "dagster.yaml").read_text() + "concurrency: {runs: {max_concurrent_runs: 4}}\n"
RESOURCES = """{ allTopLevelResourceDetailsOrError(
  repositorySelector: {repositoryName: "__repository__", repositoryLocationName: "dbt_reach"}
) { ... on ResourceDetailsList { results { name configuredValues { key value } } } } }"""


def until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(1)
    return found


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success


@contextmanager
def server(command, probe, log, folder=ROOT):
    """Runs a command that takes `-p PORT` in a process group of its own, and yields the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = subprocess.Popen([*command, "-p", str(port)], cwd=folder, stdout=log, stderr=log, start_new_session=True)
    try:
        until(lambda: process.poll() is not None or answers(f"http://127.0.0.1:{port}{probe}"), command[0])
        assert process.poll() is None, f"{command[0]} did not start"
        yield port
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def ended(instance, run_id):
    return until(lambda: (run := instance.get_run_by_id(run_id)).is_finished and run, "a run to end")


def kill_a_refresh(client, instance, stand_in, shared):
    before = shared.metabase.latest()
    data = store.read(shared.metabase.location(before))
    stand_in.requests.clear()
    stand_in.latency = 5
    stand_in.handle_error = lambda *_: None  # the killed step hangs up
    run_id = client.submit_job_execution("refresh_snapshots")
    until(lambda: len(stand_in.requests) > 1, "the extract to be under way")
    starts = instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_START)
    (extract,) = (entry for entry in starts if entry.step_key == "dbt_reach__metabase_snapshot")
    os.kill(extract.dagster_event.pid, signal.SIGKILL)
    stand_in.latency = 0
    assert ended(instance, run_id).is_failure
    assert (shared.metabase.latest(), store.read(shared.metabase.location(before))) == (before, data)
    print("A refresh killed during its extract failed, and left the snapshot as it was.")


def submit_at_once(count, instance, scratch):
    started, jobs = time.monotonic(), []
    for number in range(1, count + 1):
        harmful = number % 2 == 1
        # A column name of its own shows that each report is this pull request's.
        example, column = (demo.BLOCKED, "paid_amount") if harmful else (demo.PASSING, "payment_count")
        manifest, own = scratch / f"manifest-{number}.json", f"{column}_{number}_only"
        manifest.write_text(example.manifest.read_text().replace(column, own))
        options = [f"--pr={number}", f"--commit=c{number}", f"--manifest={manifest}", f"--timeout={PATIENCE}"]
        command = [sys.executable, "-m", "dbt_reach", "submit", "--wait", *options]
        jobs.append((harmful, own, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)))
    for harmful, own, job in jobs:
        output = job.communicate()[0].decode()
        assert job.returncode == harmful and own in output, output
    seconds = time.monotonic() - started

    runs = instance.get_runs(dg.RunsFilter(job_name="assess_pull_request"))
    succeeded = {run.tags["dagster/partition"] for run in runs if ended(instance, run.run_id).is_success}
    harmless = {str(number) for number in range(2, count + 1, 2)}
    checks = instance.event_log_storage.get_asset_check_partition_info([dg.AssetCheckKey(IMPACT_REPORT, "policy")])
    passed = {check.partition_key for check in checks if check.latest_execution_status.value == "SUCCEEDED"}
    opened = instance.get_materialized_partitions(dg.AssetKey(["dbt_reach", "deploy_gate"]))
    assert len(runs) == len(checks) == count
    assert succeeded == passed == opened == harmless
    print(f"{count} of {count} pull requests got their own verdict, check and gate in {seconds:.0f} s.")


def look_for_credentials(port, location, scratch):
    ui = httpx.post(f"http://127.0.0.1:{port}/graphql", json={"query": RESOURCES}, timeout=120).content
    assert b"dbt_reach_metabase" in ui, ui
    stored = [store.read(Folder(location).file(name)) for name in Folder(location).files()]
    logs = [path.read_bytes() for path in scratch.rglob("*") if path.is_file()]
    for secret in (API_KEY.encode(), b"deployment-secret-key"):
        assert not any(secret in data for data in (ui, *stored, *logs))
    print(f"No credential in the UI's resource data, {len(stored)} stored files, or Dagster's storage and logs.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pull-requests", type=int, default=20)
    parser.add_argument("--s3", action="store_true", help="keep the store on an S3 server, not in a folder")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (scratch / "dagster.yaml").write_text(INSTANCE)
        log = stack.enter_context((scratch / "servers.log").open("wb", buffering=0))
        stand_in = stack.enter_context(stand_in_metabase())
        location = str(scratch / "store")
        if arguments.s3:
            disk = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            os.environ.update(variables(stack.enter_context(s3_server(disk))))
            location = "s3://bucket/store"
        os.environ.update(
            PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            DAGSTER_HOME=str(scratch),
            DAGSTER_DISABLE_TELEMETRY="1",
            DBT_REACH_STORE=location,
            DBT_REACH_AUTOSTART="1",
            DBT_REACH_ARTIFACTS=str(demo.PRODUCTION),
            DBT_REACH_POLICY=str(demo.POLICY),
            METABASE_URL=stand_in.url,
            METABASE_API_KEY=API_KEY,
            METABASE_DATABASE_ID=str(demo.DATABASE_ID),
        )
        instance = stack.enter_context(dg.DagsterInstance.get())
        port = stack.enter_context(server(["dagster", "dev", "-h", "127.0.0.1"], "/server_info", log))
        client = DagsterGraphQLClient("127.0.0.1", port_number=port)
        assert ended(instance, client.submit_job_execution("refresh_snapshots")).is_success
        print(f"Store: {store.shown(location)}. The first refresh succeeded.")
        kill_a_refresh(client, instance, stand_in, Store(location))
        submit_at_once(arguments.pull_requests, instance, scratch)
        look_for_credentials(port, location, scratch)


if __name__ == "__main__":
    main()
