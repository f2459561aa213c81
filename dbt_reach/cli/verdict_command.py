"""What `impact`, `check` and `measure` share: their options, and what they do with a report."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from dbt_reach.cli import options
from dbt_reach.cli.production import load_production
from dbt_reach.cli.settings import FOLDERS, TRUSTED_FILES
from dbt_reach.policy import default_file
from dbt_reach.policy.gate import FAIL_ON

if TYPE_CHECKING:
    from dbt_reach.api import Judging, Production, Project, Report

_FORMATS = ("text", "markdown", "json", "html", "selector")


def _hours(text: str) -> timedelta:
    with suppress(ValueError, OverflowError):
        if float(text) >= 0:
            return timedelta(hours=float(text))
    raise ValueError(f"{text!r} is not a number of hours, such as 24.")


def shared_options(command: options.F) -> options.F:
    """The command collects them in `**given`, and passes those to `Request`."""
    return options.together(
        click.option("--project-dir", metavar="PATH", help="The pull request's dbt project: the folder of its files."),
        options.base_snapshot,
        click.option("--base-manifest", metavar="PATH", help="Production's manifest.json, with no dbt snapshot."),
        click.option("--base-catalog", metavar="PATH", help="Production's catalog.json, with --base-manifest."),
        options.metabase,
        options.exposures,
        options.outside_tables,
        options.adapter,
        click.option("--policy", metavar="PATH", help="The policy.  [default: dbt-reach.policy.yml, if there is one]"),
        click.option(
            "--fail-on", type=click.Choice(FAIL_ON), default="block", show_default=True, help="When to exit 1."
        ),
        click.option("--no-overrides", is_flag=True, help="Ignore the override pragmas in models."),
        click.option(
            "--stale-after",
            type=_hours,
            default="24",
            metavar="HOURS",
            help="The age past which a snapshot is stale.  [default: 24]",
        ),
        click.option("--scope-git", metavar="REF", help="Set aside what this branch did not change since it left REF."),
        click.option(
            "--trusted-ref",
            metavar="REF",
            help="Read the policy, the settings and the other files that decide from REF.  [default: --scope-git's]",
        ),
        click.option("--approvals", metavar="PATH", help="Who has approved, as `dbt-reach reviews` wrote it."),
        options.format(*_FORMATS),
        click.option("--full", is_flag=True, help="List everything in the text report, however long."),
        click.option(
            "--save",
            type=(click.Choice(_FORMATS), str),
            multiple=True,
            metavar="FORMAT PATH",
            help="Also write a format to a file, as in `--save json report.json`. Repeatable.",
        ),
        click.option("--ci", is_flag=True, help="On GitHub Actions, write the job summary, outputs and annotations."),
        click.option("--emit-selector", is_flag=True, help="Also give the `dbt build --select` for what is affected."),
    )(command)


@dataclass(kw_only=True)
class Request:
    """The values of `shared_options`."""

    project_dir: str | None
    base_snapshot: str | None
    base_manifest: str | None
    base_catalog: str | None
    metabase: Sequence[str]
    exposures: str | None
    outside_tables: str | None
    adapter: str | None
    policy: str | None
    fail_on: str
    no_overrides: bool
    stale_after: timedelta
    scope_git: str | None
    trusted_ref: str | None
    approvals: str | None
    format: str
    full: bool
    save: Sequence[tuple[str, str]]
    ci: bool
    emit_selector: bool

    def production(self, cache: bool = False) -> "Production":
        return load_production(
            self.base_manifest,
            self.base_catalog,
            self.base_snapshot,
            self.adapter,
            manifest_flag="--base-manifest",
            cache=cache,
            metabase=self.metabase,
            exposures=self.exposures,
            outside_tables=self.outside_tables,
        )

    def judging(self) -> "Judging":
        """The keyword arguments of `Production.impact`."""
        meta = click.get_current_context().meta
        trusted = meta[TRUSTED_FILES]
        folders = dict.fromkeys([Path(), Path(self.project_dir or ""), *meta[FOLDERS]])
        usual = (folder / name for folder in folders for name in default_file.NAMES)
        return {
            "policy": trusted.first(usual, may_be_new=True) if self.policy is None else self.policy,
            "fail_on": self.fail_on,
            "overrides": not self.no_overrides,
            "stale_after": self.stale_after,
            "scope_git": self.scope_git,
            "trusted_ref": trusted,
            "approvals": self.approvals,
        }

    def finish(self, production: "Production", head: "Project", report: "Report") -> NoReturn:
        """Saves and prints the report, and exits with the gate's status."""
        from dbt_reach.files import store
        from dbt_reach.report import formats

        def rendered(format: str) -> bytes:
            return production.render(report, format, head, full=self.full).encode()

        inputs = (head.origin, self.base_snapshot, self.base_manifest, self.base_catalog, self.exposures, self.policy)
        for _, path in self.save:
            store.refuse_overwriting(path, *inputs, *self.metabase, self.outside_tables, self.approvals)
        store.publish_all([(path, rendered(format)) for format, path in self.save])
        if self.format == "text":
            formats.echo(report, "text", self.full)
        else:
            click.echo(rendered(self.format), nl=False)
        if self.emit_selector:
            _emit_selector(rendered("selector").decode().strip())
        if self.ci:
            _tell_github(report, head, to_stderr=self.format != "text")
        raise SystemExit(1 if report.failed else 0)


def _emit_selector(selected: str) -> None:
    from dbt_reach.ci import workflow

    workflow.write_outputs({"has_rebuild": "true" if selected else "false", "rebuild_selector": selected})
    click.echo(f'\ndbt build --select "{selected}"' if selected else "\nNothing needs to be built.", err=True)


def _tell_github(report: "Report", head: "Project", to_stderr: bool) -> None:
    from dbt_reach.ci import workflow
    from dbt_reach.dbt.checkout import project_folder

    workflow.write_summary(report)
    workflow.write_outputs(workflow.outputs(report))
    for annotation in workflow.annotations(report, project_folder(head)):
        click.echo(annotation, err=to_stderr)
