"""The recipes and the snippets of docs/ci.md, run as printed with real git, dbt and dbt-reach.

Installing is skipped, and a script stands in for GitHub's `gh`.
"""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import dagster as dg
import pytest
import yaml

from dbt_reach.ci.recipes import recipe
from dbt_reach.deployment.layout import Store
from tests import s3_server
from tests.actions import Runner, expand
from tests.fake_metabase import API_KEY
from tests.manual import PATH, ROOT, Origin, shell, snippets, stand_in_metabase
from tests.orchestration.conftest import PRIVATE
from tests.orchestration.deployment import Deployment
from tests.send.hosts import TOKEN, Host

pytestmark = pytest.mark.slow

GH = f"""#!{sys.executable}
import json, os, shutil, sys

words, runs = sys.argv[1:], json.loads(os.environ["RUNS"])
options = dict(zip(words, words[1:]))
if words[:2] == ["run", "list"]:
    print(*(id for id, run in runs.items() if options.get("--event", run["event"]) == run["event"]), sep="\\n")
elif words[:2] == ["run", "download"]:
    shutil.copytree(runs[words[2]].get("artifact") or sys.exit("no artifact"), options["--dir"])
elif words[:2] == ["run", "view"]:
    print("completed")
else:
    print("gh", *words)
"""
NEWER_MODEL = {"models/marts/coupons.sql": "select coupon from {{ ref('orders') }}"}
APPROVERS = '    approvers: ["@finance"]\n    on_missing_meta'


class Team:
    def __init__(self, folder):
        self.folder, self.origin = folder, Origin(folder / "origin")
        self.production = self.origin.clone(folder / "production")
        (folder / "bin").mkdir()
        # The shop has no packages, and each start of dbt takes seconds.
        dbt = f'#!/bin/sh\n[ "$1" = deps ] || exec {shutil.which("dbt", path=PATH)} "$@"'
        for name, script in {"gh": GH, "dbt": dbt, **dict.fromkeys(("pip", "pipx", "uv"), "#!/bin/sh")}.items():
            (folder / "bin" / name).write_text(script)
            (folder / "bin" / name).chmod(0o755)
        self.variables = {"PATH": f"{folder / 'bin'}:{PATH}", "RUNS": "{}", "GITHUB_REF_NAME": "main"}

    def run(self, script, cwd, **variables):
        return shell(script, cwd, **self.variables | variables)

    def workflow(self, name, cwd, context, runner=None, **variables):
        """Runs the steps of a workflow's one job. Returns the exit code and the log."""
        (job,) = yaml.safe_load(recipe(name))["jobs"].values()
        status, log = 0, ""
        for step in job["steps"]:
            if status and "cancelled" not in step.get("if", ""):
                continue
            if "run" in step:
                own = {name: expand(value, context) for name, value in step.get("env", {}).items()}
                done = self.run(step["run"], cwd, **variables | own)
                status, log = status or done.returncode, log + done.stdout
            elif step["uses"].startswith("OWNER/"):
                done = runner.run({name: expand(value, context) for name, value in step["with"].items()})
                status, log = done.exit_code, log + done.log
        return status, log

    def gitlab(self, name, cwd, **variables):
        jobs = yaml.safe_load(recipe("gitlab-ci.yml"))
        done = self.run("\n".join(jobs[".dbt-reach"]["before_script"] + jobs[name]["script"]), cwd, **variables)
        after = self.run("\n".join(jobs[name].get("after_script", [])), cwd, **variables)
        return done.returncode, done.stdout + after.stdout


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """After the first run of the snapshots workflow."""
    team = Team(tmp_path_factory.mktemp("team"))
    assert team.run("dbt build", team.production).returncode == 0
    with stand_in_metabase() as server:
        context = {"vars.METABASE_URL": server.url, "secrets.METABASE_API_KEY": API_KEY}
        status, log = team.workflow("github-snapshots.yml", team.production, context)
    assert status == 0, log
    return team


