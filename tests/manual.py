"""The example shop as a team would have it, for running the manual's snippets and recipes as they are printed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from dbt_reach import demo
from dbt_reach.demo import metabase
from tests.fake_metabase import FakeMetabase
from tests.repositories import Repository

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

_PREVIEW_TARGET = "    preview: {type: duckdb, path: preview.duckdb, schema: analytics}\n"


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def stand_in_metabase():
    return FakeMetabase(metabase.instance() | {"snippets": [], "segments": []})


def shell(script, cwd, **variables):
    """Runs a script as CI does. Both outputs are in `stdout`."""
    environment = os.environ | {"PATH": PATH} | variables
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(
        command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


class Origin(Repository):
    """The shop on `main`, and its example pull requests on the branches `41` and `42`."""

    def __init__(self, root):
        super().__init__(shutil.copytree(EXAMPLES / "shop", root))
        profile = (root / "profiles.yml").read_text() + _PREVIEW_TARGET
        ignored = "target\nlogs\nprod\n*.duckdb\n.user.yml\n"
        self.commit({"profiles.yml": profile, ".gitignore": ignored, "dbt-reach.policy.yml": demo.POLICY.read_text()})
        for number in ("41", "42"):
            self.git("switch", "-c", number, "main")
            shutil.copytree(EXAMPLES / "pull_requests" / number, root, dirs_exist_ok=True)
            self.commit({})
        self.git("switch", "main")

    def tip(self, branch):
        return self.git("rev-parse", branch)

    def clone(self, folder, branch="main"):
        self.git("clone", "--branch", branch, self.root, folder)
        return folder
