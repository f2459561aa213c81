"""The artifacts that CI submits. A submission's folder name says all there is to know, so one listing finds them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.checkout import checkout_of, project_folder
from dbt_reach.dbt.project import Project, in_folder, load_project
from dbt_reach.deployment import checkout_files
from dbt_reach.deployment.folder import TIME_IN_NAME, Folder
from dbt_reach.edits.answerable import require_current
from dbt_reach.edits.branch_edits import BranchEdits, load_branch_edits, read_branch_edits
from dbt_reach.files import store

_MANIFEST = "manifest.json"
_CATALOG = "catalog.json"
_PROJECT = "project.zip"
_BRANCH = "branch.json"
_AUTHOR = "author.txt"
_READY = "ready"
_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
_PATH = re.compile(rf"({_NAME})/(0|[1-9][0-9]*)-([0-9]{{8}}T[0-9]{{12}}Z)-({_NAME})/([^/]+)")


class Submission(NamedTuple):
    """Those of one pull request sort from oldest to newest."""

    pull_request: str
    sequence: int
    submitted_at: str
    commit: str

    @property
    def path(self) -> str:
        return f"{self.pull_request}/{self.sequence}-{self.submitted_at}-{self.commit}"

    def __str__(self) -> str:
        return f"commit {self.commit} of pull request {self.pull_request}"


class Submitted(NamedTuple):
    head: Project
    edits: BranchEdits | None
    """What the branch itself edited, if other people's changes are to be set aside."""


def _checked(name: str, what: str) -> str:
    """The name, if it is fit to be part of a path."""
    if not re.fullmatch(_NAME, name):
        raise ReachError(f"{name[:80]!r} cannot name a {what}. Use up to 64 letters, digits, `-` and `_`.")
    return name


def filed(folder: Folder, pull_request: str | None = None) -> dict[Submission, set[str]]:
    """The files of each submission in a folder that is laid out by `Submission.path`, oldest first."""
    if pull_request is None:
        paths = folder.files()
    else:
        paths = [f"{pull_request}/{path}" for path in (folder / _checked(pull_request, "pull request")).files()]
    found: dict[Submission, set[str]] = {}
    for match in filter(None, map(_PATH.fullmatch, paths)):
        found.setdefault(Submission(match[1], int(match[2]), match[3], match[4]), set()).add(match[5])
    return dict(sorted(found.items()))


def load_artifacts(folder: Folder, project_dir: store.Location | None = None) -> Project:
    """The manifest in a folder, with the catalog if there is one."""
    try:
        return load_project(folder.file(_MANIFEST), folder.file(_CATALOG), project_dir=project_dir)
    except store.MissingFileError:
        return load_project(folder.file(_MANIFEST), project_dir=project_dir)


@dataclass(frozen=True)
class Inbox:
    folder: Folder

    def submit(
        self,
        pull_request: str,
        commit: str,
        manifest: store.Location,
        catalog: store.Location | None = None,
        sequence: int | None = None,
        *,
        project_dir: str | None = None,
        scope_git: str | None = None,
        author: str | None = None,
    ) -> Submission:
        """`sequence` is the order of the pushes, which slow CI jobs do not keep. Without it, this one is the newest."""
        _checked(pull_request, "pull request")
        _checked(commit, "commit")
        # A wrong file is better refused here than in a run.
        head = load_project(manifest, catalog, project_dir=project_dir)
        require_current(head)
        files = {_MANIFEST: store.read(in_folder(manifest, _MANIFEST))}
        if catalog:
            files[_CATALOG] = store.read(in_folder(catalog, _CATALOG))
        if checkout := checkout_files.checkout_to_pack(head):
            files[_PROJECT] = checkout_files.pack(head, checkout)
        if scope_git is not None:
            files[_BRANCH] = msgspec.json.encode(read_branch_edits(project_folder(head), scope_git))
        if author:
            files[_AUTHOR] = author.encode()
        if sequence is None:
            sequence = max((earlier.sequence for earlier in self.submissions(pull_request)), default=0)
        submission = Submission(pull_request, sequence, f"{datetime.now(UTC):{TIME_IN_NAME}}", commit)
        for name, data in (*files.items(), (_READY, b"")):
            store.publish((self.folder / submission.path).file(name), data)
        return submission

    def submissions(self, pull_request: str | None = None) -> list[Submission]:
        """Those whose upload finished, oldest first."""
        return [submission for submission, files in filed(self.folder, pull_request).items() if _READY in files]

    def newest(self) -> list[Submission]:
        """One for each pull request."""
        return list({submission.pull_request: submission for submission in self.submissions()}.values())

    def find(self, pull_request: str, commit: str | None = None) -> Submission:
        """The latest submission of a commit, or of any commit."""
        fitting = [found for found in self.submissions(pull_request) if commit in (None, found.commit)]
        if not fitting:
            subject = f"commit {commit} of pull request" if commit else "pull request"
            raise ReachError(f"Nothing was submitted for {subject} {pull_request}. Run `dbt-reach submit`.")
        return fitting[-1]

    def require_newest(self, pull_request: str, commit: str | None = None) -> Submission:
        """The pull request's newest submission, which has to be of `commit` if that is given."""
        newest = self.find(pull_request)
        if commit not in (None, newest.commit):
            raise ReachError(f"The newest commit of pull request {pull_request} is {newest.commit}, not {commit}.")
        return newest

    @contextmanager
    def opened(self, submission: Submission) -> Iterator[Submitted]:
        """The pull request, with its files in a temporary folder that stands for its checkout."""
        folder = self.folder / submission.path
        files = folder.files()
        edits = load_branch_edits(folder.file(_BRANCH)) if _BRANCH in files else None
        with TemporaryDirectory() as scratch:
            if _PROJECT in files:
                checkout_files.unpack(folder.file(_PROJECT), Path(scratch))
            head = load_artifacts(folder)
            if _PROJECT in files:
                head.folder = Path(scratch)
            elif checkout_of(head):
                # The store lies inside some dbt project, whose files are not this pull request's.
                head.origin = f"{scratch}/{_MANIFEST}"
            yield Submitted(head, edits)

    def author(self, submission: Submission) -> str | None:
        try:
            return store.read((self.folder / submission.path).file(_AUTHOR)).decode(errors="replace")
        except store.MissingFileError:
            return None

    def prune(self, before: datetime) -> list[str]:
        """Drops superseded artifacts, and returns the pull requests with no submission since `before`."""
        listing = filed(self.folder)
        newest = {submission.pull_request: submission for submission, files in listing.items() if _READY in files}
        for submission, files in listing.items():
            if _READY in files and submission != newest[submission.pull_request]:
                for name in files - {_READY}:
                    (self.folder / submission.path).remove(name)
        active = {found.pull_request for found in listing if found.submitted_at >= f"{before:{TIME_IN_NAME}}"}
        return sorted({submission.pull_request for submission in listing} - active)