@pytest.fixture(scope="module")
def parsed(team):
    """A checkout of the harmful pull request, with production's files where the snippets expect them."""
    checkout = team.origin.clone(team.folder / "parsed", "41")
    assert team.run("dbt parse", checkout).returncode == 0
    shutil.copy(team.production / "snapshots/dbt.snapshot", checkout / "dbt_snapshot.json")
    shutil.copytree(team.production / "target", checkout / "prod")
    shutil.copy(team.production / "warehouse.duckdb", checkout)
    return checkout


@pytest.fixture
def host():
    with Host() as host:
        yield host


def test_the_recipes_in_docs_are_those_of_the_package():
    names = sorted(path.name for path in (ROOT / "dbt_reach/ci/recipes").glob("*.yml"))
    assert [(ROOT / "docs/recipes" / name).read_text() for name in names] == list(map(recipe, names))
    assert all(f"recipes/{name}" in (ROOT / "docs/ci.md").read_text() for name in names)


def test_a_pull_request_needs_no_secret_and_never_takes_a_forks_snapshots(team, host, tmp_path):
    assert "secrets." not in json.dumps(yaml.safe_load(recipe("github-pull-request.yml")))
    runs = {
        "30": {"event": "pull_request", "artifact": str(team.origin.root)},
        "20": {"event": "schedule"},
        "10": {"event": "workflow_dispatch", "artifact": str(team.production / "snapshots")},
    }
    checkout, temp = team.origin.clone(tmp_path / "checkout", "41"), tmp_path / "runner"
    (checkout / "dbt-reach.policy.yml").unlink()
    runner = Runner(checkout, temp, host, base="main")
    context = {"github.base_ref": "main", "runner.temp": str(temp)}
    offline = {"SHOP_WAREHOUSE": str(tmp_path / "nowhere/warehouse.duckdb"), "RUNNER_TEMP": str(temp)}
    status, log = team.workflow("github-pull-request.yml", checkout, context, runner, RUNS=json.dumps(runs), **offline)
    assert status == 1, log
    (comment,) = host.comments
    assert "Revenue by month" in comment["body"]
    assert "dbt-reach.policy.yml" in comment["body"]
    assert "::error file=models/marts/orders.sql,line=" in log
    assert not (tmp_path / "nowhere").exists()


def test_in_a_merge_queue_a_pull_request_answers_only_for_itself(team, host, tmp_path):
    checkout, temp = team.origin.clone(tmp_path / "checkout", "41"), tmp_path / "runner"
    (checkout / "README.md").write_text("The next in the queue.")
    runner = Runner(checkout, temp, host)
    queued = {"head_ref": "refs/heads/gh-readonly-queue/main/pr-12-0123abc"}
    (temp / "event.json").write_text(json.dumps({"merge_group": queued}))
    runner.context["github.event.merge_group.base_ref"] = "refs/heads/main"
    context = {"github.event.merge_group.base_sha": team.origin.tip("41"), "runner.temp": str(temp)}
    runs = json.dumps({"10": {"event": "schedule", "artifact": str(team.production / "snapshots")}})
    status, log = team.workflow("github-pull-request.yml", checkout, context, runner, RUNS=runs, RUNNER_TEMP=str(temp))
    assert (status, "Set aside" in log) == (0, True), log
    assert "merge_group" in yaml.safe_load(recipe("github-pull-request.yml"))[True]  # YAML reads `on` as true


def test_gitlab_judges_the_merge_so_a_branch_behind_main_cannot_drop_what_a_newer_model_reads(team, tmp_path):
    team.origin.git("switch", "-c", "newer", "main")
    team.origin.commit(NEWER_MODEL)
    team.origin.git("switch", "main")
    store = {"SNAPSHOTS": str(tmp_path / "store")}
    with stand_in_metabase() as server:
        access = {"METABASE_URL": server.url, "METABASE_API_KEY": API_KEY}
        status, log = team.gitlab("dbt-reach-snapshots", team.production, **store, **access)
    assert status == 0, log
    with Host("gitlab") as host:
        job = {"GITLAB_CI": "true", "CI_API_V4_URL": host.url, "CI_PROJECT_ID": "acme/shop", "GITLAB_TOKEN": TOKEN}
        job |= {"CI_MERGE_REQUEST_IID": "12", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "newer", "GITHUB_ACTIONS": ""}
        status, log = team.gitlab("dbt-reach", team.origin.clone(tmp_path / "checkout", "42"), **store, **job)
    assert status == 1, log
    assert "coupons" in host.comments[0]["body"]


