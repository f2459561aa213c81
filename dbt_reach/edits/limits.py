"""What the two projects cannot show, whichever node was edited."""

import re
from collections.abc import Iterator

from dbt_reach.core.phrases import count, some
from dbt_reach.dbt.templates import naming_macros
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.edit import Edits, Unchecked
from dbt_reach.edits.seed_edits import unseen_seeds
from dbt_reach.edits.side_effects import with_edited_unit_tests

_VAR = re.compile(r"""\bvar\s*\(\s*['"](\w+)""")


def unchecked(comparison: Comparison, edits: Edits) -> Iterator[Unchecked]:
    if edits.assumed_same:
        yield Unchecked(
            "uncompared",
            f"The head has no SQL for {count(len(edits.assumed_same), 'model')} with vars, so an edit to a var would "
            "go unseen. Compile the whole project, or use `dbt-reach check`.",
            sorted(edits.assumed_same),
        )
    if names := _vars_that_may_move_tables(comparison):
        yield Unchecked(
            "moved_tables",
            f"The head's tables are not where production has them, and their names depend on the var {some(names, 3)}. "
            "That is taken for another target, but an edit to the var would look the same. Compile with production's "
            "target, or run `dbt-reach dbt-extract` in the project's folder so that vars can be compared.",
            [],
        )


def _vars_that_may_move_tables(comparison: Comparison) -> list[str]:
    code = " ".join(word for words in naming_macros(comparison.head).values() for word in words)
    names = set(_VAR.findall(code))
    if not names or not comparison.placement.is_other_target:
        return []
    edited = comparison.pairs.edited_vars
    return sorted(names if edited is None else names & {name.rpartition(".")[2] for name in edited})


def notes(comparison: Comparison) -> Iterator[str]:
    base, head = comparison.base, comparison.head
    if seeds := unseen_seeds(base, head):
        yield (
            f"dbt does not checksum large seeds, so an edit to the rows of these would go unseen: {some(seeds, 3)}. "
            "A dbt snapshot that was made in the project's folder has what it takes."
        )
    if models := [head.nodes[id].label for id in with_edited_unit_tests(base, head)]:
        yield f"The new or edited unit tests of {some(models, 3)} were checked for their columns, and were not run."
