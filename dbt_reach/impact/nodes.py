"""Walks the dbt project from parents to children, and stops wherever the two sides agree again."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property

from dbt_reach.core.graph import ROWS, Relation, Unanalysable
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.progress import progress
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import why_no_sql
from dbt_reach.edits.finder import Edit
from dbt_reach.impact.delta import Delta, merged
from dbt_reach.impact.ledger import Ledger
from dbt_reach.impact.propagation import Upstream
from dbt_reach.impact.rebinding import followed
from dbt_reach.impact.schema_changes import change_of
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.step import Step
from dbt_reach.impact.tables import declared_twice, unfollowed
from dbt_reach.result.report import ChangeKind

_MOST_BYPASSED = 100
"""Past this many models, a rewiring counts as a change without a closer look."""


class NodeWalk:
    def __init__(self, sides: Sides, edits: Mapping[str, Edit], ledger: Ledger) -> None:
        self.sides, self.edits, self.ledger = sides, edits, ledger
        self.nodes: dict[str, Node] = {sides.key(id): node for id, node in sides.head.nodes.items()}
        self._links = cache(self._find_links)

    def run(self) -> None:
        """Fills `sides.deltas` for every relation."""
        sides = self.sides
        self._record_displacements()
        if not self.edits and not sides.displaced:
            return

        def earlier(id: str) -> list[str]:
            by_ref, by_table = self._links(id)
            builders = [other for table in by_table for other in (sides.builder(table), sides.occupant(table)) if other]
            return [*by_ref, *by_table, *builders]

        ids = list(dict.fromkeys(id for id in (*self.nodes, *self.edits) if not id.startswith("test.")))
        for id in progress(parents_first(ids, earlier), len(ids), "Following changes"):
            if step := self.step(id):
                delta = _after_failures(step, _with_unseen(step, _delta(step)))
                if delta.traces or delta.reshaped:
                    sides.deltas[id] = delta
                elif (step.edit or step.see_through) and delta.before:
                    sides.unchanged[id] = delta.before

    def step(self, id: str) -> Step | None:
        """None when neither the node nor any parent differs."""
        by_ref, by_table = self._links(id)
        deltas = self.sides.deltas
        parents = {parent: deltas[parent] for parent in by_ref if parent in deltas}
        parents |= {parent: delta for parent in by_table if (delta := self.sides.at_table(parent))}
        see_through = id in self._bypassed
        if not (parents or see_through or id in self.edits):
            return None
        node = self.nodes.get(id) or self.sides.base.nodes[id]
        return Step(id, node, self.edits.get(id), Upstream(node.label, parents), self.sides, self.ledger, see_through)

    @cached_property
    def _bypassed(self) -> set[str]:
        """The models that lie on only one side's way to a node that drops a parent, or a table that changes hands.

        Left opaque, they would make a new version of a model, or a shortcut past one, look like other data.
        """
        sides, found = self.sides, set()

        def ancestors(node: Node, project: Project) -> set[str]:
            def parents_of(id: str) -> list[str]:
                return [parent for parent in project.nodes[id].parents if parent in project.relations]

            return {sides.key(id) for id in parents_first([node.unique_id], parents_of)}

        pairs = [(edit.old, edit.new) for edit in self.edits.values() if edit.old and edit.new]
        pairs = [(old, new) for old, new in pairs if set(old.parents) - set(map(sides.key, new.parents))]
        handed_over = ((id, sides.occupant(id)) for id in sides.displaced if id in sides.base.nodes)
        pairs += [(sides.base.nodes[id], self.nodes[heir]) for id, heir in handed_over if heir]
        for old, new in pairs:
            if new.resource_type != "test":
                one_side = ancestors(old, sides.base) ^ ancestors(new, sides.head)
                found |= one_side if len(one_side) <= _MOST_BYPASSED else set()
        return {id for id in found if id in sides.base.nodes and sides.base.nodes[id].sql}

    def _find_links(self, id: str) -> tuple[list[str], list[str]]:
        """Its parents by `ref` on either side, and those that it knows by their table's name."""
        sides, edit = self.sides, self.edits.get(id)
        if id.startswith("source."):
            is_in_place = not edit or (edit.old and edit.new and not edit.contents)
            return [], [id] if is_in_place and (sides.builder(id) or sides.occupant(id)) else []
        by_ref, named = [], []
        if id in sides.base.nodes:
            by_ref, named = sides.schemas.references.declared(sides.base.nodes[id]), sides.schemas.parents(id)
        if edit and edit.new:
            head, sql = sides.head_references, edit.new_sql or ""
            by_ref = by_ref + [sides.key(parent) for parent in head.declared(edit.new)]
            by_ref += [p for p in head.written_out(edit.new, sql) if sides.key(p) not in sides.base.nodes]
            named = named + sides.schemas.references.written_out(edit.new, sql)
        return by_ref, [parent for parent in named if parent not in by_ref and parent != id]

    def _record_displacements(self) -> None:
        """Tables that come, go or move. Their contents are compared later, like any others."""
        sides = self.sides
        for id, old in sides.base.relations.items():
            new, was = self.nodes.get(id), sides.base.locations.get(id)
            now = sides.placement.production.get(new.unique_id) if new else None
            if new and (now == was or old.resource_type == "source"):
                continue
            place = ".".join(now[-2:]) if now and was else None
            if not new:
                kind, detail = ChangeKind.REMOVED, "was deleted"
            elif not was:
                kind, detail = ChangeKind.ADDED, "is now built as a table"
            else:
                kind, detail = (
                    ChangeKind.REMOVED,
                    f"moves to {place}" if now else "becomes ephemeral and loses its table",
                )
            columns = list(sides.schemas.relation(id).columns)
            sides.displaced[id] = self.ledger.record(
                change_of(new or old, None, kind, detail, columns=columns, renamed_to=place)
            )


