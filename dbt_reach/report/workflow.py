"""What GitHub Actions shows of a report: the job summary, the step's outputs and annotations on edited files."""

import os
from collections.abc import Mapping
from pathlib import Path

from dbt_reach.errors import ReachError
from dbt_reach.impact.result import Report
from dbt_reach.report import markdown


def write_summary(report: Report) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown.render(report))


def write_outputs(outputs: Mapping[str, object]) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _append(variable: str, text: str) -> None:
    if not (path := os.environ.get(variable)):
        return
    try:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ReachError(f"{path}: cannot be written ({error.strerror}). Check ${variable}.") from None
