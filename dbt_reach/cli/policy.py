"""`dbt-reach policy`: write, check and try out a policy."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.output import echo_lines, warn
from dbt_reach.core.errors import ReachError
from dbt_reach.policy.default_file import NAMES, default_policy

if TYPE_CHECKING:
    from dbt_reach.dbt.project import Project
    from dbt_reach.policy.replay import Trial

_policy = click.option("--policy", metavar="PATH", help=f"The policy file.  [default: {NAMES[0]}]")


@click.group("policy")
def command() -> None:
    """Write, check and try out a policy."""


@command.command()
@click.option("--manifest", default="target", metavar="PATH", help="dbt's manifest.json.  [default: the one in target]")
@click.option("--catalog", hidden=True, expose_value=False)  # parrant's command takes one; meta is in the manifest
@options.metabase
@options.adapter
@click.option("-o", "--output", default=NAMES[0], show_default=True, metavar="PATH", help="Where to write it.")
@click.option("--force", is_flag=True, help="Replace an existing policy.")
@click.option("--stdout", is_flag=True, help="Print it, and write no file.")
def init(manifest: str, metabase: tuple[str, ...], adapter: str | None, output: str, force: bool, stdout: bool) -> None:
    """Write a starter policy.

    It blocks what breaks, warns of what changes, and suggests a rule for each meta key that the project uses.
    """
    from dbt_reach.cli.production import load_production
    from dbt_reach.files import store
    from dbt_reach.policy.starter import starter_policy

    if not (force or stdout) and (existing := _superseded_by(output)):
        raise ReachError(f"{existing} already exists. Pass --force to supersede it, -o for another place, or --stdout.")
    production = load_production(manifest, adapter=adapter, metabase=metabase)
    text = starter_policy(production.project, production.snapshots)
    if stdout:
        click.echo(text.encode(), nl=False)
    else:
        store.publish(output, text.encode())
        click.echo(f"Wrote {store.shown(output)}.", err=True)


@command.command()
@_policy
def check(policy: str | None) -> None:
    """Check a policy file, and list its rules."""
    from dbt_reach.policy.load import load_policy

    loaded = load_policy(_required(policy))
    echo_lines(f"{rule.decision:<5}  {rule.id}" for rule in loaded.rules)
    warn(loaded.warnings)


@command.command()
def schema() -> None:
    """Print the JSON Schema of a policy file, for editors."""
    import json

    from dbt_reach.policy.language import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


@command.command()
@click.argument("reports", nargs=-1)
@_policy
@click.option(
    "--pair",
    type=(str, str),
    multiple=True,
    metavar="BASE HEAD",
    help="Two manifests, or two folders with a manifest.json and perhaps a catalog.json. Repeatable.",
)
@options.metabase
@options.exposures
@options.adapter
@options.format("text", "json")
@click.option(
    "--fail-on",
    type=click.Choice(["none", "any-block", "regression"]),
    default="none",
    show_default=True,
    help="When to exit 1. A regression is a rule that blocks more than in --baseline.",
)
@click.option("--baseline", metavar="PATH", help="What an earlier run printed with --format json.")
def test(
    reports: tuple[str, ...],
    policy: str | None,
    pair: tuple[tuple[str, str], ...],
    format: str,
    fail_on: str,
    baseline: str | None,
    **inputs: Any,
) -> None:
    """Replay a policy over past pull requests.

    REPORTS are files that `impact --format json` wrote, or folders of them. Shows how often each rule would have
    blocked, warned or never fired. Override pragmas are ignored.
    """
    from itertools import chain

    import msgspec

    from dbt_reach.policy import replay
    from dbt_reach.policy.load import load_policy
    from dbt_reach.result.verdict import Verdict

    if not reports and not pair:
        raise click.UsageError("Give stored reports, or --pair BASE HEAD.")
    if (fail_on == "regression") != (baseline is not None):
        raise click.UsageError("--fail-on regression and --baseline go together.")
    if not pair and any(inputs.values()):
        raise click.UsageError("--metabase, --exposures and --adapter apply to --pair; a stored report has its own.")
    location = _required(policy)
    loaded = load_policy(location)
    earlier = replay.load_replay(baseline) if baseline else None
    result = replay.replay(
        loaded, chain(replay.stored_trials(loaded, reports), _paired_trials(location, pair, **inputs))
    )
    if format == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(result)))
    else:
        echo_lines(replay.as_lines(result))
    worse = replay.regressions(result, earlier) if earlier else []
    warn([*result.warnings, *worse])
    raise SystemExit(1 if worse or (fail_on == "any-block" and result.count(Verdict.BLOCK)) else 0)


def _paired_trials(
    policy: str, pairs: Iterable[tuple[str, str]], metabase: tuple[str, ...], exposures: str | None, adapter: str | None
) -> Iterator["Trial"]:
    from dbt_reach import api
    from dbt_reach.files import store
    from dbt_reach.policy.replay import Trial

    def project(location: str) -> "Project":
        return api.load_project(location, location if Path(location, "catalog.json").exists() else None, adapter)

    snapshots = [api.load_snapshot(location) for location in metabase]
    for base, head in pairs:
        report = api.impact(
            project(base), project(head), metabase=snapshots, exposures=exposures, policy=policy, overrides=False
        )
        assert report.policy_verdict
        yield Trial(store.shown(head), report.policy_verdict)


def _superseded_by(output: str) -> str | None:
    """The file that a policy written to `output` would replace or hide."""
    from dbt_reach.files import store

    if store.is_url(output):
        try:
            store.read(output)
        except store.MissingFileError:
            return None
        return store.shown(output)
    # A file under the first of the usual names would hide one under another.
    path = default_policy() if output == NAMES[0] else Path(output)
    return str(path) if path and path.exists() else None


def _required(policy: str | None) -> str:
    found = default_policy() if policy is None else policy
    if found is None:
        raise ReachError(f"there is no {NAMES[0]} here. Pass --policy PATH, or run `dbt-reach policy init`.")
    return str(found)
