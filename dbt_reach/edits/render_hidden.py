"""Edits to Jinja that the SQL at hand does not show, because it took another branch than production may."""

from collections.abc import Container
from enum import Enum, auto
from typing import NamedTuple

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clock_logic
from dbt_reach.dbt.storage import is_incremental
from dbt_reach.edits.branches import branch_words, environment_blocks, taken_branch
from dbt_reach.jinja.blocks import Block, blocks_in, choices_in, rests_on, written_parts
from dbt_reach.jinja.matching import Hole, Searchable


class Setting(Enum):
    """Something that Jinja can choose by."""

    TARGET = auto()
    PLACE = auto()
    """The target's database and schema alone."""
    ENV_VAR = auto()
    VAR = auto()
    FLAGS = auto()
    INCREMENTAL = auto()


_PLACES = frozenset(f"target.{key}" for key in ("schema", "dataset", "database", "dbname", "project", "catalog"))
_ASKED_AS = {
    Setting.INCREMENTAL: {"is_incremental"},
    Setting.FLAGS: {"flags", "should_full_refresh"},
    Setting.VAR: {"var"},
}
_PHRASES = {
    Setting.INCREMENTAL: "is edited in an incremental branch that was not compiled",
    Setting.FLAGS: "is edited in a branch that depends on dbt's command, and was not compiled",
    Setting.VAR: "is edited in a branch that depends on a var, and was not compiled",
}


class Written(NamedTuple):
    """One side of a node: its template followed by its macros, and what they were seen to compile to."""

    jinja: str
    sqls: list[str]
    node: Node


class _Branches(NamedTuple):
    every: set[object]
    untaken: set[object]


def hidden_edit(before: Written, after: Written, settled: Container[Setting]) -> str | None:
    """A phrase for the edit. `settled` is what the SQL is known to have had as production has it.

    Adding `{% if var('is_prod', false) %} where paid {% endif %}` leaves the compiled SQL as it was, and is one.
    """
    if before.jinja == after.jinja:
        return None
    if clock_logic(before.jinja) - clock_logic(after.jinja):
        return "works out a time differently"
    if _target_logic(before.jinja, settled) != _target_logic(after.jinja, settled):
        return "is edited in Jinja that depends on the target"
    both_incremental = is_incremental(before.node.config) and is_incremental(after.node.config)
    for setting, phrase in _PHRASES.items():
        if setting in settled or (setting is Setting.INCREMENTAL and not both_incremental):
            continue
        old, new = _branches_on(setting, before), _branches_on(setting, after)
        # Production compiles with its own vars, so it loses nothing with a branch that those did not take.
        removed = set() if setting is Setting.VAR else old.untaken - new.every
        if removed or new.untaken - old.every:
            return phrase
    return None


def hidden_var(before: Written, after: Written, edited: frozenset[str] | None) -> str | None:
    """A phrase for a var that feeds production's SQL, but not the head's. With `edited` None, any var may be edited."""
    if edited:
        is_shown = before.sqls != after.sqls and branch_words(after.jinja).isdisjoint(map(str.lower, edited))
        return None if is_shown else f"reads the edited var {min(edited)}, which its compiled SQL may not show"
    if edited is not None or before.sqls == after.sqls or "var" not in before.jinja:
        return None
    for block in environment_blocks(before.jinja):
        only_in_production = _taken(block, before) - _taken(block, after)
        branches = [branch for index, branch in enumerate(block.branches) if index in only_in_production]
        if any("var" in rests_on(branch.asks, before.jinja) for branch in branches):
            return "reads a var, which may be edited, in a branch that was not compiled (pass --project-dir)"
    return None


def vars_wrote_the_same(template: str, jinja: str, old_sql: str, new_sql: str) -> bool:
    """Whether the parts of an unedited template that rest on a var are the same in both of its compilations."""
    parts = written_parts(template)
    pieces = [piece for piece, _ in parts]
    old, new = Searchable(old_sql).widest_fillings(pieces), Searchable(new_sql).widest_fillings(pieces)
    if not parts or old is None or new is None:
        return False
    holes = [asks for piece, asks in parts if isinstance(piece, Hole)]
    by_var = [index for index, asks in enumerate(holes) if rests_on(asks, jinja) & {"var", "env_var"}]
    return all(old[index] == new[index] for index in by_var)


def _target_logic(jinja: str, settled: Container[Setting]) -> set[object]:
    """The parts that choose by the target, where a compile may not show what production will do."""
    may_read_target = Setting.TARGET not in settled and "target" in jinja
    may_read_env_var = Setting.ENV_VAR not in settled and "env_var" in jinja
    if not may_read_target and not may_read_env_var:
        return set()

    def follows_target(asks: frozenset[str]) -> bool:
        names = rests_on(asks, jinja)
        # Every target of a project is of one type.
        keys = {name for name in names if name.startswith("target.")} - {"target.type"}
        if Setting.PLACE in settled:
            keys -= _PLACES
        return (may_read_target and bool(keys)) or (may_read_env_var and "env_var" in names)

    blocks = [block.code for block in blocks_in(jinja) if follows_target(block.asks)]
    return {*blocks, *(choice.code for choice in choices_in(jinja) if follows_target(choice.asks))}


def _branches_on(setting: Setting, side: Written) -> _Branches:
    """The branches whose test rests on the setting. Which way an inline condition went is not known."""
    names, found = _ASKED_AS[setting], _Branches(set(), set())
    if not any(name in side.jinja for name in names):
        return found
    for block in blocks_in(side.jinja):
        if names.isdisjoint(rests_on(block.asks, side.jinja)):
            continue
        taken = _taken(block, side)
        for index, branch in enumerate(block.branches):
            if not branch.code or names.isdisjoint(rests_on(branch.tests, side.jinja)):
                continue
            found.every.add((block.test, index, branch.code))
            if index not in taken:
                found.untaken.add((block.test, index, branch.code))
    for choice in choices_in(side.jinja):
        if not names.isdisjoint(rests_on(choice.tests, side.jinja)):
            found.every.add(choice.code)
            found.untaken.add(choice.code)
    return found


def _taken(block: Block, side: Written) -> set[int]:
    """The numbers of the branches that this side's SQL took."""
    found = set()
    for sql in side.sqls:
        if taken := taken_branch(block, sql):
            found.add(taken.branch)
        elif "is_incremental" in block.asks and "var" not in block.asks:
            # The branch is empty, or a macro wrote it. Only SQL for an incremental run reads its own table.
            is_incremental_run = (side.node.relation_name or "") in sql
            found.add(0 if is_incremental_run != block.is_negated else 1)
    return found
