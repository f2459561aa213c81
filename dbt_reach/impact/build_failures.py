"""Why dbt or the warehouse will refuse a node, apart from the faults that binding its SQL finds."""

from dataclasses import replace

from dbt_reach.core.graph import ROWS, Relation, Unanalysable, Unparsable
from dbt_reach.core.phrases import sentence
from dbt_reach.edits.edit import Edit
from dbt_reach.impact.dbt_rules import Rebuild, Ruling, rule_on
from dbt_reach.impact.delta import Delta, Failure, Limit, LimitKind
from dbt_reach.impact.failures import PARSER_MAY_BE_WRONG, blame_edit, blame_parents, reads_what_is_gone
from dbt_reach.impact.node_changes import change_of, own_edit
from dbt_reach.impact.step import Definition, Step
from dbt_reach.impact.trace import edit_trace
from dbt_reach.result.report import ChangeKind


def with_invalid_code(step: Step, delta: Delta) -> Delta:
    """An edit that leaves Jinja or SQL which cannot run is a break, and so no longer something that is not checked."""
    if not step.edit or delta.failure:
        return delta
    failure = _broken_template(step, step.edit, delta)
    if failure is None and delta.reads is None:  # else it was bound, and so it parsed
        failure = _syntax_error(step, step.edit, delta)
    return replace(delta, limits=()).failing(failure) if failure else delta


def _broken_template(step: Step, edit: Edit, delta: Delta) -> Failure | None:
    if not edit.broken:
        return None
    if gone := step.upstream.missing_tables():
        return reads_what_is_gone(gone, step.node.label)
    return Failure(own_edit(step, delta).at_column_grain(), f"{sentence(edit.broken)}.")


def _syntax_error(step: Step, edit: Edit, delta: Delta) -> Failure | None:
    """None also when production's SQL does not parse either. That runs, so the fault is our parser's."""
    error = _parse_error(step, step.new_definition)
    if error is None or _parse_error(step, step.old_definition):
        return None
    line = step.lines.compiled_to(edit.new_sql or "", error.line) if error.line else None
    place = ""
    if line and step.node.original_file_path:
        place = f" at {step.node.original_file_path}:{line}"
    elif error.line:
        place = f" at line {error.line} of the compiled SQL"
    message = f"Its SQL does not parse{place}: {error.problem}."
    return Failure(own_edit(step, delta).at_column_grain(), message, PARSER_MAY_BE_WRONG, line)


def _parse_error(step: Step, definition: Definition | None) -> Unparsable | None:
    if definition:
        try:
            step.bind(definition, on_head=definition.is_edited, keyed=False)
        except Unanalysable as error:
            return error if isinstance(error, Unparsable) else None
    return None


def with_known_refusal(step: Step, delta: Delta) -> Delta:
    """For a node that a warehouse was asked about, and refused."""
    phrase = step.sides.refused.get(step.id)
    if phrase is None or delta.failure or delta.gone:
        return delta
    inherited = None if step.edit else step.upstream.anything() or step.upstream.behind_shapes()
    trace = inherited.into(step.node.label, ROWS) if inherited else own_edit(step, delta)
    return delta.failing(Failure(trace.at_column_grain(), f"It {phrase}."))


def with_dbt_rules(step: Step, delta: Delta) -> Delta:
    """What dbt does around the SQL: unit tests, an incremental model's next run, and the rest of `dbt_rules`."""
    if delta.gone or step.node.resource_type == "source" or not (step.edit or step.upstream.reshaped):
        return delta
    ruling = rule_on(_rebuild(step, delta))
    for name, phrase in ruling.changed.items():
        if name not in delta.traces:
            column = None if name == ROWS else name
            trace = edit_trace(change_of(step.node, column, ChangeKind.LOGIC_CHANGED, phrase))
            delta = delta.with_other({name: trace})
    for warning in ruling.warnings:
        delta = delta.with_limit(Limit(LimitKind.DBT_RUN, step.node.label, warning))
    if delta.failure or not ruling.faults:
        return delta
    return delta.failing(_failure_by(ruling, step, delta))


def _rebuild(step: Step, delta: Delta) -> Rebuild:
    def ancestor(id: str, on_head: bool) -> Relation | None:
        if id in step.upstream.parents:
            return step.upstream.relation(id, on_head)
        return step.earlier.after(id) if on_head else step.earlier.before(id)

    after = delta.after or Relation.opaque(step.id, {})
    old = step.sides.base.nodes.get(step.id)
    return Rebuild(step.sides.edits, old, step.node, delta.before, after, delta.reads, ancestor)


def _failure_by(ruling: Ruling, step: Step, delta: Delta) -> Failure:
    failure = blame_parents(ruling.faults, step.upstream, is_edited=step.edit is not None)
    failure = failure or blame_edit(ruling.faults[0], own_edit(step, delta))
    if failure.fault is not ruling.faults[0]:
        return failure
    return failure._replace(fix=ruling.fix or failure.fix)
