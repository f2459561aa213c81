"""A finished run in each format. A format's module is imported only when it is asked for."""

import os
import shutil
from typing import NamedTuple

import msgspec

from dbt_reach.dbt.project import Project
from dbt_reach.exposures.snapshot import load_snapshot
from dbt_reach.impact.result import Report
from dbt_reach.store import Location


class Run(NamedTuple):
    report: Report
    base: Project
    head: Project
    metabase: Location | None


def render(run: Run, format: str, full: bool = False, on_terminal: bool = False) -> str:
    match format:
        case "json":
            # The same JSON, but a CI runner that finds it in a log cannot take a name for one of its ## commands.
            return msgspec.json.encode(run.report).decode().replace("##", r"#\u0023") + "\n"
        case "markdown":
            from dbt_reach.report import markdown

            return markdown.render(run.report)
        case "html":
            from dbt_reach.report.html import impact_page

            snapshot = load_snapshot(run.metabase) if run.metabase and run.report.snapshot else None
            return impact_page(run.report, run.base, run.head, snapshot)
        case "selector":
            from dbt_reach.report.selector import selector

            return selector(run.report, run.head) + "\n"
        case _:
            from dbt_reach.report import text

            if on_terminal:
                return text.render(run.report, not os.environ.get("NO_COLOR"), full, shutil.get_terminal_size().columns)
            return text.render(run.report, full=full)
