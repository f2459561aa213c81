"""What to do about a block: the route with no outage, whom to ask, or the pragma to paste."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from dbt_reach.core.graph import Effect
from dbt_reach.core.phrases import series
from dbt_reach.dbt.checkout import posix
from dbt_reach.dbt.project import Project
from dbt_reach.policy.pragmas import ALLOW_BREAK, ALLOW_CHANGE, written_pragma
from dbt_reach.policy.select_item import written_expression
from dbt_reach.result.reading import second_halves_of_renames
from dbt_reach.result.report import Assessment, Change
from dbt_reach.result.verdict import Remedy, Signoff

OVERRIDES_FILE = "analyses/dbt_reach_overrides.sql"
"""dbt puts an analysis in the manifest and never runs it, so it can hold a pragma for what has no SQL."""

_COLUMNS_NAMED = 3
_FILES_NAMED = 3


def rename_route(report: Assessment, head: Project, blocking: Collection[int]) -> Iterator[Remedy]:
    """For renamed columns that cards read: keep the old name, move the cards, then drop it."""
    broken = (route for card in report.cards for route in card.routes if route.effect is Effect.BREAKS)
    read_by_cards = {index for route in broken for index in route.changes}
    renames = [report.changes[index] for index in sorted(read_by_cards.intersection(blocking))]
    renames = [change for change in renames if change.renamed_to and change.column]
    if not renames:
        return
    first = renames[0]
    lines = [_keeping_line(change, head) for change in renames if change.unique_id == first.unique_id]
    others = " Do the same in the other renamed models." if len(lines) < len(renames) else ""
    file = _own_file(first, head)
    instruction = (
        f"To rename with no outage, keep the old name for now: add this to the select list of {file or first.model}."
    )
    yield Remedy(instruction=instruction + others, file=file, paste=lines)
    arguments = [f"--rename {shlex.quote(f'{c.model}.{c.column}={c.renamed_to}')}" for c in renames]
    yield Remedy(
        instruction="Once that is deployed, move the cards. This prints a plan, and --apply carries it out.",
        paste=[f"dbt-reach migrate {' '.join(arguments)}"],
    )
    yield Remedy(
        instruction="Drop the old name when nobody is left on it.",
        paste=[f"dbt-reach uses {shlex.quote(f'{change.model}.{change.column}')}" for change in renames],
    )


def _keeping_line(change: Change, head: Project) -> str:
    """Most warehouses let no select item use another's alias, so the line repeats the expression."""
    from dbt_reach.sql.quoting import identifier

    assert change.column and change.renamed_to
    node = head.relations.get(change.unique_id)
    written = written_expression(node.template, change.renamed_to) if node else None
    expression = written or identifier(change.renamed_to, head.dialect)
    old_name = identifier(change.column, head.dialect)
    return (
        f"{expression},"
        if re.fullmatch(rf"(\w+\.)?{re.escape(old_name)}", expression)
        else f"{expression} as {old_name},"
    )


def approvals_to_get(signoffs: Sequence[Signoff]) -> Iterator[Remedy]:
    for signoff in signoffs:
        if signoff.approvers:
            people = series([handle.removeprefix("@") for handle in signoff.approvers])
            yield Remedy(instruction=f"Rule {signoff.rule_id} needs an approval of this commit. Ask {people}.")
        elif not signoff.approved:
            yield Remedy(instruction=f"Rule {signoff.rule_id} needs an approval. {' '.join(signoff.notes)}")


def pragmas_to_paste(
    report: Assessment, head: Project, blocking: Collection[int], breaking: Collection[int]
) -> Iterator[Remedy]:
    """Pragmas that together excuse the edits behind the `blocking` changes."""
    changes = report.changes
    behind_breaks = _edits_behind(changes, [index for index in blocking if index in breaking])
    by_node = defaultdict(list)
    for index in sorted(_edits_behind(changes, blocking) - second_halves_of_renames(changes)):
        by_node[changes[index].unique_id].append(index)
    files = {id: _own_file(changes[indexes[0]], head) for id, indexes in by_node.items()}
    if len(set(files.values())) > _FILES_NAMED:  # one place to paste is easier than many
        files = dict.fromkeys(files)
    lines_by_file: dict[str, list[str]] = defaultdict(list)
    for id, indexes in by_node.items():
        verb = ALLOW_BREAK if behind_breaks.intersection(indexes) else ALLOW_CHANGE
        file = files[id] or OVERRIDES_FILE
        model = None if files[id] else changes[indexes[0]].model
        columns = list(dict.fromkeys(changes[index].column for index in indexes))
        if None in columns or len(columns) > _COLUMNS_NAMED:
            columns = [None]
        lines_by_file[file] += [written_pragma(verb, model, column, file.endswith(".py")) for column in columns]
    for file, lines in lines_by_file.items():
        place = f"into {file} (create it if need be)" if file == OVERRIDES_FILE else f"at the top of {file}"
        yield Remedy(instruction=f"If this is meant, paste this {place}, with your reason.", file=file, paste=lines)


def _edits_behind(changes: Sequence[Change], indexes: Collection[int]) -> set[int]:
    seen = {index for index in indexes if index >= 0}
    pending = list(seen)
    while pending:
        causes = set(changes[pending.pop()].follows) - seen
        seen |= causes
        pending += causes
    return {index for index in seen if not changes[index].follows}


def _own_file(change: Change, head: Project) -> str | None:
    """The file of a model of this project. A snapshot's holds more than its SQL, and a package's is not ours."""
    node = head.relations.get(change.unique_id)
    if node is None or node.resource_type != "model" or node.package_name not in (None, head.name):
        return None
    return posix(node.original_file_path) if node.original_file_path else None
