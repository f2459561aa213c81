"""Runs the steps of action.yml as GitHub's runner does, on a pull request of the stand-in host."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.send.hosts import TOKEN

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def expand(text, context):
    """Fills in GitHub's expressions of the forms `a`, `a || b` and `format('x{0}', a)`."""

    def value(term):
        if call := re.fullmatch(r"format\('(.*)', (\S+)\)", term):
            return call[1].format(value(call[2]))
        return context.get(term, "")

    return re.sub(r"\$\{\{ (.+?) \}\}", lambda match: next(filter(None, map(value, match[1].split(" || "))), ""), text)


@dataclass
class Result:
    exit_code: int
    outputs: dict
    summary: str
    log: str


class Runner:
    """With `install` false, the action uses the dbt-reach of this environment in place of installing its own."""

    def __init__(self, workspace, temp, host, install=False, base=None):
        """`base` is the branch that the pull request would be merged into."""
        self.context = {"github.token": TOKEN, "github.event.pull_request.base.ref": base or ""}
        self.workspace, self.temp, self.install = workspace, temp, install
        temp.mkdir(exist_ok=True)
        (temp / "event.json").write_text(json.dumps({"pull_request": {"number": 12}}))
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "SLACK_"))} | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": host.url,
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_WORKSPACE": str(workspace),
            "RUNNER_TEMP": str(temp),
        }
        if not install:
            (temp / "dbt-reach").mkdir()
            (temp / "dbt-reach/run").symlink_to(Path(sys.executable).with_name("dbt-reach"))

    def run(self, inputs):
        assert inputs.keys() <= ACTION["inputs"].keys()
        context = {"steps.python.outputs.python-path": sys.executable} | self.context

        def expanded(text):
            return expand(text, context)

        for name, declared in ACTION["inputs"].items():
            context[f"inputs.{name}"] = str(inputs.get(name, expanded(declared.get("default", ""))))
        files = Path(tempfile.mkdtemp(dir=self.temp))
        summary, log = files / "summary", ""
        summary.touch()
        for step in ACTION["runs"]["steps"]:
            if "run" not in step or (step["id"] == "install" and not self.install):
                continue
            output = files / step["id"]
            output.touch()
            env = self.env | {"GITHUB_OUTPUT": str(output), "GITHUB_STEP_SUMMARY": str(summary)}
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", expanded(step["run"])],
                cwd=self.workspace / expanded(step.get("working-directory", ".")),
                env=env | {name: expanded(value) for name, value in step.get("env", {}).items()},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            log += done.stdout
            for line in output.read_text().splitlines():
                name, value = line.split("=", 1)
                context[f"steps.{step['id']}.outputs.{name}"] = value
            if done.returncode:
                break
        outputs = {name: expanded(declared["value"]) for name, declared in ACTION["outputs"].items()}
        return Result(done.returncode, outputs, summary.read_text(), log)
