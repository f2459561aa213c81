"""Walks through the gate in Chromium, as a team would meet it, and fails at the first thing that is not so.

    python -m benchmarks.dagster_ui [--screenshots FOLDER]

It runs the definitions.py and the `submit` line of docs/dagster.md as printed, under `dagster dev`, with real dbt
assets and the store on a SeaweedFS server. It needs `weed`, `chromium` and s3fs. All listen on 127.0.0.1.
"""

import argparse
import os
import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import dagster as dg
import yaml
from playwright.sync_api import expect, sync_playwright

from benchmarks.dagster_daemon import ROOT, ended, server, until
from dbt_reach import demo
from dbt_reach.dagster import DEPLOY_GATE
from tests.fake_metabase import API_KEY
from tests.manual import PATH, Origin, shell, snippets, stand_in_metabase
from tests.s3_server import s3_server, variables

STORE = "s3://bucket/dbt-reach"
LOCATION = "/locations/definitions.py"
REPORT = "/assets/dbt_reach/impact_report"
INSTANCE = (ROOT / "dagster_defs/dagster.yaml").read_text() + "run_retries: {enabled: true, max_retries: 1}\n"
# The manual's definitions give dashboards no meta, so the rule is about all of them.
POLICY = demo.POLICY.read_text().replace("meta: {key: tier, op: eq, value: executive}", "all: []")
PATIENCE_MS = 180_000


class Walk:
    def __init__(self, folder, origin, instance, page, address, screenshots):
        self.folder, self.origin, self.instance = folder, origin, instance
        self.page, self.address, self.screenshots = page, address, screenshots

    def open(self, path):
        self.page.goto(self.address + path)

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def press(self, name):
        self.page.get_by_role("button", name=name).last.click()

    def passed(self, name, claim):
        if self.screenshots:
            self.page.screenshot(path=self.screenshots / f"{name}.png")
        print(claim, flush=True)

    def launchpad(self, job):
        """Opens it, and returns the config that it offers."""
        self.open(f"{LOCATION}/jobs/{job}")
        self.page.get_by_role("button", name="Materialize all").click(modifiers=["Shift"])
        self.sees("No errors")
        return yaml.safe_load(self.editor().evaluate("editor => editor.CodeMirror.getValue()"))

    def editor(self):
        return self.page.get_by_role("dialog").locator(".CodeMirror").last

    def type_config(self, config):
        self.editor().evaluate("(editor, text) => editor.CodeMirror.setValue(text)", yaml.safe_dump(config))

    def runs(self, job):
        return self.instance.get_runs(dg.RunsFilter(job_name=job))

    def launched_by(self, action):
        """The run that the action starts, once it has ended."""
        before = {run.run_id for run in self.instance.get_runs()}
        action()

        def new_runs():
            self.page.wait_for_timeout(500)  # the page's requests pass its route only while Playwright is waiting
            return [run for run in self.instance.get_runs() if run.run_id not in before]

        return ended(self.instance, until(new_runs, "a run", 180)[-1].run_id)

    def deployed(self):
        return shell("git rev-parse HEAD", self.folder / "shop").stdout.strip()

    def submit(self, branch):
        """As pull request 41, with CI's own key. Returns the exit code and the run."""
        checkout = self.folder / f"ci-{branch}"
        if not checkout.exists():
            self.origin.clone(checkout, branch)
        (script,) = snippets("dagster.md", "sh")
        done = shell(script, checkout, **variables(os.environ["AWS_ENDPOINT_URL"], "ci"))
        assert done.returncode in (0, 1), done.stdout
        return done.returncode, ended(self.instance, self.runs("assess_pull_request")[0].run_id)


def nothing_starts_on_a_laptop(walk):
    walk.open("/automation")
    walk.sees("pull_requests")
    expect(walk.page.get_by_role("checkbox", checked=True)).to_have_count(0)
    walk.passed("automation", "Under `dagster dev`, no schedule or sensor starts by itself.")
    walk.open(f"{LOCATION}/sensors/pull_requests")
    walk.sees("Sensor has never run")
    walk.page.get_by_role("row", name="Running").locator("label").click()
    walk.page.wait_for_timeout(3000)
    until(lambda: [state for state in walk.instance.all_instigator_state() if state.is_running], "the sensor", 180)


def the_refresh_launches_from_its_launchpad(walk):
    config = walk.launchpad("refresh_snapshots")
    assert "********" not in str(config) and "resources" not in config, config
    config["ops"]["dbt_reach__metabase_snapshot"]["config"]["max_fall"] = 1
    walk.type_config(config)
    walk.sees("No errors")
    walk.passed("launchpad", "The refresh's launchpad opens valid, with no key in it.")
    assert walk.launched_by(lambda: walk.press(re.compile("Materialize$"))).is_success
    print("Launched with `max_fall: 1`, it succeeded.")