def _delta(step: Step) -> Delta:
    edit, sides = step.edit, step.sides
    if edit and not edit.new:
        return _deleted(step, edit)
    if edit and not edit.old:
        return _added(step, edit)
    if step.node.resource_type == "source" and step.upstream.parents:
        return declared_twice(step)
    if edit and not edit.new_sql:
        return unfollowed(step, why_no_sql(sides.head, step.node.unique_id))
    try:
        return followed(step)
    except Unanalysable as reason:
        return unfollowed(replace(step, edit=edit and replace(edit, contents=_unparsed_edit(step, edit))), str(reason))


def _unparsed_edit(step: Step, edit: Edit) -> str | None:
    from dbt_reach.sql.tokens import same_tokens

    is_cosmetic = edit.old_sql and edit.new_sql and same_tokens(edit.old_sql, edit.new_sql, step.sides.head.dialect)
    return None if is_cosmetic and edit.only_sql else "was edited"


def _with_unseen(step: Step, delta: Delta) -> Delta:
    if not (step.edit and step.edit.unseen and delta.after) or ROWS in delta.traces:
        return delta
    change = change_of(step.node, None, ChangeKind.LOGIC_CHANGED, step.edit.unseen, columns=list(delta.after.columns))
    return delta.with_other_rows(step.ledger.record(change).at_table_grain())


def _deleted(step: Step, edit: Edit) -> Delta:
    def load() -> tuple[Relation, None]:
        # Bound rather than opaque, so that pasting a model into its reader and deleting it changes nothing.
        bound = step.try_bind(edit.old, edit.old_sql, on_head=False)
        return replace(bound.relation, id=step.id) if bound else step.sides.schemas.relation(step.id), None

    return Delta(load, {ROWS: step.sides.displaced[step.id]}, reshaped=True)


def _added(step: Step, edit: Edit) -> Delta:
    sides, id, node = step.sides, step.id, step.node
    bound = step.try_bind(node, edit.new_sql, on_head=True)
    location = sides.placement.production.get(id) if node.resource_type == "source" else None
    same_table = sides.base.find(location) if location else []
    types = sides.head.catalog_types(id) or (sides.schemas.listed_types(same_table[0]) if same_table else None)
    after = replace(bound.relation, id=id) if bound else Relation.opaque(id, types, location)
    change = change_of(node, None, ChangeKind.ADDED, "was added", columns=list(after.columns))
    sides.displaced[id] = step.ledger.record(change)
    delta = Delta(lambda: (None, after), reshaped=True)
    if not bound:
        if node.resource_type in ("model", "snapshot") and node.template:
            step.ledger.unchecked_additions.append(node.label)
        return delta
    delta.keys = bound.keys
    # Its readers are edited too, and what reaches them through it is told by what reached it.
    delta.added = {name: trace for name in (ROWS, *after.columns) if (trace := step.upstream.into(name, bound.reads))}
    faults = step.upstream.new_faults(None, bound)
    return step.fail(delta, faults, sides.displaced[id]) if faults else delta


def _after_failures(step: Step, delta: Delta) -> Delta:
    """An ephemeral model fails inside its readers. After any other failure, dbt skips all that is downstream."""
    parents = step.upstream.parents.values()
    if delta.failure or not any(parent.failure or parent.skipped for parent in parents) or not delta.after:
        return delta
    refs = step.upstream.parents if step.node.resource_type == "source" else step.refs
    stopped = {id: parent for id, parent in refs.items() if parent.failure or parent.skipped}
    for id, parent in stopped.items():
        if parent.failure and id in step.sides.head.ephemeral:
            return delta.fail(step.ledger.built_on(parent.failure, step.node.label))
    if trace := merged(parent.traces[ROWS] for parent in stopped.values()):
        id, parent = next(iter(stopped.items()))
        delta.skipped = parent.skipped or (step.sides.head.nodes.get(id) or step.sides.base.nodes[id]).label
        return delta.with_other_rows(trace.into(step.node.label, ROWS))
    return delta
