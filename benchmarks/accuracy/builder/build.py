"""Builds the base of a set, then each pull request, and writes their artifacts and labels."""

from __future__ import annotations

import gc
import json
import lzma
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from .edits import apply_edits, read_project, unified_patch
from .instance import build_instance
from .synced import Synced
from .truth import label_all, observe
from .twins import all_twins
from .workspace import Workspace


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xz":
        path.write_bytes(lzma.compress(json.dumps(value).encode(), preset=2))
    else:
        path.write_text(json.dumps(value, indent=1) + "\n")


class SetBuilder:
    """Builds the base on construction, then any number of cases against it."""

    def __init__(self, folder: Path, out: Path, scratch: Path) -> None:
        self.out = out
        self.spec = yaml.safe_load((folder / "metabase.yml").read_text())
        self.files = read_project(folder / "project")
        self.workspace = workspace = Workspace(scratch, (folder / "raw.sql").read_text())
        workspace.check_out(self.files)
        workspace.use_database("sources")
        build = workspace.build()
        if failed := {uid: message for uid, (status, message) in build.statuses.items() if status == "error"}:
            raise SystemExit(f"the base does not build: {failed}")
        workspace.keep_as_production()
        manifest, catalog = workspace.manifest(), workspace.catalog()
        workspace.manifest("ci")
        workspace.keep_parse_caches()
        synced = Synced(catalog, self.spec["foreign_keys"])
        self.twins = all_twins(self.spec, {name: table["schema"] for name, table in synced.tables.items()})
        self.base = observe(workspace.database, manifest, build, self.twins, self.spec["search_path"])
        useless = {
            key: result.error or "no rows"
            for key, result in self.base.results.items()
            if result.error or not (key.startswith("test.") or any(result.columns.values()))
        }
        if useless:
            raise SystemExit(f"these must return rows on the base: {useless}")
        write(out / "base/manifest.json.xz", manifest)
        write(out / "base/catalog.json.xz", catalog)
        write(out / "twins.json", self.twins)
        write(out / "instance.json", build_instance(self.spec, synced, self.base.results))

    def build_case(self, name: str, case: dict[str, Any]) -> None:
        workspace, out = self.workspace, self.out / "cases" / name
        files = apply_edits(self.files, case["edits"])
        workspace.check_out(files)
        workspace.use_database("production")
        manifest = workspace.manifest()
        write(out / "manifest.json.xz", manifest)
        write(out / "ci-manifest.json.xz", workspace.manifest("ci"))
        workspace.use_database("sources")
        build = workspace.build()
        write(out / "catalog.json.xz", workspace.catalog())
        head = observe(workspace.database, manifest, build, self.twins, self.spec["search_path"])
        truth = label_all(self.base, head, self.twins, self.spec)
        write(out / "truth.json", {"kind": case["kind"], **truth})
        (out / "change.patch").write_text(unified_patch(self.files, files))
        counts = {
            group: Counter(v for v in truth[group].values() if v != "same")
            for group in ("nodes", "cards", "dashboards")
        }
        quiet = not any(count.keys() & {"breaks", "changes", "affected"} for count in counts.values())
        warning = "" if quiet == (case["kind"] == "harmless") else "  <-- contradicts its kind"
        print(name, {group: dict(count) for group, count in counts.items() if count}, warning, flush=True)


def build_set(folder: Path, out: Path, cases: dict[str, Any]) -> None:
    """Reads the written inputs in `folder`; everything generated goes to `out`."""
    gc.set_threshold(500_000)  # dbt allocates heavily
    with tempfile.TemporaryDirectory() as scratch:
        builder = SetBuilder(folder.resolve(), out.resolve(), Path(scratch).resolve())
        for name, case in cases.items():
            builder.build_case(name, case)