def test_the_submit_recipe_comments_with_dagsters_verdict(team, host, tmp_path):
    checkout = team.origin.clone(tmp_path / "checkout", "41")
    runner = Runner(checkout, tmp_path / "runner", host)
    request = {"number": "12", "head.sha": team.origin.tip("41"), "user.login": "author"}
    context = {f"github.event.pull_request.{key}": value for key, value in request.items()}
    context |= {"vars.DBT_REACH_STORE": str(tmp_path / "store"), "github.token": TOKEN}
    job = runner.env | team.variables | {"GITHUB_BASE_REF": "main"}
    with dg.DagsterInstance.local_temp(str(tmp_path / "runner"), overrides=PRIVATE) as instance:
        site = Deployment(tmp_path / "store", instance).load(production=team.production / "target")
        assert site.run("refresh_snapshots").success
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(team.workflow, "github-submit.yml", checkout, context, **job)
            while not wait([running], timeout=1).done:
                for request in site.requests():
                    site.launch(request)
    status, log = running.result()
    assert status == 1, log
    assert "Revenue by month" in host.comments[0]["body"]
    inbox = Store(tmp_path / "store").inbox
    assert inbox.author(inbox.find("12")) == "author"


def test_a_review_runs_the_check_again_and_a_deploy_starts_the_snapshots(team):
    runs = json.dumps({"30": {"event": "pull_request"}, "40": {"event": "merge_group"}})
    assert team.workflow("github-review.yml", team.folder, {}, RUNS=runs) == (0, "gh run rerun 30\n")
    assert team.workflow("github-after-deploy.yml", team.folder, {}) == (0, "gh workflow run dbt-reach-snapshots.yml\n")


def test_the_manuals_commands(team, parsed, host, tmp_path):
    sending, approving, building = snippets("ci.md", "sh")
    job = Runner(parsed, tmp_path, host).env | team.variables | {"GITHUB_TOKEN": TOKEN}
    assert team.run(sending, parsed, **job).returncode == 0
    assert len(host.comments) == 1
    host.review("finance")
    assert "1 approval of the assessed commit" in team.run(approving, parsed, **job).stdout
    built = team.run(building, parsed)
    assert built.returncode == 0, built.stdout
    assert ("analytics.orders" in built.stdout, "analytics.stg_orders" in built.stdout) == (True, False)


@pytest.mark.skipif(bool(s3_server.MISSING), reason=str(s3_server.MISSING))
def test_the_manuals_action_step_reads_s3_and_an_owners_review_lifts_the_block(team, parsed, host, tmp_path):
    policy = (parsed / "dbt-reach.policy.yml").read_text().replace("    on_missing_meta", APPROVERS)
    rule_on_any_dashboard = policy.replace("meta: {key: tier, op: eq, value: executive}", "all: []")
    team.origin.git("switch", "-c", "approvers", "main")
    team.origin.commit({"dbt-reach.policy.yml": rule_on_any_dashboard})
    team.origin.git("switch", "main")
    ((step,),) = map(yaml.safe_load, snippets("ci.md", "yaml"))
    runner = Runner(parsed, tmp_path / "runner", host, base="approvers")  # a branch that the checkout has to fetch
    with s3_server.s3_server(tmp_path / "s3") as endpoint:
        runner.env |= s3_server.variables(endpoint)
        copy = "import sys; from dbt_reach.files import store; store.publish(sys.argv[2], store.read(sys.argv[1]))"
        for name, file in (("base-snapshot", "dbt.snapshot"), ("metabase", "metabase.json")):
            upload = f"python -c '{copy}' snapshots/{file} {step['with'][name]}"
            assert team.run(upload, team.production, **s3_server.variables(endpoint)).returncode == 0
        blocked = runner.run(step["with"])
        host.review("finance")
        approved = runner.run(step["with"])
    assert (blocked.exit_code, approved.exit_code) == (1, 0), blocked.log + approved.log
