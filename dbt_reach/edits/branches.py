"""Reads which Jinja branches compiled SQL took, for models that cannot be rendered.

`is_incremental()` is true in production and false in a fresh CI schema, and `{% if target... %}` differs by design.
Neither is the pull request's doing.
"""

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, NamedTuple

from dbt_reach.jinja.matching import Hole, Searchable, Span

if TYPE_CHECKING:
    from dbt_reach.jinja.blocks import Block

ENVIRONMENT = re.compile(r"\bis_incremental\s*\(|\btarget[.\[]|\benv_var\s*\(")
"""A quick test, which spares most runs the import of jinja2."""


class Taken(NamedTuple):
    branch: int
    span: Span


def same_mode(base_sql: str, head_sql: str, base_template: str, head_template: str) -> tuple[str, str]:
    """Where the two took different branches of a block that was not edited, makes both take the same one.

    With `select * from t {% if is_incremental() %} where id > 5 {% endif %}` on both sides, a base of
    `select * from t where id > 5` and a head of `select * from t` both become `select * from t`.
    """
    head_blocks = {block.code: block for block in environment_blocks(head_template)}
    base_blocks = environment_blocks(base_template)
    edited = head_blocks.keys() - {block.code for block in base_blocks}
    # What an edited block wrote may rest on another block's text, such as a join, so none can be cut.
    may_cut_head = not any(taken_branch(head_blocks[code], head_sql) for code in edited)
    # So may what a block wrote whose branches cannot be told apart.
    may_cut_head &= not any(_may_hide_a_branch(block, base_sql, head_sql) for block in head_blocks.values())
    for block in base_blocks:
        twin = head_blocks.get(block.code)
        if twin is None:
            continue
        old, new = taken_branch(block, base_sql), taken_branch(twin, head_sql)
        if old and not new:
            base_sql = _replaced(base_sql, old.span, "")
        elif new and not old and may_cut_head:
            head_sql = _replaced(head_sql, new.span, "")
        elif old and new and old.branch != new.branch:
            base_sql = _replaced(base_sql, old.span, head_sql[new.span.start : new.span.end])
    return base_sql, head_sql


def _may_hide_a_branch(block: "Block", base_sql: str, head_sql: str) -> bool:
    """A branch of nothing but loops and calls fits any text, so the head may have taken it where the base did not."""
    if not any(branch.pieces and set(branch.pieces) == {Hole.ANYTHING} for branch in block.branches):
        return False
    old, new = _words_written(block, base_sql), _words_written(block, head_sql)
    return new is None or new not in ([], old)


def _words_written(block: "Block", sql: str) -> list[str] | None:
    taken = taken_branch(block, sql)
    return sql[taken.span.start : taken.span.end].split() if taken else None


def branch_words(template: str) -> set[str]:
    """The words of the branches that depend on the environment."""
    return {word for block in environment_blocks(template) for branch in block.branches for word in branch.words}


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


def environment_blocks(template: str) -> list["Block"]:
    """The blocks that choose by the environment alone. A var may be the pull request's doing."""
    if not ENVIRONMENT.search(template):
        return []
    from dbt_reach.jinja.blocks import blocks_in

    return [block for block in blocks_in(template) if _asks_for_environment(block.asks) and "var" not in block.asks]


def _asks_for_environment(asks: frozenset[str]) -> bool:
    return any(name in ("is_incremental", "env_var") or name.startswith("target.") for name in asks)


def taken_branch(block: "Block", sql: str) -> Taken | None:
    """Which branch the SQL holds, and where. The longest wins, as one branch can be the start of another."""
    searchable, found = Searchable(sql), []
    for index, branch in enumerate(block.branches):
        if span := searchable.find(branch.pieces, block.before, block.after):
            found.append(Taken(index, span))
    return max(found, key=lambda taken: taken.span.end - taken.span.start, default=None)


def _replaced(sql: str, span: Span, text: str) -> str:
    return sql[: span.start] + text + sql[span.end :]
