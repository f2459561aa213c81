"""`dbt-reach dbt-extract`: the dbt snapshot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from dbt_reach.cli import options
from dbt_reach.cli.output import warn
from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal
from dbt_reach.core.phrases import count, some

if TYPE_CHECKING:
    from dbt_reach.dbt.project import Project

_MOST_REASONS = 5


@click.command("dbt-extract")
@options.manifest
@options.catalog
@options.adapter
@click.option("--project-dir", metavar="PATH", help="The checkout that production was built from.")
@click.option("--target-name", metavar="NAME", help="The name of production's target, such as prod.")
@click.option(
    "--vars", metavar="YAML", help="What production passes to dbt's --vars.  [default: from run_results.json]"
)
@click.option("--env-var", multiple=True, metavar="NAME", help="Store this variable, which models read. Repeatable.")
@click.option("-o", "--output", default="dbt_snapshot.json", show_default=True, metavar="PATH", help="A file or URL.")
def command(
    manifest: str,
    catalog: str | None,
    adapter: str | None,
    project_dir: str | None,
    target_name: str | None,
    vars: str | None,
    env_var: Sequence[str],
    output: str,
) -> None:
    """Snapshot production's dbt artifacts, and what its Jinja is rendered with."""
    from dbt_reach.dbt.project import in_folder, load_project
    from dbt_reach.dbt.snapshot import dump_dbt_snapshot
    from dbt_reach.edits.answerable import require_current, require_sql
    from dbt_reach.files import store
    from dbt_reach.jinja.record import with_inputs

    store.refuse_overwriting(
        output, in_folder(manifest, "manifest.json"), catalog and in_folder(catalog, "catalog.json")
    )
    project = load_project(manifest, catalog, adapter, project_dir=project_dir)
    require_sql(project)
    if project_dir:
        require_current(project)
    earlier = _earlier(output)
    project = with_inputs(project, target_name=target_name, vars=_parsed(vars), env_vars=env_var, earlier=earlier)
    store.publish(output, dump_dbt_snapshot(project, earlier))

    models = [node for node in project.nodes.values() if node.resource_type == "model"]
    click.echo(f"Wrote {store.shown(output)}: {len(models):,} models.", err=True)
    _print_share(project)
    if uncompiled := sum(not node.sql and node.language != "python" and bool(node.template) for node in models):
        advice = "Take the manifest from `dbt compile` or `dbt docs generate`, without --select."
        warn([f"{uncompiled:,} of them have no compiled SQL, so pull requests cannot be compared with them. {advice}"])


def _parsed(vars: str | None) -> dict[str, Any] | None:
    from dbt_reach.files.user_syntax import parse_as_dbt

    parsed = None if vars is None else parse_as_dbt(vars.encode(), "--vars") or {}
    if parsed is not None and not isinstance(parsed, dict):
        raise ReachError("--vars takes a YAML mapping, as dbt's does: --vars '{start_date: 2024-01-01}'.")
    return parsed


def _earlier(output: str) -> "Project | None":
    """The snapshot that is about to be replaced. What still holds of it is not worked out again."""
    from dbt_reach.dbt.snapshot import load_dbt_snapshot

    try:
        return load_dbt_snapshot(output)
    except ReachError:
        return None


def _print_share(project: "Project") -> None:
    from dbt_reach.jinja.record import share_of

    share = share_of(project)
    if not share.models:
        return
    percent = share.reproduced * 100 // share.models
    lines = [f"Rendered {share.reproduced:,} of {count(share.models, 'model')} ({percent}%) exactly as dbt did."]
    if share.reasons:
        lines.append("An edit to any other needs `dbt compile`:")
    for reason, names in share.reasons[:_MOST_REASONS]:
        lines.append(f"  {some(names, 2)}: {reason}")
    if rest := sum(len(names) for _, names in share.reasons[_MOST_REASONS:]):
        lines.append(f"  and {rest:,} for other reasons")
    if project.inputs and not project.inputs.files:
        lines.append("Pass --project-dir to record the project's vars and files; `check` needs dbt without them.")
    click.echo("\n".join(map(terminal, lines)), err=True)
