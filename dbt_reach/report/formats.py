"""A finished report in each format. A format's module is imported only when it is asked for."""

import os
import shutil
import sys
from typing import NamedTuple

import click
import msgspec

from dbt_reach.bi.snapshot import load_snapshot
from dbt_reach.dbt.project import Project
from dbt_reach.files.store import Location
from dbt_reach.result.report import Report


class Inputs(NamedTuple):
    """What a report was made from. Only `html` and `selector` need it."""

    base: Project
    head: Project
    metabase: Location | None


def echo(report: Report, format: str, full: bool = False, inputs: Inputs | None = None) -> None:
    if format == "text" and sys.stdout.isatty():
        from dbt_reach.report import text

        color, width = not os.environ.get("NO_COLOR"), shutil.get_terminal_size().columns
        click.echo(text.render(report, color, full, width), nl=False)
    else:
        click.echo(render(report, format, full, inputs).encode(), nl=False)  # UTF-8, whatever the locale


def render(report: Report, format: str, full: bool = False, inputs: Inputs | None = None) -> str:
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
        case "html" if inputs:
            from dbt_reach.report.html import impact_page

            snapshot = load_snapshot(inputs.metabase) if inputs.metabase and report.snapshot else None
            return impact_page(report, inputs.base, inputs.head, snapshot)
        case "selector" if inputs:
            from dbt_reach.ci.selector import selector

            return selector(report, inputs.head) + "\n"
    raise ValueError(f"cannot render {format!r} from a report alone")
