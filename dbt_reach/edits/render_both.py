"""Renders a node's old and new template from the same inputs.

The renderer is trusted for a node only if it gives production's compiled SQL from production's template, and only as
far as that went: a guess that the old template did not make has nothing to bear it out.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeVar

import msgspec

from dbt_reach.dbt.artifacts import Node
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render_causes import Causes
from dbt_reach.edits.render_head import HeadSide
from dbt_reach.edits.render_hidden import Setting, Written, hidden_edit
from dbt_reach.edits.render_inputs import BothInputs
from dbt_reach.edits.render_pair import Pair
from dbt_reach.jinja.adapter import UNKNOWN_TARGET
from dbt_reach.jinja.flows import compared_strings
from dbt_reach.jinja.outcomes import Broken, Declined, NotRendered
from dbt_reach.jinja.render import Rendering, modes_of, render, reproduce
from dbt_reach.jinja.render_job import PARSING, Mode
from dbt_reach.jinja.side import Side

_ANY_OTHER_TARGET = "unnamed"
_MOST_TARGET_NAMES = 8
_MOST_WITNESSES = 20

Answer = TypeVar("Answer")


class _Sides(NamedTuple):
    old: Side
    new: Side


class _Both(NamedTuple):
    old: Rendering
    new: Rendering

    @property
    def sql(self) -> tuple[str, str]:
        return self.old.sql, self.new.sql


class Renderer:
    """Its methods raise `Declined` or `Broken`."""

    def __init__(
        self, placement: Placement, inputs: BothInputs, causes: Causes, sql_of: Callable[[Node], str | None]
    ) -> None:
        self._causes = causes
        self._sides = _Sides(Side(placement.base, inputs.before), HeadSide(placement, inputs.after, causes, sql_of))

    def pair(self, old: Node, new: Node) -> Pair:
        return self._agreed(old, new, lambda sides, proof: self._pair(sides, proof, old, new))

    def added(self, new: Node) -> Pair:
        """A new node is rendered as it is first built. An incremental one's later runs are its other mode."""
        *later_modes, first_mode = modes_of(new)
        first = self._new(self._sides.new, new, first_mode)
        _require_borne_out(first, [])
        with suppress(Declined):
            for mode in later_modes:
                later = self._new(self._sides.new, new, mode).sql
                return Pair(None, first.sql, other_mode=None if later == first.sql else (later, later))
        return Pair(None, first.sql)

    def in_full(self, old: Node | None, new: Node) -> tuple[str | None, str]:
        """Both sides' SQL for a full refresh."""
        if old is None:
            return None, self.added(new).new_sql or ""
        return self._agreed(old, new, lambda sides, proof: self._both(sides, proof, old, new, Mode(), Mode()).sql)

    def with_new_vars(self, old: Node, new: Node) -> str:
        """An unedited node's SQL with the pull request's vars, in the mode that production compiled it in."""
        modes = modes_of(new)
        reads_itself = bool(old.relation_name and old.relation_name in (old.sql or ""))
        return self._new(self._sides.new, new, modes[0] if reads_itself else modes[-1]).sql

    def same_columns(self, node: Node) -> bool:
        """Whether each of its parents is known to have the columns that it has in production."""
        reached = [id for id in node.parents if self._causes.is_below_an_edit(id)]
        if not all(id in self._sides.new.project.relations for id in reached):
            return False
        pairs = [(self._sides.old.columns(id), self._sides.new.columns(id)) for id in reached]
        return all(before and after and list(before) == list(after) for before, after in pairs)

    def require_parsable(self, new: Node) -> None:
        """dbt's first pass finds broken Jinja and missing refs, even in a model that needs the warehouse."""
        with suppress(Declined):
            render(self._sides.new, new, PARSING)

    def _agreed(self, old: Node, new: Node, answer: Callable[[_Sides, Rendering], Answer]) -> Answer:
        """`answer` is given the render that reproduces production's SQL."""
        try:
            return answer(self._sides, reproduce(self._sides.old, old))
        except Declined as reason:
            if not str(reason).startswith(UNKNOWN_TARGET):
                raise
        return self._on_every_target(old, new, answer)

    def _on_every_target(self, old: Node, new: Node, answer: Callable[[_Sides, Rendering], Answer]) -> Answer:
        """When the target's name is not known, each name that the Jinja tests for is tried, and one that it does not.

        Nothing is guessed: production's SQL rules names out, and those that are left must agree.
        """
        texts = [*self._causes.old_mentions.of(old).texts, *self._causes.new_mentions.of(new).texts]
        names = compared_strings(texts, "target.name")
        answers, faults = set(), []
        for name in (*names, _ANY_OTHER_TARGET) if 0 < len(names) <= _MOST_TARGET_NAMES else ():
            sides = _Sides(*(_on_target(side, name) for side in self._sides))
            try:
                proof = reproduce(sides.old, old)
            except Declined:
                continue
            try:
                answers.add(answer(sides, proof))
            except Broken as fault:
                faults.append(fault)
        if faults and not answers:
            raise faults[0]
        if faults or len(answers) != 1:
            raise Declined(UNKNOWN_TARGET)
        return answers.pop()

    def _pair(self, sides: _Sides, proof: Rendering, old: Node, new: Node) -> Pair:
        settled = {Setting.FLAGS, Setting.INCREMENTAL, Setting.ENV_VAR, Setting.PLACE}
        if self._sides.old.inputs.target_name:
            settled.add(Setting.TARGET)
        if sides.old.inputs.passed is not None:
            settled.add(Setting.VAR)

        command = "run"
        if proof.mode.command != command and not _renders(sides.old, old, replace(proof.mode, command=command)):
            command = proof.mode.command
            settled.remove(Setting.FLAGS)
        rendered = []
        for old_mode, new_mode in _mode_pairs(old, new, proof.mode, command):
            try:
                rendered.append(self._both(sides, proof, old, new, old_mode, new_mode))
            except Declined as reason:
                if not rendered or str(reason).startswith(UNKNOWN_TARGET):
                    raise
                settled.remove(Setting.INCREMENTAL)

        main, *others = rendered
        other_mode = others[0].sql if others and others[0].sql != main.sql else None
        unseen = self._under_other_flags(sides, proof, old, new, rendered) if Setting.FLAGS in settled else None
        unseen = unseen or hidden_edit(
            Written(self._causes.old_mentions.of(old).texts, [both.old.sql for both in rendered], old),
            Written(self._causes.new_mentions.of(new).texts, [both.new.sql for both in rendered], new),
            settled,
        )
        return Pair(*main.sql, other_mode=other_mode, unseen=unseen)

    def _both(self, sides: _Sides, proof: Rendering, old: Node, new: Node, old_mode: Mode, new_mode: Mode) -> _Both:
        try:
            before = proof if old_mode == proof.mode else render(sides.old, old, old_mode)
        except Broken as reason:  # not this pull request's doing
            raise Declined(f"in production too, {reason}") from None
        after = self._new(sides.new, new, new_mode)
        _require_borne_out(after, [proof, before])
        if sides.old.inputs.passed is None:
            for name, _ in after.trace.vars - before.trace.vars:
                self._require_not_passed(sides.old, name)
        return _Both(before, after)

    def _new(self, side: Side, node: Node, mode: Mode) -> Rendering:
        rendering = render(side, node, mode)
        unlisted = rendering.trace.refs.keys() - {*node.parents, node.unique_id}
        if unlisted and node.resource_type != "test":
            # The manifest's parents are those of its own target, which may not be production's.
            for id in unlisted - render(side, node, PARSING).trace.refs.keys():
                name = side.project.nodes[id].label
                raise Broken(f"it refs {name} only inside a block that dbt's parser skips (add `-- depends_on:`)")
        return rendering

    def _require_not_passed(self, base: Side, name: str) -> None:
        """With no record of `--vars`, the other models that read a var show whether its declared value is in force."""
        compiled = (node for node in base.project.relations.values() if node.sql and name in self._words(node))
        witnesses = list(islice(compiled, _MOST_WITNESSES))
        if witnesses and not any(_is_reproduced_with(base, node, name) for node in witnesses):
            raise Declined(f"it starts to read var {name}, which production may pass with --vars (dbt-extract --vars)")

    def _words(self, old: Node) -> frozenset[str]:
        return self._causes.old_mentions.of(old).words

    def _under_other_flags(
        self, sides: _Sides, proof: Rendering, old: Node, new: Node, rendered: list[_Both]
    ) -> str | None:
        """`dbt build` and `--full-refresh` can take branches of their own."""
        seen = [_changed_lines(both) for both in rendered]
        for both in rendered:
            flags = both.old.trace.flags | both.new.trace.flags
            variants = {}
            if "WHICH" in flags:
                variants["dbt build"] = [replace(side.mode, command="build") for side in both]
            if "FULL_REFRESH" in flags:
                variants["--full-refresh"] = [Mode(full_refresh=True)] * 2
            for name, (old_mode, new_mode) in variants.items():
                changed = _changed_lines(self._both(sides, proof, old, new, old_mode, new_mode))
                if any(changed) and changed not in seen:
                    return f"is edited in a branch that only {name} takes"
        return None


