"""The `dbt-reach` command. Each subcommand is the `command` of the module of its name, imported only when used."""

import atexit
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from dbt_reach import __version__
from dbt_reach.cli.settings import defaults_for
from dbt_reach.core.collector import relaxed_collector
from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal

COMMANDS = (
    "init",
    "check",
    "measure",
    "migrate",
    "impact",
    "uses",
    "dbt-extract",
    "metabase-extract",
    "lineage",
    "columns",
    "audit",
    "entities",
    "export",
    "policy",
    "sync",
    "reviews",
    "send",
    "submit",
    "demo",
)
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def _show_tracebacks(_context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        os.environ["DBT_REACH_TRACEBACK"] = "1"


_debug = click.option(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=_show_tracebacks,
    help="Stop at an error inside dbt-reach, and show its traceback.",
)


class _BadInput(click.ClickException):
    exit_code = 2

    def __init__(self, message: str) -> None:
        # A message may quote a user's text, which must not steer the terminal.
        super().__init__("\n".join(map(terminal, message.split("\n"))))


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        if not any(parameter.name == "debug" for parameter in command.params):
            _debug(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if name and command and not ctx.resilient_parsing and {"-h", "--help"}.isdisjoint(arguments):
            ctx.default_map = {name: defaults_for(command, arguments, ctx)}
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with relaxed_collector():
                return super().invoke(ctx)
        except ReachError as error:
            raise _BadInput(str(error)) from None
        except (click.ClickException, click.exceptions.Exit):
            raise
        # click would end each of the rest with 1, which CI takes for a shut gate.
        except KeyboardInterrupt:
            raise click.exceptions.Exit(_INTERRUPTED) from None
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
            raise click.exceptions.Exit(_PIPE_CLOSED) from None
        except OSError as error:
            raise _BadInput(f"{error.filename or 'the output'}: {error.strerror or type(error).__name__}.") from None
        except MemoryError:
            raise _BadInput("there is not enough memory for this input.") from None
        except Exception as error:
            if os.environ.get("DBT_REACH_TRACEBACK"):
                raise
            raise _BadInput(
                f"no answer: {type(error).__name__} inside dbt-reach. An input may be damaged or nested too deeply. "
                "If not, this is a bug: run it again with --debug, and report what it prints."
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="dbt-reach")
@_debug
def main() -> None:
    """Will this dbt pull request break that dashboard?

    Exit status: 0 passed, 1 a gate failed, 2 bad input or an outside failure.
    """


def run() -> None:
    """`main` as a program. It ends without freeing a large project object by object, which takes a tenth of a run."""
    ending: list[SystemExit] = []
    atexit.register(_end_at_once, ending)  # registered first, so it runs last
    try:
        main()
    except SystemExit as exit:
        ending.append(exit)  # its traceback keeps the project alive
        raise


def _end_at_once(ending: list[SystemExit]) -> None:
    if ending and isinstance(status := ending[0].code, int):
        with suppress(OSError):  # Python then reports it, as it ends in the usual way
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
