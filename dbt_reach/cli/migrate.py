"""`dbt-reach migrate`."""

import json
import re
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import click

from dbt_reach.cli import metabase_options, options
from dbt_reach.cli.production import load_production
from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal

if TYPE_CHECKING:
    from dbt_reach.dbt.project import Project
    from dbt_reach.metabase.migrate.changes import TableChange


@click.command("migrate")
@click.option(
    "--rename", "renames", multiple=True, metavar="MODEL.COLUMN=NEW", help="Or SCHEMA.TABLE.COLUMN=NEW. Repeatable."
)
@click.option("--move", "moves", multiple=True, metavar="SCHEMA.TABLE=SCHEMA.TABLE", help="A moved table. Repeatable.")
@click.option("--report", metavar="PATH", help="Take the renames and moves from this JSON report.")
@click.option("--apply", is_flag=True, help="Write to Metabase. Without it, only the plan is printed.")
@click.option("--journal", metavar="PATH", help="Where --apply records the old content.  [default: migrate-*.jsonl]")
@click.option("--undo", metavar="JOURNAL", help="Restore what that run overwrote.")
@click.option(
    "--wait",
    type=click.FloatRange(0),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="How long --apply waits for Metabase to find the new names.",
)
@options.format("text", "json")
@options.production
@metabase_options.connection
@metabase_options.database_ids(required=False)
@metabase_options.placement
def command(
    server: metabase_options.Server,
    renames: tuple[str, ...],
    moves: tuple[str, ...],
    report: str | None,
    apply: bool,
    journal: str | None,
    undo: str | None,
    wait: float,
    format: str,
    base_snapshot: str | None,
    manifest: str | None,
    catalog: str | None,
    adapter: str | None,
    **choices: Any,
) -> None:
    """Carry a renamed column or a moved table through Metabase's cards and dashboards."""
    from dbt_reach.metabase.migrate import plan_text
    from dbt_reach.metabase.migrate.migration import Migration

    if undo and (renames or moves or report or apply or journal):
        raise click.UsageError("--undo takes only the journal. It has all that was written.")
    if not (undo or renames or moves or report):
        raise click.UsageError("Say what changed, with --rename, --move or --report.")
    if journal and not apply:
        raise click.UsageError("--journal goes with --apply.")
    migration = Migration(
        server.settings(**choices), server.credentials, lambda step: click.echo(terminal(step), err=True)
    )
    mode: plan_text.Mode = "undo" if undo else "apply" if apply else "plan"
    changes: list[TableChange] = []
    if undo:
        plan = migration.undo(undo)
    else:
        project = load_production(manifest, catalog, base_snapshot, adapter).project
        changes = _changes(renames, moves, report, project)
        if apply:
            journal = journal or _journal_name(changes, server.url)
            click.echo(terminal(f"The journal is {journal}. If this is interrupted, run it again."), err=True)
            plan = migration.apply(changes, project, journal, wait)
        else:
            plan = migration.plan(changes, project)
    described = [line for change in changes for line in change.descriptions()]
    if format == "json":
        click.echo(json.dumps(plan_text.as_json(plan, mode, described, journal or undo), indent=2))
    else:
        click.echo(plan_text.as_text(plan, mode, described, journal))
    if plan.manual:
        raise click.exceptions.Exit(1)


def _changes(
    renames: tuple[str, ...], moves: tuple[str, ...], report: str | None, project: "Project"
) -> "list[TableChange]":
    from dbt_reach.files import store
    from dbt_reach.metabase.migrate import changes
    from dbt_reach.result.report import load_report

    wanted: list[changes.Rename | changes.Move] = [changes.parse_rename(text, project) for text in renames]
    wanted += [changes.parse_move(text, project) for text in moves]
    if report:
        wanted += changes.from_report(load_report(report), project)
        if not wanted:
            raise ReachError(f"{store.shown(report)}: it has no renamed column and no moved table. Give --rename.")
    return changes.by_table(wanted)


def _journal_name(changes: "list[TableChange]", url: str) -> str:
    """The same command gives the same name, and so resumes."""
    described = sorted(line for change in changes for line in change.descriptions())
    digest = sha256("\n".join([url.rstrip("/"), *described]).encode()).hexdigest()[:8]
    return f"migrate-{re.sub(r'[^a-z0-9_]', '', changes[0].table[-1])[:60]}-{digest}.jsonl"