def dashboards_are_found_by_title(walk):
    walk.open("/deployment/locations")
    walk.press("Reload all")
    walk.sees("reloaded")
    walk.open("/assets/metabase/dashboard/1")
    walk.sees("Executive overview")
    walk.page.keyboard.press("/")
    walk.page.keyboard.type("Account management")
    walk.sees("metabase/Account_management")
    walk.passed("search", "A search for a dashboard's title finds it.")
    walk.open("/assets?asset-selection=key%3A%22metabase%2F*%22&view=flat")
    walk.sees("Executive overview")
    walk.passed("catalog", "The catalog shows titles as they are.")


def a_pass_deploys_and_a_block_does_not(walk):
    status, walk.superseded = walk.submit("42")
    assert (status, walk.superseded.is_success, walk.deployed()) == (0, True, walk.origin.tip("42"))
    status, blocked = walk.submit("41")
    assert (status, blocked.is_failure, walk.deployed()) == (1, True, walk.origin.tip("42"))
    until(lambda: walk.instance.get_run_by_id(blocked.run_id).tags.get("dagster/will_retry") == "false", "no retry", 60)
    walk.open(f"/runs/{blocked.run_id}?logs=BLOCK")
    walk.sees("Revenue by month")
    walk.passed("log", "A passing commit was deployed. A blocked one was not, was not retried, and its log says why.")
    walk.open(f"{REPORT}?view=checks&checkDetail=rule_protect_executive_dashboards")
    walk.sees(re.compile("reaches .*(Executive overview|Account management)"))
    walk.passed("rule", "The rule's check names the dashboard.")


def the_launchpad_cannot_open_the_gate(walk):
    walk.launchpad("assess_pull_request")
    walk.type_config({"resources": {"dbt_reach": {"config": {"store": STORE, "fail_on": "none"}}}})
    walk.sees("unexpected config entr")
    walk.passed("settings", "The launchpad refuses `fail_on: none`.")


def a_superseded_run_shows_the_block(walk):
    walk.open(f"/runs/{walk.superseded.run_id}")
    again = walk.launched_by(lambda: walk.press("Re-execute all"))
    assert again.is_failure and walk.deployed() == walk.origin.tip("42")
    walk.open(f"{REPORT}?view=checks&checkDetail=policy")
    walk.sees(walk.origin.tip("41"))
    walk.sees("something that runs today will fail")
    walk.passed("superseded", "Re-executing the superseded commit shows the newest one's block.")
    walk.open("/assets/dbt_reach/deploy_gate?view=partitions&partition=41")
    walk.sees("Failed (1)")
    walk.passed("gate", "The gate's partition shows as failed, though an earlier commit had passed.")


def a_green_gate_deploys_nothing(walk):
    walk.instance.report_runless_asset_event(dg.AssetMaterialization(DEPLOY_GATE, partition="41"))
    walk.open("/assets/dbt_reach/deploy_gate")
    walk.sees("approves nothing")
    walk.open("/assets/deploy?view=partitions&partition=41")
    walk.press("Materialize")
    walk.sees("Launch runs to materialize")
    walk.passed("materialize", "The gate's description says that turning it green approves nothing.")
    alone = walk.launched_by(lambda: walk.press(re.compile("Launch 1 run|Launch backfill")))
    assert alone.is_failure and walk.deployed() == walk.origin.tip("42")
    walk.open(f"/runs/{alone.run_id}")
    walk.sees("The gate is shut")
    walk.passed("alone", "With the gate reported green, the deploy launched alone still fails.")


STEPS = (
    nothing_starts_on_a_laptop,
    the_refresh_launches_from_its_launchpad,
    dashboards_are_found_by_title,
    a_pass_deploys_and_a_block_does_not,
    the_launchpad_cannot_open_the_gate,
    a_superseded_run_shows_the_block,
    a_green_gate_deploys_nothing,
)


def start(stack, screenshots):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    origin = Origin(folder / "origin")
    assert shell("dbt build", origin.clone(folder / "shop")).returncode == 0
    (folder / "definitions.py").write_text(snippets("dagster.md", "python")[0])
    (folder / "dagster.yaml").write_text(INSTANCE)
    (folder / "dbt-reach.policy.yml").write_text(POLICY)
    endpoint = stack.enter_context(s3_server(folder / "s3"))
    metabase = stack.enter_context(stand_in_metabase())
    os.environ.update(variables(endpoint), PATH=PATH, DAGSTER_HOME=str(folder), DAGSTER_DISABLE_TELEMETRY="1")
    os.environ.update(DBT_REACH_STORE=STORE, METABASE_URL=metabase.url, METABASE_API_KEY=API_KEY)
    instance = stack.enter_context(dg.DagsterInstance.get())
    log = stack.enter_context((folder / "servers.log").open("wb", buffering=0))
    command = ["dagster", "dev", "-f", "definitions.py", "-h", "127.0.0.1"]
    address = f"http://127.0.0.1:{stack.enter_context(server(command, '/server_info', log, folder))}"
    browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    page.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    return Walk(folder, origin, instance, page, address, screenshots)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--screenshots", type=Path, metavar="FOLDER")
    with ExitStack() as stack:
        walk = start(stack, parser.parse_args().screenshots)
        for step in STEPS:
            step(walk)


if __name__ == "__main__":
    main()
