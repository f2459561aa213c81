"""Builds the base of a set, then each pull request, and writes their artifacts and labels."""

from __future__ import annotations

import gc
import json
import lzma
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from .edits import apply_edits, read_project, unified_patch
from .instance import build_instance
from .loads import drop_stale
from .synced import Synced
from .truth import is_test, label_all, observe
from .twins import all_twins
from .warehouses import Warehouse, open_warehouse
from .workspace import Build, DbtRefusedError, Workspace


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xz":
        path.write_bytes(lzma.compress(json.dumps(value).encode(), preset=2))
    else:
        path.write_text(json.dumps(value, indent=1) + "\n")


def build_production(folder: Path, workspace: Workspace) -> Build:
    """Builds the base. Where pull requests are deployed, new source rows then arrive, and await the next run."""
    build = workspace.build()
    if failed := {uid: message for uid, (status, message) in build.statuses.items() if status == "error"}:
        raise SystemExit(f"the base does not build: {failed}")
    if workspace.warehouse.deploys:
        with workspace.warehouse.cursor() as cursor:
            cursor.execute((folder / "later.sql").read_text())
    return build


class SetBuilder:
    """Builds the base on construction, then any number of cases against it."""

    def __init__(self, folder: Path, out: Path, scratch: Path, warehouse: Warehouse) -> None:
        self.out = out
        self.spec = yaml.safe_load((folder / "metabase.yml").read_text())
        self.files = read_project(folder / "project")
        self.warehouse = warehouse
        self.workspace = workspace = Workspace(scratch, warehouse)
        warehouse.save("sources")
        workspace.check_out(self.files)
        warehouse.restore("sources")
        build = build_production(folder, workspace)
        warehouse.save("production")
        self.production, catalog = workspace.manifest(), workspace.catalog()
        workspace.manifest("ci")
        workspace.keep_parse_caches()
        if warehouse.deploys:
            build = workspace.build()
        synced = Synced(catalog, self.spec["foreign_keys"])
        self.twins = all_twins(self.spec, {name: table["schema"] for name, table in synced.tables.items()})
        self.base = observe(warehouse, self.production, build, self.twins, self.spec)
        useless = {
            key: result.error or "no rows"
            for key, result in self.base.results.items()
            if result.error or not (is_test(key) or any(result.columns.values()))
        }
        if useless:
            raise SystemExit(f"these must return rows on the base: {useless}")
        write(out / "base/manifest.json.xz", self.production)
        write(out / "base/catalog.json.xz", catalog)
        write(out / "twins.json", self.twins)
        write(out / "instance.json", build_instance(self.spec, synced, self.base.results, warehouse.engine))

    def build_case(self, name: str, case: dict[str, Any]) -> None:
        files = apply_edits(self.files, case["edits"])
        self.workspace.check_out(files)
        self.warehouse.restore("production")
        try:
            manifest = self.workspace.manifest()
        except DbtRefusedError as error:
            out = self.out / "uncompiled" / name
            write(out / "truth.json", {"kind": case["kind"], "evidence": {"dbt": str(error)}})
            print(name, "does not compile", flush=True)
        else:
            out = self.out / "cases" / name
            truth = {"kind": case["kind"], **self._build_and_label(manifest, out)}
            write(out / "truth.json", truth)
            print(name, summary(truth), flush=True)
        (out / "change.patch").write_text(unified_patch(self.files, files))

    def _build_and_label(self, manifest: dict[str, Any], out: Path) -> dict[str, Any]:
        workspace, warehouse = self.workspace, self.warehouse
        write(out / "manifest.json.xz", manifest)
        write(out / "ci-manifest.json.xz", workspace.manifest("ci"))
        if not warehouse.deploys:
            warehouse.restore("sources")
        build = workspace.build()
        if warehouse.deploys:
            with warehouse.cursor() as cursor:
                drop_stale(cursor, self.production, manifest, build)
        write(out / "catalog.json.xz", workspace.catalog())
        head = observe(warehouse, manifest, build, self.twins, self.spec)
        return label_all(self.base, head, self.twins, self.spec)


def summary(truth: dict[str, Any]) -> str:
    counts = {
        group: Counter(label for label in truth[group].values() if label not in ("same", "not_graded"))
        for group in ("nodes", "cards", "dashboards")
    }
    quiet = not any(count.keys() & {"breaks", "changes", "affected"} for count in counts.values())
    warning = "" if quiet == (truth["kind"] == "harmless") else "  <-- contradicts its kind"
    return f"{ {group: dict(count) for group, count in counts.items() if count} }{warning}"


def build_set(folder: Path, out: Path, cases: dict[str, Any]) -> None:
    """Reads the written inputs in `folder`, and leaves a copy of them in `out` beside all that is generated."""
    gc.set_threshold(500_000)  # dbt allocates heavily
    folder, out = folder.resolve(), out.resolve()
    shutil.copytree(folder, out, dirs_exist_ok=True)
    with tempfile.TemporaryDirectory() as name, open_warehouse(folder, scratch := Path(name).resolve()) as warehouse:
        builder = SetBuilder(folder, out, scratch, warehouse)
        for case_name, case in cases.items():
            builder.build_case(case_name, case)
