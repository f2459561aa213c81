"""Reads which Jinja branches compiled SQL took, for models that cannot be rendered.

`is_incremental()` is true in production and false in a fresh CI schema, and `{% if target... %}` differs by design.
Neither is the pull request's doing.
"""

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, NamedTuple

from dbt_reach.jinja.matching import Searchable, Span

if TYPE_CHECKING:
    from dbt_reach.jinja.blocks import Block

ENVIRONMENT = re.compile(r"\bis_incremental\s*\(|\btarget[.\[]|\benv_var\s*\(")
"""A quick test, which spares most runs the import of jinja2."""


class _Taken(NamedTuple):
    branch: int
    span: Span


def same_mode(base_sql: str, head_sql: str, base_template: str, head_template: str) -> tuple[str, str]:
    """Where the two took different branches of a block that was not edited, makes both take the same one.

    With `select * from t {% if is_incremental() %} where id > 5 {% endif %}` on both sides, a base of
    `select * from t where id > 5` and a head of `select * from t` both become `select * from t`.
    """
    head_blocks = {block.code: block for block in _blocks(head_template)}
    for block in _blocks(base_template):
        twin = head_blocks.get(block.code)
        if twin is None:
            continue
        old, new = _taken(block, base_sql), _taken(twin, head_sql)
        if old and not new:
            base_sql = _replaced(base_sql, old.span, "")
        elif new and not old:
            head_sql = _replaced(head_sql, new.span, "")
        elif old and new and old.branch != new.branch:
            base_sql = _replaced(base_sql, old.span, head_sql[new.span.start : new.span.end])
    return base_sql, head_sql


def target_logic(template: str) -> set[object]:
    """The parts of a template that choose by the target, where a compile may not show what production will do."""
    if not ENVIRONMENT.search(template):
        return set()
    from dbt_reach.jinja.blocks import choices_in

    blocks = [block.code for block in _blocks(template) if _asks_for_target(block.asks)]
    choices = [choice.code for choice in choices_in(template) if _asks_for_target(choice.asks)]
    return {*blocks, *choices}


def untaken_logic(template: str, sql: str, own_table: str) -> tuple[set[object], set[object]]:
    """The `is_incremental()` branches of a template: all of them, and those that this SQL did not take."""
    every: set[object] = set()
    untaken: set[object] = set()
    for block in _blocks(template):
        if "is_incremental" not in block.asks:
            continue
        taken = _incremental_branch_taken(block, sql, own_table)
        for index, branch in enumerate(block.branches):
            if branch.code:
                every.add((block.test, index, branch.code))
                if index != taken:
                    untaken.add((block.test, index, branch.code))
    return every, untaken


def branch_words(template: str) -> set[str]:
    """The words of the branches that depend on the environment."""
    return {word for block in _blocks(template) for branch in block.branches for word in branch.words}


def without_self_reads(sql: str, other: str, own_table: str, removed_lines: set[str]) -> str:
    """Drops the lines that only `sql` has, if they read its own table: an incremental filter that a macro wrote."""
    lines, others = sql.splitlines(), other.splitlines()
    matcher = SequenceMatcher(None, [line.strip() for line in lines], [line.strip() for line in others], False)
    kept = []
    for _, start, end, other_start, other_end in matcher.get_opcodes():
        hunk = lines[start:end]
        is_filter = own_table in "\n".join(hunk) and not "".join(others[other_start:other_end]).strip()
        if not is_filter or any(line.strip() in removed_lines for line in hunk):
            kept += hunk
    return "\n".join(kept)


def _blocks(template: str) -> list["Block"]:
    """The blocks that choose by the environment alone. A var may be the pull request's doing."""
    if not ENVIRONMENT.search(template):
        return []
    from dbt_reach.jinja.blocks import blocks_in

    return [block for block in blocks_in(template) if _asks_for_environment(block.asks) and "var" not in block.asks]


def _asks_for_environment(asks: frozenset[str]) -> bool:
    return "is_incremental" in asks or "target.type" in asks or _asks_for_target(asks)


def _asks_for_target(asks: frozenset[str]) -> bool:
    """Every target of a project is of one type."""
    return "env_var" in asks or any(name.startswith("target.") for name in asks - {"target.type"})


def _taken(block: "Block", sql: str) -> _Taken | None:
    """Which branch the SQL holds, and where. The longest wins, as one branch can be the start of another."""
    searchable, found = Searchable(sql), []
    for index, branch in enumerate(block.branches):
        if span := searchable.find(branch.pieces, block.before, block.after):
            found.append(_Taken(index, span))
    return max(found, key=lambda taken: taken.span.end - taken.span.start, default=None)


def _incremental_branch_taken(block: "Block", sql: str, own_table: str) -> int:
    if taken := _taken(block, sql):
        return taken.branch
    # The branch is empty, or a macro wrote it. Only SQL for an incremental run reads its own table.
    is_incremental_run = own_table in sql
    return 0 if is_incremental_run != block.is_negated else 1


def _replaced(sql: str, span: Span, text: str) -> str:
    return sql[: span.start] + text + sql[span.end :]
