"""A model or snapshot that exists on both sides, as a reader."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property

from dbt_reach.core.column_types import differ
from dbt_reach.core.graph import ROWS, Fault, Keys, Reads, Unanalysable
from dbt_reach.dbt import templates
from dbt_reach.dbt.schemas import why_no_sql
from dbt_reach.dbt.storage import storage_of
from dbt_reach.impact import hidden_reads
from dbt_reach.impact.bound_pair import Bind, BoundPair, bind_both, new_faults
from dbt_reach.impact.delta import Delta, Limit, LimitKind, altered, same_schema
from dbt_reach.impact.difference import Difference, compare
from dbt_reach.impact.edit_details import EditDetails
from dbt_reach.impact.explain import traces_by_reads
from dbt_reach.impact.node_changes import node_delta, own_edit
from dbt_reach.impact.opaque_nodes import opaque_delta
from dbt_reach.impact.own_table import own_table_faults
from dbt_reach.impact.reader import Reader
from dbt_reach.impact.step import Definition, Step
from dbt_reach.impact.trace import Trace
from dbt_reach.impact.unknown_calls import misspelt_calls, with_unknown_calls
from dbt_reach.impact.upstream import Upstream


class Model(Reader):
    """It is bound in up to three ways:

                           SQL    parents
        `_as_it_was`       old    production's
        `_as_it_will_be`   new    the head's
        `_unedited`        old    the head's

    The first two give its difference. The last two tell what its own edit does from what it inherits.
    """

    def __init__(self, step: Step) -> None:
        self.step, self.edit, self.upstream = step, step.edit, step.upstream
        self.is_edited = step.edit is not None
        self.sides, self.schemas = step.sides, step.sides.schemas
        self.old = step.sides.base.nodes[step.id]

    def without_binding(self) -> Delta | None:
        step = self.step
        if self.is_edited or step.is_bypassed or self.upstream.reshaped:
            return None
        reads = self.schemas.reads_once(step.id)
        traces = self.upstream.through_reads(reads) if reads else None
        if reads is None or traces is None:
            return None
        listed = self._listed_types if traces else None
        if listed and listed.keys() != reads.values.keys():
            return None  # the catalog has other columns than the SQL, so its readers' reads rest on the wrong ones
        schemas = self.schemas
        delta = same_schema(traces, lambda: schemas.relation(step.id))
        delta.keys = _head_keys(step)
        return hidden_reads.through_macros(step, reads, delta)

    def bind_both(self) -> BoundPair:
        return bind_both(self._as_it_was, self._as_it_will_be, self.upstream)

    def compare(self, pair: BoundPair) -> Difference:
        assert pair.before
        id, recast = self.step.id, self._recast_by_contract
        before = replace(pair.before.relation, id=id)
        after = altered(replace(pair.after.relation, id=id), recast)
        head_listed = self.sides.head.catalog_types(self.step.node.unique_id) or {}
        return compare(before, after, self._listed_types, head_listed | recast)

    def explain(self, pair: BoundPair, difference: Difference) -> Delta:
        assert pair.before
        step = self.step
        inherited = traces_by_reads(difference, pair.before.reads, pair.after.reads, self.upstream)
        if self.edit and difference.names:
            details = EditDetails(step, self.edit, lambda: self._as_it_will_be(keyed=True).repeating_joins())
            edited = self._own_doing(pair)
            delta = node_delta(step.node, difference, self.upstream, inherited, edited, details.described)
            for name in _left_to_a_star(difference, pair, edited):
                delta = delta.with_limit(Limit(LimitKind.UNCONFIRMED_COLUMN, step.node.label, name))
        else:
            delta = node_delta(step.node, difference, self.upstream, inherited, edited=())
        delta.relies_on = step.earlier.tests_behind(pair.join_keys)
        delta.keys = _head_keys(step)
        if self._listed_types and self._listed_types.keys() != difference.before.columns.keys():
            delta.reshaped = True  # its readers' stored reads rest on the catalog's columns, which are the wrong ones
        if hidden_reads.may_gain_columns(step):
            delta = delta.with_limit(Limit(LimitKind.NEW_COLUMNS_UNTRIED, step.node.label))
        return hidden_reads.through_macros(step, pair.after.reads, delta)

    def faults(self, pair: BoundPair, difference: Difference) -> list[Fault]:
        return [
            *super().faults(pair, difference),
            *self._faults_in_production_branch(),
            *misspelt_calls(self.step, pair),
            *own_table_faults(self.step, difference),
        ]

    def own_edit(self, delta: Delta) -> Trace:
        return own_edit(self.step, delta)

    def with_doubts(self, pair: BoundPair, delta: Delta) -> Delta:
        return with_unknown_calls(self.step, pair, hidden_reads.through_untaken_branches(self.step, delta))

    def at_table_grain(self, reason: Unanalysable) -> Delta:
        if not self.edit:
            return opaque_delta(self.step, str(reason))
        if self._is_only_reformatted():
            return opaque_delta(replace(self.step, edit=replace(self.edit, contents=None)), str(reason))
        edit = replace(self.edit, contents=self.edit.reason or self.edit.settings or "was edited")
        is_production_at_fault = self.step.try_bind(self.step.new_definition, on_head=True) is not None
        why = f"in production {reason}" if is_production_at_fault else str(reason)
        return opaque_delta(replace(self.step, edit=edit), why)

    @cached_property
    def _listed_types(self) -> dict[str, str | None] | None:
        return self.schemas.listed_types(self.step.id)

    @cached_property
    def _old_definition(self) -> Definition:
        definition = self.step.old_definition
        if definition is None or self.schemas.sql(self.step.id) is None:
            raise Unanalysable(why_no_sql(self.sides.base, self.step.id))
        return definition

    @cached_property
    def _as_it_was(self) -> Bind:
        return _binder(self.step, self._old_definition, on_head=False)

    @cached_property
    def _unedited(self) -> Bind:
        return _binder(self.step, self._old_definition, on_head=True)

    @cached_property
    def _as_it_will_be(self) -> Bind:
        edited = self.step.new_definition if self.is_edited else None
        return _binder(self.step, edited, on_head=True) if edited else self._unedited

    @cached_property
    def _recast_by_contract(self) -> dict[str, str | None]:
        """A table with a contract is made with the contract's types. These are the ones that differ."""
        if not self.is_edited:
            return {}
        was = dict(storage_of(self.sides.base, self.old).contract or ())
        now = dict(storage_of(self.sides.base, self.step.node).contract or ())
        known = _sized_on_both_sides(self._listed_types or {}, now) | was
        return {name: type for name, type in now.items() if differ(known.get(name), type)}

    def _own_doing(self, pair: BoundPair) -> set[str]:
        """What differs between its old and its new SQL when both read the same parents."""
        if self.upstream.parents:
            pair = bind_both(self._unedited, self._as_it_will_be, Upstream("", {}))
        before, after = pair.before, pair.after
        assert before
        own = compare(before.relation, after.relation, self._listed_types)
        names = set(own.names)
        if ROWS in names:
            names -= self._with_same_formula(own, before.reads, after.reads)
        return names | self._recast_by_contract.keys()

    def _with_same_formula(self, own: Difference, before: Reads, after: Reads) -> set[str]:
        """Other rows give every aggregate and joined column another fingerprint, though nobody edited it."""
        from dbt_reach.sql.formulas import edited_aliases

        if not (self.edit and self.edit.old_sql and self.edit.new_sql):
            return set()
        rewritten = edited_aliases(self.edit.old_sql, self.edit.new_sql, self.sides.head.dialect)
        same_inputs = {name for name in own.changed if before.values.get(name) == after.values.get(name)}
        under_a_star = own.after.columns.keys() - after.values.keys()  # these have no formula that could be the same
        return same_inputs - rewritten - under_a_star - {ROWS, *own.retyped}

    def _faults_in_production_branch(self) -> list[Fault]:
        """The head was compiled without the incremental filter, and so was compared without. That must still run."""
        as_compiled = self.schemas.sql(self.step.id) if self.is_edited and self.upstream.reshaped else None
        if as_compiled is None or as_compiled == self._old_definition.sql:
            return []
        with_branch = self._old_definition._replace(sql=as_compiled)
        before = _binder(self.step, with_branch, on_head=False)(keyed=False)
        after = _binder(self.step, with_branch, on_head=True)(keyed=False)
        outside_branch = {(fault.kind, fault.subject) for fault in self._unedited(keyed=False).faults}
        faults = new_faults(before, after, self.upstream)
        return [fault for fault in faults if (fault.kind, fault.subject) not in outside_branch]

    def _is_only_reformatted(self) -> bool:
        from dbt_reach.sql.tokens import same_tokens

        edit = self.edit
        if not (edit and edit.only_sql and edit.old_sql and edit.new_sql):
            return False
        return same_tokens(edit.old_sql, edit.new_sql, self.sides.head.dialect)


