"""The options of every command that talks to Metabase."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from dbt_reach.cli import options
from dbt_reach.metabase.extract_settings import Credentials, Settings


@dataclass(frozen=True)
class Server:
    url: str
    credentials: Credentials
    timeout: float
    ca_bundle: str | None

    def settings(self, **choices: Any) -> Settings:
        return Settings(url=self.url, timeout=self.timeout, ca_bundle=self.ca_bundle, **choices)


def connection(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that say how to reach Metabase, and hands them to the command as `server`."""
    return _with_server(command, required=True)


def optional_connection(command: Callable[..., None]) -> Callable[..., None]:
    """The same, for a command that can do without Metabase. With no URL, `server` is None."""
    return _with_server(command, required=False)


def _with_server(command: Callable[..., None], required: bool) -> Callable[..., None]:
    @wraps(command)
    def with_server(
        metabase_url: str | None,
        metabase_api_key: str | None,
        metabase_username: str | None,
        metabase_password: str | None,
        headers: dict[str, str],
        timeout: float,
        ca_bundle: str | None,
        **others: Any,
    ) -> None:
        credentials = Credentials(metabase_api_key, metabase_username, metabase_password, headers)
        command(
            server=None if metabase_url is None else Server(metabase_url, credentials, timeout, ca_bundle), **others
        )

    url = click.option(
        "--metabase-url",
        required=required,
        envvar="METABASE_URL",
        show_envvar=True,
        metavar="URL",
        help="Its home page.",
    )
    return url(_BESIDE_THE_URL(with_server))


def database_ids(required: bool) -> Callable[[options.F], options.F]:
    return click.option(
        "--database-id",
        "database_ids",
        required=required,
        multiple=True,
        type=int,
        metavar="ID",
        help="A Metabase database that dbt builds in. Repeatable.",
    )


def placement(command: options.F) -> options.F:
    """The options that say where a connection points, for when Metabase does not."""
    return options.together(
        click.option(
            "--dbt-database",
            "dbt_databases",
            multiple=True,
            callback=_by_database,
            metavar="ID=NAME",
            help="The dbt database that a connection opens.",
        ),
        click.option(
            "--search-path",
            "search_paths",
            multiple=True,
            callback=_search_paths,
            metavar="ID=SCHEMA,...",
            help="Where a connection finds bare table names.",
        ),
    )(command)


def _by_database(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[int, str]:
    pairs = [value.partition("=") for value in values]
    if not all(id.strip().isdecimal() and name.strip() for id, _, name in pairs):
        raise click.BadParameter("write a database id, `=` and the value, as in 2=analytics")
    return {int(id): name.strip() for id, _, name in pairs}


def _search_paths(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[int, list[str]]:
    return {id: schemas.split(",") for id, schemas in _by_database(context, option, values).items()}


def _headers(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [line.partition(":") for value in values for line in value.splitlines() if line.strip()]
    if not all(colon for _, colon, _ in pairs):
        raise click.BadParameter("write it as 'Name: value'")
    return {name: value for name, _, value in pairs}


class _Lines(click.types.StringParamType):
    envvar_list_splitter = "\n"


_BESIDE_THE_URL: Callable[[Callable[..., None]], Callable[..., None]] = options.together(
    click.option(
        "--metabase-api-key", envvar="METABASE_API_KEY", show_envvar=True, metavar="KEY", help="Preferably an admin's."
    ),
    click.option(
        "--metabase-username", envvar="METABASE_USERNAME", show_envvar=True, metavar="EMAIL", help="In place of a key."
    ),
    click.option("--metabase-password", envvar="METABASE_PASSWORD", show_envvar=True, metavar="TEXT"),
    click.option(
        "--timeout",
        type=click.FloatRange(0, 86400, min_open=True),
        default=Settings.timeout,
        show_default=True,
        metavar="SECONDS",
        help="For each reply.",
    ),
    click.option("--ca-bundle", metavar="PATH", help="A PEM file of the certificate authorities to trust."),
    click.option(
        "--header",
        "headers",
        multiple=True,
        type=_Lines(),
        callback=_headers,
        envvar="METABASE_HEADERS",
        show_envvar=True,
        metavar="'NAME: VALUE'",
        help="Sent with every request, as for a proxy. Repeatable.",
    ),
)
