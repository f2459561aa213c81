"""Walks the dbt project from parents to children, and stops wherever the two sides agree again."""

from dataclasses import replace
from functools import partial

from dbt_reach.core.graph import ROWS
from dbt_reach.core.progress import progress
from dbt_reach.dbt.schemas import why_no_sql
from dbt_reach.impact.advice import with_advice
from dbt_reach.impact.build_failures import with_dbt_rules, with_invalid_code, with_known_refusal
from dbt_reach.impact.delta import Delta
from dbt_reach.impact.displacements import build_macro_edits, displacements, revoked_grants
from dbt_reach.impact.failures import built_on
from dbt_reach.impact.follow import follow, guarded
from dbt_reach.impact.hidden_reads import through_stand_ins
from dbt_reach.impact.models import Model
from dbt_reach.impact.new_nodes import NewNode
from dbt_reach.impact.node_changes import change_of, what_was_done
from dbt_reach.impact.opaque_nodes import built_source_delta, deleted_delta, opaque_delta, seed_delta
from dbt_reach.impact.other_mode import in_either_mode, in_other_mode
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.queried_columns import allowing_for_pivots, with_any_column
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.stand_ins import StandIns
from dbt_reach.impact.step import Step
from dbt_reach.impact.steps import Steps
from dbt_reach.impact.trace import edit_trace, merged
from dbt_reach.result.report import ChangeKind


def follow_nodes(sides: Sides, stand_ins: StandIns) -> ProjectDelta:
    """The delta of every model, seed, snapshot and source that differs."""
    everywhere = build_macro_edits(sides)
    found = ProjectDelta(sides, displacements(sides), everywhere, revoked_grants(sides))
    if not sides.edits.by_id and not found.displaced and not stand_ins.views_differ:
        return found
    steps = Steps(found, stand_ins)
    ids = list(dict.fromkeys([*map(sides.key, sides.head.relations), *sides.base.relations]))
    with sides.schemas.reading_ahead(sides.edits.by_id):
        for id in progress(steps.in_order(ids), len(ids), "Following changes"):
            if step := steps.step(id):
                edit = change_of(step.node, None, ChangeKind.LOGIC_CHANGED, what_was_done(step)) if step.edit else None
                delta = guarded(id, step.upstream, partial(allowing_for_pivots, step, _node_delta), edit)
                found.add(id, delta, keeps_fingerprints=bool(step.edit or step.is_bypassed))
    return found


def _node_delta(step: Step) -> Delta:
    delta = _in_every_mode(step)
    if step.is_open:
        delta = with_any_column(delta, step.upstream)
    delta = _with_unseen_edit(step, delta)
    delta = through_stand_ins(step, delta)
    delta = with_dbt_rules(step, delta)
    delta = with_known_refusal(step, delta)
    delta = _behind_failing_parents(step, delta)
    if delta.failure:
        return with_advice(step, delta).going_stale(step.node.label)
    return delta.going_stale(delta.skipped) if delta.skipped else delta


def _in_every_mode(step: Step) -> Delta:
    delta = with_invalid_code(step, _by_its_definition(step))
    if not (step.edit and step.edit.other_mode):
        return delta
    return in_either_mode(delta, _in_every_mode(in_other_mode(step, step.edit.other_mode)))


def _by_its_definition(step: Step) -> Delta:
    edit = step.edit
    if edit and not edit.new:
        return deleted_delta(step)
    if edit and not edit.old:
        return follow(NewNode(step))
    if step.node.resource_type == "source" and step.upstream.parents:
        return built_source_delta(step)
    if edit and edit.table:
        return seed_delta(step, edit, edit.table)
    if edit and edit.broken and step.upstream.missing_tables():
        # It refs a model that was deleted, which is no edit of its own.
        return opaque_delta(replace(step, edit=None), edit.broken)
    if edit and not edit.new_sql:
        return opaque_delta(step, why_no_sql(step.sides.head, step.node.unique_id))
    return follow(Model(step))


def _with_unseen_edit(step: Step, delta: Delta) -> Delta:
    """An edit that its SQL does not show, such as one to a hook, may alter any of its rows."""
    if not (step.edit and step.edit.unseen and delta.after) or ROWS in delta.traces:
        return delta
    change = change_of(step.node, None, ChangeKind.LOGIC_CHANGED, step.edit.unseen, columns=list(delta.after.columns))
    change.line = step.lines.edited("")
    return delta.with_other_rows(edit_trace(change).at_table_grain())


def _behind_failing_parents(step: Step, delta: Delta) -> Delta:
    """An ephemeral model fails inside its readers. After any other failure, dbt skips all that is downstream."""
    if delta.failure or delta.gone or not any(parent.is_not_built for parent in step.upstream.parents.values()):
        return delta
    label = step.node.label
    refs = step.upstream.parents if step.node.resource_type == "source" else step.refs
    not_built = {id: parent for id, parent in refs.items() if parent.is_not_built}
    for id, parent in not_built.items():
        if parent.failure and id in step.sides.head.ephemeral:
            return delta.failing(built_on(parent.failure, label))
    trace = merged(parent.traces[ROWS] for parent in not_built.values())
    if trace is None:
        return delta
    id, parent = next(iter(not_built.items()))
    failing_model = parent.skipped or step.sides.node(id).label
    return replace(delta, skipped=failing_model).with_other_rows(trace.into(label, ROWS))
