"""Scores the modes that have a working tree. Each case is a branch of a git repository."""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.fake_metabase import API_KEY

from .builder.build import build_production
from .builder.warehouses import PostgresWarehouse, open_warehouse
from .builder.workspace import Workspace
from .compiling_metabase import CompilingMetabase
from .postgres import HOST
from .score import Outcome, call, extract, score_run, unpack

MEASURE_MODES = {  # the manifest that is given beside the working tree
    "measure": None,
    "measure-compiled": "manifest",
    "measure-ci-schema": "ci-manifest",
}
READ_ONLY_ROLE = "create role auditor login in role pg_read_all_data"


class Checkout:
    """The set's project under git, with the two snapshots of production."""

    def __init__(self, command: list[str], built: Path, scratch: Path) -> None:
        self.tree = tree = scratch / "project"
        shutil.copytree(built / "project", tree, dirs_exist_ok=True)
        (tree / ".gitignore").write_text("target/\nlogs/\n.user.yml\n*.duckdb*\n")
        self._git("init", "-b", "main")
        self._commit()
        extract(command, built, scratch)
        base, snapshot = scratch / "base", scratch / "dbt.json"
        artifacts = ["--manifest", base, "--catalog", base, "--project-dir", tree]
        call(command, "dbt-extract", *artifacts, "--target-name", "prod", "--output", snapshot)
        self.options = ["--project-dir", tree, "--base-snapshot", snapshot, "--metabase", scratch / "metabase.json"]

    def switch_to(self, case: Path) -> None:
        self._git("checkout", "-B", "edit", "main")
        patch = ["patch", "-p1", "-E", "-s", "--no-backup-if-mismatch", "-i", case / "change.patch"]
        subprocess.run(patch, cwd=self.tree, check=True)
        self._commit()

    def _commit(self) -> None:
        self._git("add", "-A")
        self._git("commit", "--allow-empty", "-m", "Edit")

    def _git(self, *args: str) -> None:
        author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
        subprocess.run(["git", *author, *args], cwd=self.tree, check=True, capture_output=True)


@contextmanager
def server_down() -> Iterator[None]:
    """Points the profile at a port that this process holds and does not listen on."""
    with socket.socket() as held:
        held.bind((HOST, 0))
        os.environ["WAREHOUSE_PORT"] = str(held.getsockname()[1])
        yield


def score_offline(command: list[str], built: Path, cases: list[Path], mode: str) -> list[Outcome]:
    """`check`, or `impact` as CI runs it: with a manifest from a CI target, the checkout and the dbt snapshot."""
    with tempfile.TemporaryDirectory() as scratch, server_down():
        checkout = Checkout(command, built, Path(scratch))
        outcomes = []
        for case in cases:
            checkout.switch_to(case)
            args: list[str | Path] = ["check"]
            if mode != "check":
                manifest = unpack(case, "ci-manifest", Path(scratch, "head/manifest.json"))
                args = ["impact", "--manifest", manifest]
                if mode == "parsed":
                    manifest.write_text(json.dumps(json.loads(manifest.read_text(), object_hook=uncompiled)))
            outcomes.append(score_run([*command, *args, *checkout.options], case, mode, cwd=checkout.tree))
        return outcomes


def uncompiled(entry: dict[str, object]) -> dict[str, object]:
    """As `dbt parse` leaves a node."""
    return {key: value for key, value in entry.items() if not key.startswith(("compiled", "extra_ctes"))}


@dataclass
class Site:
    """A set's production, built in its warehouse, with a checkout and a stand-in Metabase."""

    checkout: Checkout
    workspace: Workspace
    measure: list[str | Path]
    """The command that measures the working tree."""


@contextmanager
def running_site(command: list[str], built: Path, more_rows: str | None = None) -> Iterator[Site]:
    instance, twins = (json.loads((built / f"{name}.json").read_text()) for name in ("instance", "twins"))
    with (
        tempfile.TemporaryDirectory() as name,
        open_warehouse(built, scratch := Path(name).resolve()) as warehouse,
        CompilingMetabase(instance, twins) as metabase,
    ):
        if more_rows:
            with warehouse.cursor() as cursor:
                cursor.execute(more_rows)
        checkout, workspace = Checkout(command, built, scratch), Workspace(scratch, warehouse)
        build_production(built, workspace)
        shutil.rmtree(checkout.tree / "target")
        login = ["--metabase-url", metabase.url, "--metabase-api-key", API_KEY, "--profiles-dir", checkout.tree]
        yield Site(checkout, workspace, [*command, "measure", *checkout.options, *login, "--target", "prod"])


def score_measure(command: list[str], built: Path, cases: list[Path], mode: str) -> list[Outcome]:
    """PostgreSQL is read by a role that cannot write. DuckDB's file is compared afterwards."""
    with running_site(command, built) as site:
        tree, warehouse = site.checkout.tree, site.workspace.warehouse
        if isinstance(warehouse, PostgresWarehouse):
            warehouse.server.execute(READ_ONLY_ROLE)
        files = {file: file.read_bytes() for file in tree.glob("*.duckdb")}
        environment = os.environ | {"WAREHOUSE_USER": "auditor"}
        outcomes = []
        for case in cases:
            site.checkout.switch_to(case)
            args = list(site.measure)
            if manifest := MEASURE_MODES[mode]:
                args += ["--manifest", unpack(case, manifest, tree.parent / "head/manifest.json")]
            outcomes.append(score_run(args, case, mode, cwd=tree, env=environment))
        if any(file.read_bytes() != before for file, before in files.items()):
            raise SystemExit("measure wrote to the warehouse")
        return outcomes
