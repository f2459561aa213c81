"""Reads which Jinja branches compiled SQL took, for models that cannot be rendered.

`is_incremental()` is true in production and false in a fresh CI schema, and `{% if target... %}` differs by design.
Neither is the pull request's doing.
"""

import re
from collections.abc import Container
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, NamedTuple

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clock_logic
from dbt_reach.dbt.storage import is_incremental
from dbt_reach.jinja.matching import Hole, Searchable, Span

if TYPE_CHECKING:
    from dbt_reach.jinja.blocks import Block

ENVIRONMENT = re.compile(r"\bis_incremental\s*\(|\btarget[.\[]|\benv_var\s*\(")
"""A quick test, which spares most runs the import of jinja2."""
_CHOOSES = re.compile(r"is_incremental|target|var\b|flags|should_full_refresh")
_PLACES = frozenset(f"target.{key}" for key in ("schema", "dataset", "database", "dbname", "project", "catalog"))
_UNTAKEN = {
    "is_incremental": "is edited in an incremental branch that was not compiled",
    "flags": "is edited in a branch that depends on dbt's command, and was not compiled",
    "var": "is edited in a branch that depends on a var, and was not compiled",
}


class Written(NamedTuple):
    """One side of a node: its template followed by its macros, and what they were seen to compile to."""

    jinja: str
    sqls: list[str]
    node: Node


class _Branches(NamedTuple):
    every: set[object]
    untaken: set[object]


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


def hidden_edit(before: Written, after: Written, settled: Container[str]) -> str | None:
    """A phrase for an edit to Jinja that the SQL at hand does not show.

    `settled` names what the SQL is known to have had as production has it: `target`, `target.place` (its database and
    schema), `env_var`, `var`, `flags` and `is_incremental`.
    """
    if before.jinja == after.jinja:
        return None
    if clock_logic(before.jinja) - clock_logic(after.jinja):
        return "works out a time differently"
    if not _CHOOSES.search(before.jinja + after.jinja):
        return None
    if _target_logic(before.jinja, settled) != _target_logic(after.jinja, settled):
        return "is edited in Jinja that depends on the target"
    both_incremental = is_incremental(before.node.config) and is_incremental(after.node.config)
    for subject, phrase in _UNTAKEN.items():
        if subject in settled or (subject == "is_incremental" and not both_incremental):
            continue
        old, new = _branches_on(subject, before), _branches_on(subject, after)
        if new.untaken - old.every or old.untaken - new.every:
            return phrase
    return None


def hidden_var(before: Written, after: Written, edited: frozenset[str] | None) -> str | None:
    """A phrase for a var that feeds production's SQL, but not the head's. With `edited` None, any var may be edited."""
    if edited:
        is_shown = before.sqls != after.sqls and branch_words(after.jinja).isdisjoint(map(str.lower, edited))
        return None if is_shown else f"reads the edited var {min(edited)}, which its compiled SQL may not show"
    if edited is not None or before.sqls == after.sqls or "var" not in before.jinja:
        return None
    from dbt_reach.jinja.blocks import rests_on

    for block in _blocks(before.jinja):
        index = _branch_taken(block, before, before.sqls[0])
        if index is None or index == _branch_taken(block, after, after.sqls[0]) or index >= len(block.branches):
            continue
        if "var" in rests_on(block.branches[index].asks, before.jinja):
            return "reads a var, which may be edited, in a branch that was not compiled (pass --project-dir)"
    return None


def vars_wrote_the_same(template: str, jinja: str, old_sql: str, new_sql: str) -> bool:
    """Whether the parts of an unedited template that rest on a var are the same in both of its compilations."""
    from dbt_reach.jinja.blocks import rests_on, written_parts

    parts = written_parts(template)
    pieces = [piece for piece, _ in parts]
    old, new = Searchable(old_sql).widest_fillings(pieces), Searchable(new_sql).widest_fillings(pieces)
    if not parts or old is None or new is None:
        return False
    holes = [asks for piece, asks in parts if isinstance(piece, Hole)]
    by_var = [index for index, asks in enumerate(holes) if rests_on(asks, jinja) & {"var", "env_var"}]
    return all(old[index] == new[index] for index in by_var)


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
    return any(name in ("is_incremental", "env_var") or name.startswith("target.") for name in asks)


def _target_logic(jinja: str, settled: Container[str]) -> set[object]:
    """The parts that choose by the target, where a compile may not show what production will do."""
    from dbt_reach.jinja.blocks import blocks_in, choices_in, rests_on

    def follows_target(asks: frozenset[str]) -> bool:
        names = rests_on(asks, jinja)
        if "env_var" in names and "env_var" not in settled:
            return True
        # Every target of a project is of one type.
        keys = {name for name in names if name.startswith("target.")} - {"target.type"}
        return "target" not in settled and bool(keys - _PLACES if "target.place" in settled else keys)

    blocks = [block.code for block in blocks_in(jinja) if follows_target(block.asks)]
    return {*blocks, *(choice.code for choice in choices_in(jinja) if follows_target(choice.asks))}


def _branches_on(subject: str, side: Written) -> _Branches:
    """The branches whose test rests on the subject. Which way an inline condition went is not known."""
    from dbt_reach.jinja.blocks import blocks_in, choices_in, rests_on

    names = {"flags", "should_full_refresh"} if subject == "flags" else {subject}
    found = _Branches(set(), set())
    for block in blocks_in(side.jinja):
        if names.isdisjoint(rests_on(block.asks, side.jinja)):
            continue
        taken = {_branch_taken(block, side, sql) for sql in side.sqls}
        for index, branch in enumerate(block.branches):
            if branch.code:
                found.every.add((block.test, index, branch.code))
            if branch.code and index not in taken:
                found.untaken.add((block.test, index, branch.code))
    for choice in choices_in(side.jinja):
        if not names.isdisjoint(rests_on(choice.tests, side.jinja)):
            found.every.add(choice.code)
            found.untaken.add(choice.code)
    return found


def _taken(block: "Block", sql: str) -> _Taken | None:
    """Which branch the SQL holds, and where. The longest wins, as one branch can be the start of another."""
    searchable, found = Searchable(sql), []
    for index, branch in enumerate(block.branches):
        if span := searchable.find(branch.pieces, block.before, block.after):
            found.append(_Taken(index, span))
    return max(found, key=lambda taken: taken.span.end - taken.span.start, default=None)


def _branch_taken(block: "Block", side: Written, sql: str) -> int | None:
    if taken := _taken(block, sql):
        return taken.branch
    if "is_incremental" not in block.asks or "var" in block.asks:
        return None
    # The branch is empty, or a macro wrote it. Only SQL for an incremental run reads its own table.
    is_incremental_run = (side.node.relation_name or "") in sql
    return 0 if is_incremental_run != block.is_negated else 1


def _replaced(sql: str, span: Span, text: str) -> str:
    return sql[: span.start] + text + sql[span.end :]
