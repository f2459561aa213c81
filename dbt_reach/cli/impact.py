"""`dbt-reach impact`: the gate."""

from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from dbt_reach.cli import options
from dbt_reach.policy.gate import FAIL_ON

if TYPE_CHECKING:
    from dbt_reach.dbt.project import Project
    from dbt_reach.report.formats import Inputs
    from dbt_reach.result.report import Report

_FORMATS = ("text", "markdown", "json", "html", "selector")


def _hours(text: str) -> timedelta:
    with suppress(ValueError, OverflowError):
        if float(text) >= 0:
            return timedelta(hours=float(text))
    raise ValueError(f"{text!r} is not a number of hours, such as 24.")


@click.command("impact")
@options.manifest
@options.catalog
@click.option("--base-manifest", metavar="PATH", help="Production's manifest.json, or its folder.")
@click.option("--base-catalog", metavar="PATH", help="Production's catalog.json.")
@click.option("--base-snapshot", metavar="PATH", help="What dbt-extract wrote, in place of those two.")
@options.metabase
@options.exposures
@options.adapter
@click.option("--policy", metavar="PATH", help="The policy file.  [default: dbt-reach.policy.yml, if there is one]")
@click.option("--fail-on", type=click.Choice(FAIL_ON), default="block", show_default=True, help="When to exit 1.")
@click.option("--no-overrides", is_flag=True, help="Ignore the override pragmas in models.")
@click.option(
    "--stale-after",
    type=_hours,
    default="24",
    metavar="HOURS",
    help="The age past which the Metabase snapshot is flagged as stale.  [default: 24]",
)
@click.option("--scope-git", metavar="REF", help="Set aside changes that this branch did not make since it left REF.")
@options.format(*_FORMATS)
@click.option("--full", is_flag=True, help="List everything in the text report, however long.")
@click.option(
    "--save",
    type=(click.Choice(_FORMATS), str),
    multiple=True,
    metavar="FORMAT PATH",
    help="Also write a format to a file, as in `--save json report.json`. Repeatable.",
)
@click.option("--ci", is_flag=True, help="On GitHub Actions, write the job summary, the outputs and annotations.")
@click.option("--emit-selector", is_flag=True, help="Also give the `dbt build --select` that covers what is affected.")
def command(format: str, full: bool, save: list[tuple[str, str]], ci: bool, emit_selector: bool, **given: Any) -> None:
    """Report what a pull request breaks or changes.

    Compares the pull request's manifest (from `dbt compile`) with production. Works offline; any PATH may also be an
    s3:// or gs:// URL.
    """
    from dbt_reach.files import store
    from dbt_reach.report import formats

    report, inputs = _assess(**given)
    for saved_format, path in save:
        store.publish(path, formats.render(report, saved_format, full, inputs).encode())
    formats.echo(report, format, full, inputs)
    if emit_selector:
        _emit_selector(report, inputs.head)
    if ci:
        _tell_github(report, inputs.head, to_stderr=format != "text")
    raise SystemExit(1 if report.failed else 0)


def _assess(
    manifest: str,
    catalog: str | None,
    base_manifest: str | None,
    base_catalog: str | None,
    base_snapshot: str | None,
    adapter: str | None,
    policy: str | None,
    no_overrides: bool,
    **settings: Any,
) -> tuple["Report", "Inputs"]:
    from dbt_reach import api
    from dbt_reach.policy.default_file import default_policy
    from dbt_reach.report.formats import Inputs

    if base_manifest is not None and base_snapshot is None:
        base = api.load_project(base_manifest, base_catalog, adapter)
    elif base_snapshot is not None and base_manifest is None and base_catalog is None:
        base = api.load_dbt_snapshot(base_snapshot, adapter)
    else:
        raise click.UsageError("Give production either as --base-manifest (with --base-catalog) or as --base-snapshot.")
    head = api.load_project(manifest, catalog, adapter)
    report = api.impact(
        base,
        head,
        policy=default_policy() if policy is None else policy,
        overrides=not no_overrides,
        **settings,
    )
    return report, Inputs(base, head, settings["metabase"])


def _emit_selector(report: "Report", head: "Project") -> None:
    from dbt_reach.ci import workflow
    from dbt_reach.ci.selector import selector

    selected = selector(report, head)
    workflow.write_outputs({"has_rebuild": "true" if selected else "false", "rebuild_selector": selected})
    click.echo(f'\ndbt build --select "{selected}"' if selected else "\nNothing needs to be built.", err=True)


def _tell_github(report: "Report", head: "Project", to_stderr: bool) -> None:
    from dbt_reach.ci import workflow
    from dbt_reach.dbt.checkout import project_folder

    workflow.write_summary(report)
    workflow.write_outputs(workflow.outputs(report))
    for annotation in workflow.annotations(report, project_folder(head)):
        click.echo(annotation, err=to_stderr)
