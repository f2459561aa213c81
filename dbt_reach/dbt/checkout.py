"""Where a project and its nodes lie in a checkout, and what their files hold."""

import hashlib
from pathlib import Path

import msgspec

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import PROJECT_FILE as PROJECT_FILE
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.seeds import SeedDigest, digest_csv
from dbt_reach.files import store


def checkout_of(project: Project) -> Path | None:
    """The folder that was given for it, else the dbt project that holds its manifest."""
    if project.folder:
        return project.folder
    if store.is_url(project.origin):
        return None
    for folder in Path(project.origin).resolve().parents:
        if (folder / PROJECT_FILE).is_file():
            return folder
    return None


def project_folder(project: Project) -> Path:
    """Its checkout, else the current folder."""
    return checkout_of(project) or Path.cwd()


def posix(path: str) -> str:
    """A path from a manifest, which may have been compiled on Windows, and may start with `package://`."""
    return path.rpartition("://")[2].replace("\\", "/")


def fqn(node: Node) -> tuple[str, ...]:
    """The node's package, folders and name."""
    return tuple(map(str, msgspec.json.decode(node.fqn) or [node.package_name, node.name]))


def file_of(project: Project, node: Node, folder: Path) -> Path:
    """Where a node's file is in a checkout. It may not exist."""
    if node.package_name and node.package_name != project.name:
        folder = folder / "dbt_packages" / node.package_name
    return folder / posix(node.original_file_path or "")


def checksum_of(data: bytes) -> str:
    """As dbt sums a file."""
    return hashlib.sha256(data.decode(errors="replace").strip().encode()).hexdigest()


def has_checksum(data: bytes, checksum: str | None) -> bool:
    """Whether dbt gave this file that checksum, in some version of dbt and with either kind of line end."""
    if checksum_of(data) == checksum:
        return True
    unix = data.replace(b"\r\n", b"\n")
    for variant in (data, unix, unix.replace(b"\n", b"\r\n")):
        # dbt has summed the whole file, the stripped file, and its words.
        words = b" ".join(variant.split())
        if checksum in (hashlib.sha256(variant).hexdigest(), checksum_of(variant), checksum_of(words)):
            return True
    return False


def is_unsummed(seed: Node) -> bool:
    """For a file over 1 MB, dbt records the path in place of a checksum."""
    return seed.checksum is not None and seed.checksum.name == "path"


def seed_file(project: Project, seed: Node) -> bytes | None:
    """None unless the project's checkout has the file that the manifest was made from."""
    folder = checkout_of(project)
    if folder is None or seed.checksum is None:
        return None
    path = file_of(project, seed, folder)
    if path.suffix.lower() != ".csv" or not path.is_file():
        return None
    data = store.read(path)
    return data if is_unsummed(seed) or has_checksum(data, seed.checksum.checksum) else None


def digest_of(seed: Node, data: bytes) -> SeedDigest | None:
    text = data.decode("utf-8-sig", errors="replace")
    return digest_csv(text, checksum_of(data), str(seed.config.get("delimiter") or ","))


def digest_seeds(project: Project) -> dict[str, SeedDigest]:
    """For a dbt snapshot: each seed that is stored already, or whose file is at hand."""
    digests = dict(project.seed_digests)
    for id, seed in project.relations.items():
        if seed.resource_type != "seed" or id in digests:
            continue
        if (data := seed_file(project, seed)) and (digest := digest_of(seed, data)):
            digests[id] = digest
    return digests
