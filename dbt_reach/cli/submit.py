"""`dbt-reach submit`: hands a pull request's artifacts to the Dagster deployment."""

from time import monotonic, sleep
from typing import TYPE_CHECKING

import click

from dbt_reach.cli import options
from dbt_reach.cli.output import echo_lines
from dbt_reach.core.errors import ReachError

if TYPE_CHECKING:
    from dbt_reach.deployment.inbox import Submission
    from dbt_reach.deployment.layout import Store
    from dbt_reach.deployment.reports import Outcome

_POLL_SECONDS = 2
_FORMATS = ("text", "markdown", "json")


@click.command("submit")
@click.option(
    "--store",
    "location",
    required=True,
    envvar="DBT_REACH_STORE",
    show_envvar=True,
    metavar="PATH",
    help="The folder or URL that the Dagster deployment uses.",
)
@click.option("--pr", required=True, metavar="N", help="The pull request's number.")
@click.option("--commit", required=True, metavar="SHA", help="The pull request's newest commit.")
@options.manifest
@options.catalog
@click.option("--project-dir", metavar="PATH", help="The dbt project.  [default: the one that holds the manifest]")
@click.option("--scope-git", metavar="REF", help="Set aside what this branch did not change since it left REF.")
@click.option("--author", metavar="HANDLE", help="The pull request's author, whose own approval then does not count.")
@click.option(
    "--sequence",
    type=click.IntRange(0, 10**18),
    envvar=["GITHUB_RUN_NUMBER", "CI_PIPELINE_IID"],
    show_envvar=True,
    metavar="N",
    help="A number that grows with each push, so that a slow job cannot supersede a later commit.",
)
@click.option("--wait", is_flag=True, help="Print the report, and exit 1 if the gate is shut.")
@click.option(
    "--timeout",
    type=click.IntRange(0),
    default=900,
    metavar="SECONDS",
    help="How long to wait before exiting 2.  [default: 900]",
)
@options.format(*_FORMATS, help="How --wait prints the report.")
@click.option(
    "--save",
    type=(click.Choice(_FORMATS), str),
    multiple=True,
    metavar="FORMAT PATH",
    help="With --wait, also write the report to a file, as in `--save json report.json`. Repeatable.",
)
def command(
    location: str,
    pr: str,
    commit: str,
    manifest: str,
    catalog: str | None,
    sequence: int | None,
    wait: bool,
    timeout: int,
    format: str,
    save: list[tuple[str, str]],
    **about: str | None,
) -> None:
    """Have Dagster assess a pull request.

    Stores its manifest (from `dbt parse` or `dbt compile`) and the project's files where the pull_requests sensor finds
    them. The commit supersedes the pull request's earlier ones.
    """
    from dbt_reach.deployment.layout import Store
    from dbt_reach.files.store import refuse_overwriting

    if save and not wait:
        raise click.UsageError("There is a report to save only with --wait.")
    for _, path in save:
        refuse_overwriting(path, manifest, catalog)
    store = Store(location)
    submission = store.inbox.submit(pr, commit, manifest, catalog, sequence, **about)
    click.echo(f"Submitted {submission}.", err=True)
    store.inbox.require_newest(pr, commit)
    if wait:
        submission, outcome = _wait(store, submission, timeout)
        _print(store, submission, outcome, format, save)
        raise SystemExit(0 if outcome.shut is None else 1)


def _wait(store: "Store", submission: "Submission", timeout: int) -> tuple["Submission", "Outcome"]:
    deadline = monotonic() + timeout
    while (outcome := store.reports.outcome(submission)) is None:
        if monotonic() >= deadline:
            raise ReachError(
                f"No report for {submission} after {timeout} seconds. Check that Dagster uses this store and that its "
                "pull_requests sensor is running, or raise --timeout."
            )
        sleep(_POLL_SECONDS)
        # The sensor passes over all but the newest submission, which may be this commit again.
        submission = store.inbox.require_newest(submission.pull_request, submission.commit)
    return submission, outcome


def _print(
    store: "Store", submission: "Submission", outcome: "Outcome", format: str, save: list[tuple[str, str]]
) -> None:
    from dbt_reach.files.store import publish_all
    from dbt_reach.report import formats

    if not outcome.assessed:
        raise ReachError(f"Dagster run {outcome.run_id} could not assess {submission}: {outcome.shut}")
    report = store.reports.report(submission)
    publish_all([(path, formats.render(report, saved).encode()) for saved, path in save])
    formats.echo(report, format)
    if outcome.shut is not None and not report.failed:  # an earlier release could shut the gate on a passing report
        echo_lines([f"The gate is shut: {outcome.shut}"], err=True)
