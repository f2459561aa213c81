"""Edits to Jinja that the SQL at hand does not show, because it took another branch than production may."""

from collections.abc import Container
from enum import Enum, auto
from typing import NamedTuple

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.compiled import clock_logic
from dbt_reach.dbt.storage import is_incremental
from dbt_reach.edits.branches import branch_words, environment_blocks, taken_branch
from dbt_reach.jinja.blocks import Block, blocks_in, choices_in, written_parts
from dbt_reach.jinja.flows import resting_on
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

    texts: list[str]
    sqls: list[str]
    node: Node


class _Branches(NamedTuple):
    every: set[object]
    untaken: set[object]


def hidden_edit(before: Written, after: Written, settled: Container[Setting]) -> str | None:
    """A phrase for the edit. `settled` is what the SQL is known to have had as production has it.

    Adding `{% if var('is_prod', false) %} where paid {% endif %}` leaves the compiled SQL as it was, and is one.
    """
    old_texts = [text for text in before.texts if text not in after.texts]
    new_texts = [text for text in after.texts if text not in before.texts]
    if clock_logic("\n".join(old_texts)) - clock_logic("\n".join(new_texts)):
        return "works out a time differently"
    if _target_logic(old_texts, before, settled) != _target_logic(new_texts, after, settled):
        return "is edited in Jinja that depends on the target"
    both_incremental = is_incremental(before.node.config) and is_incremental(after.node.config)
    for setting, phrase in _PHRASES.items():
        if setting in settled or (setting is Setting.INCREMENTAL and not both_incremental):
            continue
        old, new = _branches_on(setting, old_texts, before), _branches_on(setting, new_texts, after)
        # Production compiles with its own vars, so it loses nothing with a branch that those did not take.
        removed = set() if setting is Setting.VAR else old.untaken - new.every
        if removed or new.untaken - old.every:
            return phrase
    return None


def hidden_var(before: Written, after: Written, edited: frozenset[str] | None) -> str | None:
    """A phrase for a var that feeds production's SQL, but not the head's. With `edited` None, any var may be edited."""
    if edited:
        in_branches = {word for text in after.texts for word in branch_words(text)}
        is_shown = before.sqls != after.sqls and in_branches.isdisjoint(map(str.lower, edited))
        return None if is_shown else f"reads the edited var {min(edited)}, which its compiled SQL may not show"
    if edited is not None or before.sqls == after.sqls:
        return None
    by_var = _made_from(before.texts, {"var"})
    for block in (block for text in before.texts for block in environment_blocks(text)) if by_var else ():
        fed = {index for index, branch in enumerate(block.branches) if not branch.asks.isdisjoint(by_var)}
        if fed and not fed.isdisjoint(_taken(block, before) - _taken(block, after)):
            return "reads a var, which may be edited, in a branch that was not compiled (pass --project-dir)"
    return None


def vars_wrote_the_same(texts: list[str], old_sql: str, new_sql: str) -> bool:
    """Whether the parts of an unedited template that rest on a var are the same in both of its compilations.

    `texts` are the template and its macros.
    """
    parts = written_parts(texts[0])
    pieces = [piece for piece, _ in parts]
    old, new = Searchable(old_sql).widest_fillings(pieces), Searchable(new_sql).widest_fillings(pieces)
    if not parts or old is None or new is None:
        return False
    holes = [asks for piece, asks in parts if isinstance(piece, Hole)]
    by_var = _made_from(texts, {"var", "env_var"})
    return all(old[index] == new[index] for index, asks in enumerate(holes) if not asks.isdisjoint(by_var))


def _made_from(texts: list[str], names: set[str]) -> frozenset[str]:
    """Nothing is parsed unless some text has one of the names."""
    is_named = any(name in text for name in names for text in texts)
    return resting_on(texts, names.__contains__) if is_named else frozenset()


def _target_logic(edited: list[str], side: Written, settled: Container[Setting]) -> set[object]:
    """The parts of the edited texts that choose by the target, where a compile may not show what production does."""
    # Every target of a project is of one type.
    known = {"target.type"} | (_PLACES if Setting.PLACE in settled else set())
    names = set() if Setting.ENV_VAR in settled or not edited else set(_made_from(side.texts, {"env_var"}))
    if Setting.TARGET not in settled and edited and any("target" in text for text in side.texts):
        names |= resting_on(side.texts, lambda name: name.startswith("target.") and name not in known)
    found: set[object] = set()
    for text in edited if names else ():
        found.update(block.code for block in blocks_in(text) if not block.asks.isdisjoint(names))
        found.update(choice.code for choice in choices_in(text) if not choice.asks.isdisjoint(names))
    return found


def _branches_on(setting: Setting, edited: list[str], side: Written) -> _Branches:
    """The edited texts' branches whose test rests on the setting. Which way an inline condition went is not known."""
    found = _Branches(set(), set())
    names = _made_from(side.texts, _ASKED_AS[setting]) if edited else frozenset()
    for text in edited if names else ():
        for block in blocks_in(text):
            if block.asks.isdisjoint(names):
                continue
            taken = _taken(block, side)
            for index, branch in enumerate(block.branches):
                if not branch.code or branch.tests.isdisjoint(names):
                    continue
                found.every.add((block.test, index, branch.code))
                if index not in taken:
                    found.untaken.add((block.test, index, branch.code))
        choices = [choice.code for choice in choices_in(text) if not choice.tests.isdisjoint(names)]
        found.every.update(choices)
        found.untaken.update(choices)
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
