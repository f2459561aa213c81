"""The `dbt-reach` command. Each subcommand is the `command` of the module of its name, imported only when used."""

from importlib import import_module
from typing import Any

import click

from dbt_reach import __version__
from dbt_reach.collector import relaxed_collector
from dbt_reach.errors import ReachError

COMMANDS = (
    "impact",
    "metabase-extract",
    "dbt-extract",
    "lineage",
    "columns",
    "audit",
    "entities",
    "export",
    "policy",
    "send",
    "submit",
    "demo",
)


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with relaxed_collector():
                return super().invoke(ctx)
        except ReachError as error:
            # A message may quote a user's text, which must not steer the terminal.
            raise _BadInput("".join(c if c.isprintable() or c == "\n" else " " for c in str(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="dbt-reach")
def main() -> None:
    """Will this dbt pull request break that dashboard?

    Exit status: 0 passed, 1 a gate failed, 2 bad input or an outside failure.
    """
