"""Repairs a native query: its own text, its snippets, and the aliases of its field filters."""

import copy
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Name, Unanalysable
from dbt_reach.metabase.instance import Instance
from dbt_reach.metabase.mbql import Native
from dbt_reach.metabase.native import MOST_FORMS, Origin, Owner, Template
from dbt_reach.sql.renaming import find_edits
from dbt_reach.sql.renaming_proof import Parent, Prover, Returned
from dbt_reach.sql.renaming_text import TextEdit, Uncertain, edited


@dataclass
class NativeRepair:
    edits: dict[Owner, set[TextEdit]]
    """For each text that the query is made of, even one that needs no edit."""
    returned: Returned


class _Form:
    """The SQL with some of its optional blocks, and where each part of that came from."""

    def __init__(self, template: Template, sql: str, prover: Prover, saved_names: Sequence[str]) -> None:
        self._sql, self._prover = sql, prover
        self._origins = copy.copy(template.origins)
        self._starts = [origin.start for origin in self._origins]
        self._generated: list[TextEdit] = []
        """Edits to what a tag stands for. Those follow from the tag's new field or table."""
        self.edits: dict[Owner, set[TextEdit]] = {o.owner: set() for o in self._origins if o.owner is not None}
        for edit in find_edits(prover, saved_names):
            self._place(edit)

    def prove(self, edits: dict[Owner, set[TextEdit]]) -> Returned:
        """With the edits that all the forms asked for, since the text is one."""
        placed = [edit for origin in self._origins for edit in _within(origin, edits)]
        return self._prover.prove(edited(self._sql, [*placed, *self._generated]))

    def _place(self, edit: TextEdit) -> None:
        is_insertion = edit.start == edit.end  # it belongs with what stands before it
        origin = self._origins[bisect_right(self._starts, edit.start - is_insertion) - 1]
        if edit.end > origin.end or (origin.owner is None and is_insertion):
            raise Uncertain("an edit would fall partly within a variable")
        if origin.owner is None:
            self._generated.append(edit)
        else:
            shift = origin.offset - origin.start
            self.edits[origin.owner].add(TextEdit(edit.start + shift, edit.end + shift, edit.text))


def repair_native(
    native: Native,
    instance: Instance,
    dialect: Dialect,
    card_table: Callable[[object], str],
    parent_of: Callable[[Name], Parent],
    saved_names: Sequence[str],
) -> NativeRepair:
    """Raises `Unanalysable` for SQL that cannot be followed, and `Uncertain` for SQL that cannot be repaired."""
    template = Template(native, instance, dialect, card_table)

    def form(sql: str) -> _Form:
        return _Form(template, sql, Prover(sql, dialect, parent_of), saved_names)

    try:
        forms = [form(template.expand())]
    except Unanalysable:
        if not 0 < template.blocks <= MOST_FORMS:
            raise
        # Blocks that exclude each other parse only one at a time.
        forms = [form(template.expand([block])) for block in range(template.blocks)]
    if template.hides_text:
        forms += [form(template.expand([])), form(template.expand(comments=False))]
    elif template.blocks:
        forms += _if_it_parses(lambda: form(template.expand([])))
    edits: defaultdict[Owner, set[TextEdit]] = defaultdict(set)
    for each in forms:
        for owner, own in each.edits.items():
            edits[owner] |= own
    results = [each.prove(edits) for each in forms]
    renamed = {old: new for result in results for old, new in result.renamed.items()}
    return NativeRepair(dict(edits), Returned(results[0].columns, renamed))


def _if_it_parses(form: Callable[[], _Form]) -> list[_Form]:
    """A query may need one of its optional blocks."""
    try:
        return [form()]
    except Unanalysable:
        return []


def _within(origin: Origin, edits: dict[Owner, set[TextEdit]]) -> Iterator[TextEdit]:
    if origin.owner is None:
        return
    shift = origin.start - origin.offset
    for edit in edits[origin.owner]:
        start, end = edit.start + shift, edit.end + shift
        if origin.start <= start - (start == end) and end <= origin.end:
            yield TextEdit(start, end, edit.text)
