"""The files of a pull request's dbt project that travel with its manifest, since Dagster has no checkout.

Only those that the manifest names go, so profiles.yml and anything else that may hold a secret stay behind.
"""

import io
import zipfile
from pathlib import Path

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.checkout import PROJECT_FILE, checkout_of, file_of, posix
from dbt_reach.dbt.project import Project
from dbt_reach.files import store

MAX_BYTES = 500 * 2**20


def checkout_to_pack(project: Project) -> Path | None:
    """None for a folder that merely lies around the manifest, and has none of its models."""
    folder = checkout_of(project)
    if folder is None or project.folder:
        return folder
    own = (node for node in project.relations.values() if node.package_name == project.name)
    return folder if any(file_of(project, node, folder).is_file() for node in own) else None


def pack(project: Project, folder: Path) -> bytes:
    packed, folder = io.BytesIO(), folder.resolve()
    files = _named_files(project, folder)
    _require_within(sum(path.stat().st_size for path in files), folder)
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in files:
            archive.writestr(path.relative_to(folder).as_posix(), path.read_bytes())
    return packed.getvalue()


def unpack(location: store.Location, folder: Path) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(store.read(location))) as archive:
            _require_within(sum(entry.file_size for entry in archive.infolist()), location)
            archive.extractall(folder)  # this keeps every path inside the folder
    except zipfile.BadZipFile:
        raise ReachError(f"{store.shown(location)}: it is damaged. Submit the commit again.") from None


def _named_files(project: Project, folder: Path) -> list[Path]:
    """Those that exist inside the folder. A link that leads out of it is left behind."""
    paths = {folder / PROJECT_FILE, folder / "vars.yml", *folder.glob(f"*/*/{PROJECT_FILE}")}  # the packages' too
    for node in project.relations.values():
        if node.package_name == project.name or node.resource_type == "seed":
            paths.add(file_of(project, node, folder))
    for macro in (project.manifest.macros or {}).values():
        paths.add(folder / posix(macro.original_file_path or ""))
    return sorted(path for path in paths if path.is_file() and path.resolve().is_relative_to(folder))


def _require_within(size: int, location: store.Location) -> None:
    if size > MAX_BYTES:
        raise ReachError(
            f"{store.shown(location)}: its models and seeds are over the limit of {MAX_BYTES // 2**20} MB. "
            "Load the largest seeds as sources."
        )
