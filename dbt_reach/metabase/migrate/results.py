"""What a repaired card returns, as far as the cards, charts and filters that name its columns need to know."""

import re
from dataclasses import dataclass, field

from dbt_reach.metabase.migrate.successors import Successors
from dbt_reach.metabase.stage_sources import Names, Output, Source
from dbt_reach.sql.renaming_text import Uncertain


@dataclass
class NewNames:
    """The new names of a result's columns. A query-builder card cannot keep a column's old name, as SQL can."""

    by_old: dict[str, str] = field(default_factory=dict)
    """The keys are in lower case."""
    unambiguous: dict[str, str] = field(default_factory=dict)
    """For a column whose number changes, as from `id_2` to `id`, its name with the join's prefix."""
    is_fresh: bool = False
    """False unless the card is surely yet to be repaired. Otherwise, what names its columns may mean the new ones."""

    @property
    def is_ambiguous(self) -> bool:
        """One column takes the name that another gives up, and it is not known which of the two is meant."""
        return not self.is_fresh and any(new.lower() in self.by_old for new in self.by_old.values())

    def in_chart(self, name: str) -> str:
        if name.lower() in self.by_old and self.is_ambiguous:
            raise Uncertain(f"it names the column {name}, which means one column before the rename and another after")
        return self.by_old.get(name.lower(), name)

    def in_query(self, name: str) -> str:
        return self.unambiguous.get(name.lower()) or self.in_chart(name)


@dataclass
class Result:
    source: Source
    """With the new names."""
    names: NewNames = field(default_factory=NewNames)
    old_columns: list[str] | None = None
    """All its columns under their old names, if they are known."""
    is_unsure: bool = False
    """It is left for a person, and its columns may be renamed then."""
    waits_for: frozenset[str] = frozenset()
    """The writes that bring the new names about."""


def new_names(source: Source, successors: Successors) -> NewNames:
    """Metabase knows a joined column both as `Orders__id` and as `id_2`."""
    names = NewNames()
    numbered_before, numbered_after = Names(), Names()
    for output in source.outputs:
        old_stem = _old_stem(output, successors)
        before, after = numbered_before.unique(old_stem), numbered_after.unique(output.stem)
        if before != after:
            names.by_old[before.lower()] = after
            if old_stem == output.stem:
                names.unambiguous[before.lower()] = output.name
        if (before := old_name(output, successors)) != output.name:
            names.by_old.setdefault(before.lower(), output.name)
    return names


def old_name(output: Output, successors: Successors) -> str:
    """The name may hold the column's, and those of the table and the key of an implicit join."""
    name = _replaced(
        output.name, rf"(?:^|(?<=__)){re.escape(output.stem)}(?=(?:_\d+)?$)", _old_stem(output, successors)
    )
    if "__via__" not in name:
        return name
    for each in successors.successions:
        if each.new and each.change.moved_to:
            name = _replaced(name, rf"(?:^|(?<=__)){re.escape(each.new.name)}(?=__via__)", each.change.table[-1])
    key = re.search(r"__via__(.+?)__", name)
    if key and (old_key := successors.old_name(output.via, key[1])):
        name = name[: key.start(1)] + old_key + name[key.end(1) :]
    return name


def _old_stem(output: Output, successors: Successors) -> str:
    return output.former or successors.old_name(output.field, output.stem) or output.stem


def _replaced(text: str, pattern: str, replacement: str) -> str:
    return re.sub(pattern, lambda _: replacement, text, count=1)
