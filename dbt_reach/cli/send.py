"""`dbt-reach send`: delivers a finished report."""

import os
from typing import TYPE_CHECKING, Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.output import echo_lines
from dbt_reach.core.errors import ReachError

if TYPE_CHECKING:
    from dbt_reach.result.report import Report

HOSTS = {"github": "GitHub", "gitlab": "GitLab"}

pull_request_options = options.together(
    click.option("--repo", "repository", metavar="NAME", help="owner/name, or GitLab's project.  [default: the job's]"),
    click.option("--pr", "number", type=click.IntRange(1), metavar="N", help="The pull request.  [default: the job's]"),
    click.option("--api-url", metavar="URL", help="The host's API.  [default: the job's, else the public one]"),
)


@click.command("send")
@click.argument("location", metavar="REPORT")
@click.option(
    "--to",
    type=click.Choice([*HOSTS, "slack"]),
    multiple=True,
    help="Repeatable.  [default: the pull request that this CI job runs for, and Slack]",
)
@pull_request_options
@click.option("--key", metavar="TEXT", help="There is one comment per key.  [default: the dbt project's name]")
@click.option("--link", metavar="URL", help="Where Slack messages point.  [default: the job's pull request]")
def command(location: str, to: tuple[str, ...], key: str | None, link: str | None, **given: Any) -> None:
    """Post a report on its pull request and to Slack.

    REPORT is what `impact --save json REPORT` wrote. Each pull request keeps one comment, updated on every push. Slack
    gets the policy's `notify` actions.

    Credentials come from GITHUB_TOKEN, GITLAB_TOKEN, and SLACK_BOT_TOKEN or SLACK_WEBHOOK_URL. Exits 0 whatever the
    verdict, and 2 if a delivery failed.
    """
    from dbt_reach.ci import http, job_environment
    from dbt_reach.result.report import load_report

    report = load_report(location)
    given = {name: value for name, value in given.items() if value}
    host = job_environment.host()
    job = job_environment.pull_request(host) if host else None
    if not to:
        to = (host, "slack") if host and job and (job.number or given) else ("slack",)
        if given and not host:
            raise click.UsageError("Say where that pull request is: --to github or --to gitlab.")
        if len(to) == 1:
            click.echo("No comment was posted: this is not a CI job for a pull request. See --to.", err=True)
    failures = []
    for name in (name for name in HOSTS if name in to):
        try:
            click.echo(f"{HOSTS[name]}: {_comment(report, name, key, given)}", err=True)
        except http.DeliveryError as error:
            failures.append(f"The {HOSTS[name]} comment was not delivered: {error}")
    if "slack" in to:
        failures += _notify(report, link or (job.link if job else None))
    if failures:
        raise ReachError("\n".join([*failures, f"The verdict is still {report.verdict}."]))


def _comment(report: "Report", host: str, key: str | None, given: dict[str, Any]) -> str:
    from dbt_reach.ci import comment, job_environment

    request = job_environment.pull_request(host)._replace(**given)
    done = comment.publish(report, request.thread(), request.token("comment on it"), key)
    return f"{done} the comment on pull request {request.number}."


def _notify(report: "Report", link: str | None) -> list[str]:
    from dbt_reach.ci import slack
    from dbt_reach.core.phrases import count

    token, webhook_url = os.environ.get("SLACK_BOT_TOKEN"), os.environ.get("SLACK_WEBHOOK_URL")
    failures = slack.deliver(report, token=token, webhook_url=webhook_url, link=link)
    if delivered := len(slack.pending(report)) - len(failures):
        click.echo(f"Slack: posted {count(delivered, 'message')}.", err=True)
    notifications = report.policy_verdict.notifications if report.policy_verdict else []
    unsent = sorted({notification.channel.lower() for notification in notifications} - {"slack"})
    echo_lines((f"Notifications for {name!r} stay in the report: only slack is sent." for name in unsent), err=True)
    return failures
