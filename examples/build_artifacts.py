"""Rebuilds the artifacts in dbt_reach/demo/ with dbt-duckdb. Run it with `make example`.

`shop/` is production. Each folder of `pull_requests/` holds the files that one pull request edits.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from dbt_reach.dbt.project import load_project

EXAMPLES = Path(__file__).parent
BUNDLE = EXAMPLES.parent / "dbt_reach" / "demo" / "artifacts"


def dbt(project: Path, *arguments: str) -> None:
    environment = os.environ | {"SHOP_WAREHOUSE": str(project.parent / "warehouse.duckdb")}
    command = [Path(sys.executable).with_name("dbt"), "--quiet", *arguments]
    subprocess.run(command, cwd=project, env=environment, check=True)


def bundle(target: Path, name: str, with_catalog: bool) -> None:
    """Keeps the keys that dbt-reach reads, less dbt's own macros and the settings that are unset."""
    project = load_project(target, target if with_catalog else None)
    project.manifest.macros = None
    for node in project.nodes.values():
        config = {key: value for key, value in node.config.items() if value}
        node.raw_config = msgspec.Raw(msgspec.json.encode(config))
    (BUNDLE / name).mkdir(parents=True, exist_ok=True)
    for kind, document in (("manifest", project.manifest), ("catalog", project.catalog)):
        if document:
            (BUNDLE / name / f"{kind}.json").write_bytes(msgspec.json.encode(document) + b"\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        production = shutil.copytree(EXAMPLES / "shop", Path(scratch, "production"))
        dbt(production, "build")
        dbt(production, "docs", "generate")
        bundle(production / "target", "production", with_catalog=True)
        for edits in sorted((EXAMPLES / "pull_requests").iterdir()):
            branch = shutil.copytree(EXAMPLES / "shop", Path(scratch, edits.name))
            shutil.copytree(edits, branch, dirs_exist_ok=True)
            dbt(branch, "build")  # dbt itself finds nothing wrong with any of them
            bundle(branch / "target", edits.name, with_catalog=False)


if __name__ == "__main__":
    main()
