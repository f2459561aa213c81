"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

manifest = click.option("--manifest", required=True, metavar="PATH", help="dbt's manifest.json, or its folder.")
catalog = click.option("--catalog", metavar="PATH", help="dbt's catalog.json, for real columns and types.")
adapter = click.option("--adapter", metavar="NAME", help="The SQL dialect, in place of the manifest's adapter.")
metabase = click.option(
    "--metabase", multiple=True, metavar="PATH", help="The snapshot that metabase-extract wrote. Repeatable."
)
base_snapshot = click.option("--base-snapshot", metavar="PATH", help="Production, as dbt-extract wrote it.")
outside_tables = click.option("--outside-tables", metavar="PATH", help="What the tables that dbt does not build are.")
exposures = click.option("--exposures", metavar="PATH", help="A YAML file of declared exposures.")


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    """One decorator for several options, which the help lists in this order."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def production(command: F) -> F:
    """The options of a command that asks about production alone."""
    raw = click.option("--manifest", metavar="PATH", help="dbt's manifest.json or its folder, with no dbt snapshot.")
    return together(base_snapshot, raw, catalog, adapter)(command)


def format(*choices: str, help: str = "What to print.") -> Callable[[F], F]:
    """The first choice is the default."""
    return click.option("--format", type=click.Choice(choices), default=choices[0], show_default=True, help=help)
