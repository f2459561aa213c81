"""A dbt node that only the head has, as a reader."""

from dataclasses import replace

from dbt_reach.core.graph import ROWS, Fault, Relation, Unanalysable
from dbt_reach.dbt.schemas import why_no_sql
from dbt_reach.edits.edit import TableEdit
from dbt_reach.impact.bound_pair import BoundPair
from dbt_reach.impact.delta import Delta, Limit, LimitKind
from dbt_reach.impact.difference import Difference, compare
from dbt_reach.impact.keys import seed_keys
from dbt_reach.impact.node_changes import change_of
from dbt_reach.impact.opaque_nodes import uncompiled
from dbt_reach.impact.own_table import own_table_faults
from dbt_reach.impact.reader import Reader
from dbt_reach.impact.step import Step
from dbt_reach.impact.trace import Trace, edit_trace
from dbt_reach.impact.unknown_calls import misspelt_calls, with_unknown_calls
from dbt_reach.result.report import ChangeKind


class NewNode(Reader):
    is_edited = True

    def __init__(self, step: Step) -> None:
        self.step, self.upstream = step, step.upstream

    def bind_both(self) -> BoundPair:
        step = self.step
        definition = step.new_definition
        if definition is None:
            raise Unanalysable(why_no_sql(step.sides.head, step.node.unique_id))
        return BoundPair(None, step.bind(definition, on_head=True, keyed=True))

    def compare(self, pair: BoundPair) -> Difference:
        return compare(Relation.opaque(self.step.id, {}), replace(pair.after.relation, id=self.step.id))

    def explain(self, pair: BoundPair, difference: Difference) -> Delta:
        delta = self._created(difference.after)
        delta.keys = pair.after.keys
        # Its readers are edited too, and what reaches them through it is told by what reached it.
        for name in (ROWS, *difference.added):
            if trace := self.upstream.into(name, pair.after.reads):
                delta.added[name] = trace
        return delta

    def faults(self, pair: BoundPair, difference: Difference) -> list[Fault]:
        faults = super().faults(pair, difference)
        return faults + misspelt_calls(self.step, pair) + own_table_faults(self.step, difference)

    def with_doubts(self, pair: BoundPair, delta: Delta) -> Delta:
        return with_unknown_calls(self.step, pair, delta)

    def own_edit(self, delta: Delta) -> Trace | None:
        return delta.created

    def at_table_grain(self, reason: Unanalysable) -> Delta:
        node = self.step.node
        delta = self._created(self._as_the_catalogs_have_it())
        if table := self._table:
            delta.keys = lambda: seed_keys(self.step.sides.head, node, table.file)
        if node.resource_type not in ("model", "snapshot") or not node.template:
            return delta
        if node.language == "python":
            return delta  # nothing of production's reads it, and there is no SQL that could have been checked
        return delta.with_limit(uncompiled(self.step) or Limit(LimitKind.UNANALYSED_ADDITION, node.label, str(reason)))

    @property
    def _table(self) -> TableEdit | None:
        """A new seed's file."""
        return self.step.edit.table if self.step.edit else None

    def _created(self, relation: Relation) -> Delta:
        change = change_of(self.step.node, None, ChangeKind.ADDED, "was added", columns=list(relation.columns))
        return Delta(lambda: (None, relation), reshaped=True, created=edit_trace(change))

    def _as_the_catalogs_have_it(self) -> Relation:
        """A new source may declare a table that production's catalog has under another node."""
        sides, id = self.step.sides, self.step.id
        location = sides.placement.production.get(id) if self.step.node.resource_type == "source" else None
        types = (self._table and self._table.columns) or sides.head.catalog_types(id)
        if not types and location and (same_table := sides.base.find(location)):
            types = sides.schemas.listed_types(same_table[0])
        return Relation.opaque(id, types, location)
