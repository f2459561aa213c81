"""The Action and the selector, with real git, dbt and actionlint, on the shop project."""

import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import yaml

from tests.actions import ACTION, ROOT, Runner
from tests.send.hosts import Host

TRUTH = Path(__file__).parents[3] / "shared/truth"
SHOP = TRUTH / "shop"
ENV = os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
ENV["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{ENV['PATH']}"


def run(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, env=ENV, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Checkout:
    """A repository with the dbt project in a subfolder."""

    def __init__(self, root):
        self.root, self.dbt, self.snapshots = root / "repository", root / "repository/transform", root / "snapshots"

    def git(self, *arguments):
        return run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments, cwd=self.root)

    def commit(self, *cases):
        for case in cases:
            self.git("apply", "--directory=transform", SHOP / "cases" / case / "change.patch")
        self.git("add", ".")
        self.git("commit", "-m", "edit")

    def compile(self):
        run("dbt", "compile", cwd=self.dbt)


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("production"))
    shutil.copytree(SHOP / "project", checkout.dbt)
    (checkout.root / ".gitignore").write_text("target\nlogs\n*.duckdb\n.user.yml\n")
    checkout.git("init", "-b", "main")
    checkout.commit()
    with duckdb.connect(checkout.dbt / "warehouse.duckdb") as warehouse:
        warehouse.execute((SHOP / "raw.sql").read_text())
    run("dbt", "build", "--exclude-resource-type", "test", cwd=checkout.dbt)
    run("dbt", "docs", "generate", cwd=checkout.dbt)
    artifacts = ["--manifest", "target", "--catalog", "target"]
    run("dbt-reach", "dbt-extract", *artifacts, "-o", checkout.snapshots / "dbt.snapshot", cwd=checkout.dbt)
    serve = [sys.executable, "-u", TRUTH / "fake_metabase.py", SHOP / "instance.json"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as metabase:
        try:
            url = next(word for word in metabase.stdout.readline().split() if word.startswith("http"))
            access = ["--metabase-url", url, "--metabase-api-key", "mb_benchmark_key", "--database-id", "2"]
            output = checkout.snapshots / "metabase.json"
            run("dbt-reach", "metabase-extract", *access, *artifacts, "-o", output, cwd=checkout.dbt)
        finally:
            metabase.terminate()
    return checkout


@pytest.fixture
def checkout(production, tmp_path):
    shutil.copytree(production.root.parent, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    return Checkout(tmp_path)


def inputs(checkout):
    return {
        "working-directory": "transform",
        "base-snapshot": checkout.snapshots / "dbt.snapshot",
        "metabase": checkout.snapshots / "metabase.json",
        "scope-git": "main",
    }


def test_two_pushes_leave_one_comment(checkout, tmp_path):
    with Host() as host:
        runner = Runner(checkout.root, tmp_path / "runner", host, install=True)
        checkout.git("switch", "-c", "feature")
        checkout.commit("rename-mart-column")
        checkout.compile()
        first = runner.run(inputs(checkout))
        assert (first.exit_code, first.outputs["verdict"]) == (1, "block"), first.log
        assert "::error file=transform/models/" in first.log
        assert ["Block" in comment["body"] for comment in host.comments] == [True]

        checkout.git("revert", "--no-edit", "HEAD")
        checkout.commit("formatting")
        checkout.compile()
        second = runner.run(inputs(checkout))
        assert (second.exit_code, second.outputs["verdict"]) == (0, "allow"), second.log
        assert second.outputs["has_rebuild"] == "true"  # a rewritten model is still built and tested
        assert ["Allow" in comment["body"] for comment in host.comments] == [True]


@pytest.mark.parametrize("case", ["macro-edit", "var-edit"])
def test_a_branch_answers_for_its_own_edit_but_not_for_what_main_has_not_deployed(checkout, tmp_path, case):
    checkout.commit("drop-column-behind-field-filter")
    checkout.git("switch", "-c", "feature")
    checkout.commit(case)
    checkout.compile()
    with Host() as host:
        runner = Runner(checkout.root, tmp_path / "runner", host)
        assert runner.run(inputs(checkout) | {"scope-git": ""}).exit_code == 1
        scoped = runner.run(inputs(checkout))
    assert (scoped.exit_code, scoped.outputs["verdict"]) == (0, "warn"), scoped.log
    alone = impact(case, tmp_path, "--metabase", checkout.snapshots / "metabase.json")
    report = json.loads(Path(scoped.outputs["report"]).read_text())
    for key in ("nodes", "cards", "exposures"):
        assert effects(report[key]) == effects(alone[key])


def effects(items):
    return {(item["name"], item["effect"]) for item in items}


def impact(case, folder, *options):
    """The report on one of the stored cases."""
    base = {"--base-manifest": SHOP / "base/manifest.json.xz", "--base-catalog": SHOP / "base/catalog.json.xz"}
    for option, packed in (base | {"--manifest": SHOP / "cases" / case / "manifest.json.xz"}).items():
        (folder / option[2:]).write_bytes(lzma.decompress(packed.read_bytes()))
        options = (*options, option, option[2:])
    return json.loads(run("dbt-reach", "impact", *options, "--fail-on", "none", "--format", "json", cwd=folder))


@pytest.mark.parametrize(
    "case",
    ["where-in-staging", "drop-staging-column-unfixed", "logic-in-ephemeral", "seed-edit", "add-model", "macro-edit"],
)
def test_dbt_selects_what_the_report_says(checkout, tmp_path, case):
    checkout.commit(case)
    report = impact(case, tmp_path, "--save", "selector", "selector.txt")
    selector = (tmp_path / "selector.txt").read_text().strip()
    listed = run("dbt", "ls", "-q", "--select", selector, "--output", "json", cwd=checkout.dbt)
    selected = {json.loads(line)["unique_id"] for line in listed.splitlines()}
    reported = {item["unique_id"] for item in report["nodes"] + report["changes"]}
    built = ("model.", "seed.", "snapshot.")
    assert {id for id in selected if id.startswith(built)} == {id for id in reported if id.startswith(built)} != set()
    assert {id for id in reported if id.startswith("test.")} <= selected


def test_actionlint_accepts_the_recipes_and_their_use_of_the_action(tmp_path):
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    run("git", "init", cwd=tmp_path)
    shutil.copy(ROOT / "action.yml", tmp_path)
    for recipe in (ROOT / "docs/recipes").glob("github-*.yml"):
        # actionlint reads the metadata and inputs only of a local action.
        (workflows / recipe.name).write_text(recipe.read_text().replace("OWNER/dbt-reach@main", "./"))
    # Nor does it look inside a composite action's steps, so they are given as a workflow too.
    declared = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": declared}}, "jobs": {"action": job}}
    (workflows / "action-steps.yml").write_text(yaml.safe_dump(steps))
    assert shutil.which("shellcheck"), "actionlint skips the scripts without shellcheck"
    run("actionlint", cwd=tmp_path)
