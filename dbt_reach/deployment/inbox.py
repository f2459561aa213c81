"""The artifacts that CI submits. A submission's folder name says all there is to know, so one listing finds them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.project import Project, in_folder, load_project
from dbt_reach.deployment.folder import TIME_IN_NAME, Folder
from dbt_reach.files import store

_MANIFEST = "manifest.json"
_CATALOG = "catalog.json"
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


def load_artifacts(folder: Folder) -> Project:
    """The manifest in a folder, with the catalog if there is one."""
    try:
        return load_project(folder.file(_MANIFEST), folder.file(_CATALOG))
    except store.MissingFileError:
        return load_project(folder.file(_MANIFEST))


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
    ) -> Submission:
        """`sequence` is the order of the pushes, which slow CI jobs do not keep. Without it, this one is the newest."""
        _checked(pull_request, "pull request")
        _checked(commit, "commit")
        load_project(manifest, catalog)  # a wrong file is better refused here than in a run
        if sequence is None:
            sequence = max((earlier.sequence for earlier in self.submissions(pull_request)), default=0)
        submission = Submission(pull_request, sequence, f"{datetime.now(UTC):{TIME_IN_NAME}}", commit)
        folder = self.folder / submission.path
        for name, location in ((_MANIFEST, manifest), (_CATALOG, catalog)):
            if location:
                store.publish(folder.file(name), store.read(in_folder(location, name)))
        store.publish(folder.file(_READY), b"")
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

    def project(self, submission: Submission) -> Project:
        return load_artifacts(self.folder / submission.path)

    def prune(self, before: datetime) -> list[str]:
        """Drops superseded artifacts, and returns the pull requests with no submission since `before`."""
        listing = filed(self.folder)
        newest = {submission.pull_request: submission for submission, files in listing.items() if _READY in files}
        for submission, files in listing.items():
            if _READY in files and submission != newest[submission.pull_request]:
                for name in files & {_MANIFEST, _CATALOG}:
                    (self.folder / submission.path).remove(name)
        active = {found.pull_request for found in listing if found.submitted_at >= f"{before:{TIME_IN_NAME}}"}
        return sorted({submission.pull_request for submission in listing} - active)
