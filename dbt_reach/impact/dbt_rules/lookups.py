"""Whether a name exists, and which one was meant."""

from collections.abc import Collection

from dbt_reach.core.spelling import closest, is_one_slip
from dbt_reach.dbt.project import Project


def macro_names(project: Project) -> set[str] | None:
    """None when the manifest lacks dbt's own macros, so that a missing one proves nothing."""
    names = {id.rpartition(".")[2] for id in project.manifest.macros or ()}
    return names if "materialization_table_default" in names else None


def did_you_mean(name: str, known: Collection[str]) -> str:
    """Ends in a space, or is empty."""
    suggestion = closest(name, known)
    return f"Did you mean {suggestion}? " if suggestion else ""


def slip_for(word: str, known: Collection[str]) -> str | None:
    """For a list of keywords that may be incomplete: only a word that is one letter away from it is wrong."""
    return None if word in known else next((other for other in sorted(known) if is_one_slip(word, other)), None)


def misspelling_of(name: str, known: Collection[str]) -> str | None:
    """For names that people choose, where `team_b` beside `team_a`, or `analysts` beside `analyst`, is no slip.

    Only swapped letters count, and a letter that is doubled or left out inside a word.
    """
    for other in sorted(known) if name not in known else ():
        is_swap = sorted(name) == sorted(other)
        is_inside = len(name) != len(other) and (name[0], name[-1]) == (other[0], other[-1])
        only_letters = [c for c in name if not c.isalpha()] == [c for c in other if not c.isalpha()]
        if len(other) > 4 and is_one_slip(name, other) and only_letters and (is_swap or is_inside):
            return other
    return None
