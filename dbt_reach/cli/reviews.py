"""`dbt-reach reviews`: fetches a pull request's approvals for the offline gate."""

from typing import Any

import click

from dbt_reach.cli.send import HOSTS, pull_request_options
from dbt_reach.core.errors import ReachError


@click.command("reviews")
@click.option("-o", "--output", required=True, metavar="PATH", help="Where to write the approvals.")
@click.option("--from", "host", type=click.Choice(list(HOSTS)), help="The host.  [default: the job's]")
@pull_request_options
@click.option("--commit", metavar="SHA", help="The commit that is assessed.  [default: the job's, else the newest]")
def command(output: str, host: str | None, **given: Any) -> None:
    """Fetch a pull request's approvals.

    Writes who approved which commit, and who the author is, for `impact --approvals`. The token comes from GITHUB_TOKEN
    or GITLAB_TOKEN.
    """
    import msgspec

    from dbt_reach.ci import http, job_environment, reviews
    from dbt_reach.core.phrases import count
    from dbt_reach.files import store

    if not (host := host or job_environment.host()):
        raise click.UsageError("Say where the pull request is: --from github or --from gitlab.")
    given = {name: value for name, value in given.items() if value}
    request = job_environment.pull_request(host)
    if given.get("number", request.number) != request.number:
        request = request._replace(commit=None)  # the job's commit is of another pull request
    request = request._replace(**given)
    try:
        found = reviews.fetch(host, request.thread(), request.token("read it"), request.commit)
    except http.DeliveryError as error:
        raise ReachError(f"The reviews could not be fetched from {HOSTS[host]}: {error}") from None
    store.publish(output, msgspec.json.encode(found))
    current = sum(approval.commit == found.commit for approval in found.approvals)
    click.echo(f"Pull request {request.number} has {count(current, 'approval')} of the assessed commit.", err=True)