def _mode_pairs(old: Node, new: Node, compiled_in: Mode, command: str) -> list[tuple[Mode, Mode]]:
    """The old and the new mode of each comparison. The mode that production compiled comes first."""
    old_modes = modes_of(old)
    pairs = [(mode if mode in old_modes else Mode(), mode) for mode in modes_of(new)]
    pairs.sort(key=lambda pair: pair[1].incremental != compiled_in.incremental)
    return [(replace(before, command=command), replace(after, command=command)) for before, after in pairs]


def _require_borne_out(rendering: Rendering, by: list[Rendering]) -> None:
    if guesses := rendering.trace.guesses.difference(*(other.trace.guesses for other in by)):
        raise Declined(min(guesses))


def _renders(side: Side, node: Node, mode: Mode) -> bool:
    try:
        render(side, node, mode)
    except NotRendered:
        return False
    return True


def _is_reproduced_with(side: Side, node: Node, var: str) -> bool:
    try:
        return any(name == var for name, _ in reproduce(side, node).trace.vars)
    except Declined:
        return False


def _on_target(side: Side, name: str) -> Side:
    named = copy(side)
    named.inputs = msgspec.structs.replace(side.inputs, target_name=name)
    return named


def _changed_lines(both: _Both) -> tuple[Counter[str], Counter[str]]:
    before, after = (Counter(filter(None, map(str.strip, sql.splitlines()))) for sql in both.sql)
    return before - after, after - before