def _left_to_a_star(difference: Difference, pair: BoundPair, edited: set[str]) -> list[str]:
    """The old columns that are there only if a table of unknown columns has them.

    select id, 1 as n from a   ->   select * from unlisted
    """
    named = pair.after.relation.columns
    kept = [name for name in difference.changed if name in difference.before.columns]
    return [name for name in kept if name in edited and name not in named]


def _binder(step: Step, definition: Definition, *, on_head: bool) -> Bind:
    generated = None
    if on_head and (lost := [name for delta in step.upstream.parents.values() for name in delta.lost]):
        # A macro that lists a parent's columns will not list these again.
        generated = templates.generated_columns(step.sides.head, step.node, lost)
    return cache(lambda keyed: step.bind(definition, on_head=on_head, keyed=keyed, generated=generated))


def _head_keys(step: Step) -> Callable[[], Keys]:
    """Binds it again if asked, so that the walk does not keep every query's reads."""

    @cache
    def keys() -> Keys:
        definition = step.new_definition
        return _binder(step, definition, on_head=True)(keyed=True).keys() if definition else frozenset()

    return keys


def _sized_on_both_sides(listed: Mapping[str, str | None], contract: Mapping[str, str | None]) -> dict[str, str | None]:
    """Many catalogs leave sizes out, so a first contract is compared only where both give one, as in `varchar(20)`."""
    return {name: type for name, type in listed.items() if "(" in (type or "") and "(" in (contract.get(name) or "")}
