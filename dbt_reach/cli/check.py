"""`dbt-reach check`: the gate, for the files in a working tree."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dbt_reach.cli.verdict_command import Request, shared_options
from dbt_reach.core.escape import terminal

if TYPE_CHECKING:
    from dbt_reach.api import Production, Project

base_branch = click.option(
    "--base-branch", metavar="NAME", help="What this branch will be merged into.  [default: origin's, main or master]"
)


@click.command("check")
@base_branch
@shared_options
def command(base_branch: str | None, **given: Any) -> None:
    """Report what the edits in your working tree break or change.

    Uncommitted edits count. Needs no warehouse, and no dbt for edits to SQL, macros, vars, seeds and descriptions; for
    the rest it runs `dbt parse`.
    """
    request = Request(**given)
    production = request.production(cache=True)
    head = working_tree(request, production, base_branch)
    request.finish(production, head, production.impact(head, **request.judging()))


def working_tree(request: Request, production: "Production", base_branch: str | None) -> "Project":
    """The head. Unless the request has a scope, it is given the base branch as one."""
    from dbt_reach.edits.tree.discover import find_base_branch, find_project

    folder = Path(request.project_dir) if request.project_dir else find_project(Path.cwd())
    head = production.working_tree(folder, lambda why: click.echo(terminal(f"Running dbt parse: {why}."), err=True))
    request.scope_git = request.scope_git or find_base_branch(folder, base_branch)
    return head
