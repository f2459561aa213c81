"""What GitHub Actions shows of a report: the job summary, the step's outputs and annotations on edited files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from dbt_reach.core import escape
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import some
from dbt_reach.dbt.checkout import posix
from dbt_reach.dbt.project import RELATION_KINDS
from dbt_reach.report import markdown, wording
from dbt_reach.result.reading import affected, first_edits
from dbt_reach.result.report import Affected, AffectedNode, Change, Report

_LEVELS = ("tests", "exposures", "critical", "any")
# GitHub shows ten errors and ten warnings for a step.
_MAX_ANNOTATIONS = 10
_NAMED = 5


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


def outputs(report: Report) -> dict[str, object]:
    models = [node for node in report.nodes if node.kind in RELATION_KINDS]
    values: dict[str, object] = {
        "verdict": report.verdict,
        "tripped_level": next((level for level in _LEVELS if level in report.tripped), "none"),
        "affected_models": len(models),
        "affected_columns": sum(len({route.column for route in node.routes} - {None}) for node in models),
        "affected_cards": len(report.cards),
        "affected_exposures": len(report.exposures),
        "provable_breaks": sum(node.effect is Effect.BREAKS for node in report.nodes),
        "overrides_applied": len(report.overrides),
    }
    if policy := report.policy_verdict:
        values["policy_decision"] = policy.decision
        values["build_set_size"] = len(policy.build_set)
        values["test_set_size"] = len(policy.test_set)
    return values


def annotations(report: Report, project_folder: Path) -> Iterator[str]:
    """A workflow command for each edited file that breaks or changes something."""
    edits = defaultdict(list)
    for change in _most_harmful_first(report):
        if change.file and not change.follows:
            edits[change.file].append(change)
    reach = _reach_by_file(report)
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    breaking = {file for file, items in reach.items() if any(item.effect is Effect.BREAKS for item in items)}
    for level in ("error", "warning"):
        files = (file for file in edits if reach[file] and (file in breaking) == (level == "error"))
        for file in islice(files, _MAX_ANNOTATIONS):
            path = project_folder / posix(file)
            properties = {
                "file": posix(os.path.relpath(path, workspace)),
                "line": str(_line(edits[file], reach[file], file, path)),
                "title": f"dbt-reach: {wording.effects(reach[file])}",
            }
            listed = ",".join(f"{name}={escape.workflow_property(value)}" for name, value in properties.items())
            yield f"::{level} {listed}::{escape.workflow_message(_message(edits[file], reach[file]))}"


def _most_harmful_first(report: Report) -> list[Change]:
    edit_of = first_edits(report.changes)
    harm: dict[int, int] = defaultdict(int)
    for item in affected(report):
        for route in item.routes:
            for index in route.changes:
                harm[edit_of[index]] = max(harm[edit_of[index]], 1 + route.effect.rank)
    return [report.changes[index] for index in sorted(range(len(report.changes)), key=lambda index: -harm[index])]


def _reach_by_file(report: Report) -> dict[str, list[Affected]]:
    reach = defaultdict(list)
    edit_of = first_edits(report.changes)
    for item in affected(report):
        worst = {index for route in item.routes if route.effect is item.effect for index in route.changes}
        for file in {report.changes[edit_of[index]].file for index in worst}:
            # That an edited model gives other results is no news to its author.
            if file and not (isinstance(item, AffectedNode) and item.file == file and item.effect is Effect.CHANGES):
                reach[file].append(item)
    return reach


def _message(edits: list[Change], reached: list[Affected]) -> list[str]:
    lines = [f"{wording.subject(change)} {wording.deed(change)}." for change in edits[:_NAMED]]
    for effect in (Effect.BREAKS, Effect.CHANGES):
        if names := [f"{wording.kind(item)} {item.name}" for item in reached if item.effect is effect]:
            lines.append(f"It {effect} {some(names, _NAMED)}.")
    return lines


def _line(edits: list[Change], reached: list[Affected], file: str, path: Path) -> int:
    """The line at fault if the file's own node fails; else the line of the edit that does the most harm."""
    for item in reached:
        if isinstance(item, AffectedNode) and item.file == file and item.cause.line:
            return item.cause.line
    return edits[0].line or _last_mention(edits[0], path)


def _last_mention(change: Change, path: Path) -> int:
    """The last line that names the column, since that is where a model outputs it; else the first."""
    column = change.renamed_to or change.column
    if not (column and path.is_file()):
        return 1
    mention = re.compile(rf"(?<!\w){re.escape(column)}(?!\w)", re.IGNORECASE)
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
    return max((number for number, line in enumerate(lines, 1) if mention.search(line)), default=1)
