"""A finished report in the formats that need nothing else. A format's module is imported only when it is asked for."""

import os
import shutil
import sys

import click
import msgspec

from dbt_reach.result.report import Report


def echo(report: Report, format: str, full: bool = False) -> None:
    if format == "text" and sys.stdout.isatty():
        from dbt_reach.report import text

        color, width = not os.environ.get("NO_COLOR"), shutil.get_terminal_size().columns
        click.echo(text.render(report, color, full, width), nl=False)
    else:
        click.echo(render(report, format, full).encode(), nl=False)  # UTF-8, whatever the locale


def render(report: Report, format: str, full: bool = False) -> str:
    match format:
        case "text":
            from dbt_reach.report import text

            return text.render(report, full=full)
        case "json":
            # The same JSON, but a CI runner that finds it in a log cannot take a name for one of its ## commands.
            return msgspec.json.encode(report).decode().replace("##", r"#\u0023") + "\n"
        case "markdown":
            from dbt_reach.report import markdown

            return markdown.render(report)
    raise ValueError(f"cannot render {format!r} from a report alone")
