"""The SQL that compares two results and returns one row of figures, and the reading of that row.

Columns that compare exactly are the key, which need not be unique. Grouping both sides by it counts each row's copies,
NULLs and duplicates included, and reads each side once. Floats cannot be grouped, so they are paired in order within
a key, and compared with a tolerance.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dbt_reach.core.dialects import Dialect
from dbt_reach.measure.shapes import FLOAT_TOLERANCE, ColumnPair, Kind, Shapes
from dbt_reach.measure.traits import Traits
from dbt_reach.measure.warehouse import Column
from dbt_reach.result.measured import ColumnMove, Measured, Outcome
from dbt_reach.sql.splicing import quoted

Figures = Mapping[str, float | None]


@dataclass(frozen=True)
class Comparison:
    """Of the two CTEs that `ctes` names."""

    number: int
    shapes: Shapes
    traits: Traits
    dialect: Dialect

    @property
    def ctes(self) -> tuple[str, str]:
        """With a list of columns where names alone cannot tell them apart."""
        before, after = self.shapes.before, self.shapes.after
        return self._cte(0) + _column_list(before), self._cte(1) + _column_list(after)

    def figures(self) -> dict[str, str]:
        """Aggregates over `source`, by name."""
        floats = [index for index, pair in enumerate(self.shapes.pairs) if pair.tolerance]
        figures = {
            "before": "sum(reach_na)",
            "after": "sum(reach_nb)",
            "gone": "sum(case when reach_na > reach_nb then reach_na - reach_nb else 0 end)",
            "new": "sum(case when reach_nb > reach_na then reach_nb - reach_na else 0 end)",
        }
        if floats:
            figures["changed"] = _count_unless(" and ".join(self._is_close(index) for index in floats))
            figures["inexact"] = _count_unless(" and ".join(_is_equal(index) for index in floats))
        for index, pair in enumerate(self.shapes.pairs):
            figures |= self._column_figures(index, pair)
        return figures

    def source(self) -> str:
        """One row for each key, with how many times each side has it."""
        pairs = list(enumerate(self.shapes.pairs))
        keys = [f"reach_c{index}" for index, pair in pairs if not pair.tolerance]
        floats = [index for index, pair in pairs if pair.tolerance]
        rows = f"{self._side_rows(0)}\nunion all\n{self._side_rows(1)}"
        items = [*keys, "sum(1 - reach_side) as reach_na", "sum(reach_side) as reach_nb"]
        if floats:
            window = f"partition by {', '.join([*keys, 'reach_side'])} order by "
            window += ", ".join(f"reach_c{index}" for index in floats)
            rows = f"select both_sides.*, row_number() over ({window}) as reach_n from ({rows}) both_sides"
            keys.append("reach_n")
        for index in floats:
            items.append(f"max(case when reach_side = 0 then reach_c{index} end) as reach_a{index}")
            items.append(f"max(case when reach_side = 1 then reach_c{index} end) as reach_b{index}")
        return f"(select {', '.join(items)} from ({rows}) all_rows group by {', '.join(keys)}) by_key"

    def summary(self, side: int) -> str:
        """Far cheaper than `source`: one side's row count, the sum of its rows' hashes, and its totals."""
        assert self.traits.row_hash
        pairs = self.shapes.pairs
        totals = [f"sum({self._column(side, pair)})" for pair in pairs if pair.has_total]
        types = ["" if pair.is_retyped else self.shapes.before[pair.before].type for pair in pairs]
        typed = [(self._column(side, pair), type) for pair, type in zip(pairs, types, strict=True)]
        checksum = self.traits.as_text.format(f"sum({self.traits.row_hash(typed)})")
        items = [str(side), "count(*)", checksum, *map(self.traits.as_double.format, totals)]
        return f"select {', '.join(items)} from {self._cte(side)}"

    def read(self, figures: Figures) -> Measured:
        before, after, gone, new, changed = (
            int(figures.get(name) or 0) for name in ("before", "after", "gone", "new", "changed")
        )
        differing = max(gone, new) + changed
        columns = []
        for index, pair in enumerate(self.shapes.pairs if differing else ()):
            # With other rows, every column differs, which is not worth saying.
            is_unequal = before == after and bool(figures.get(f"unequal {index}"))
            move = column_move(pair.name, figures.get(f"before {index}"), figures.get(f"after {index}"))
            if is_unequal or move.move or move.from_zero:
                columns.append(move)
        outcome = Outcome.DIFFERS if differing else Outcome.SAME if before else Outcome.EMPTY
        return Measured(
            outcome=outcome, rows_before=before, rows_after=after, rows_differing=differing, columns=by_move(columns)
        )

    def _cte(self, side: int) -> str:
        return f"reach_q{self.number}_{side}"

    def _column(self, side: int, pair: ColumnPair) -> str:
        columns, position = (self.shapes.after, pair.after) if side else (self.shapes.before, pair.before)
        name = f"c{position}" if _column_list(columns) else quoted(columns[position].name, self.dialect)
        return f"{self._cte(side)}.{name}"

    def _side_rows(self, side: int) -> str:
        traits = self.traits
        templates = {Kind.TEXT: traits.as_exact_text, Kind.BOOLEAN: traits.as_flag, Kind.OTHER: traits.as_text}
        items = [f"{side} as reach_side"]
        for index, pair in enumerate(self.shapes.pairs):
            template = traits.as_double if pair.tolerance else templates.get(pair.kind, "{}")
            items.append(f"{template.format(self._column(side, pair))} as reach_c{index}")
        return f"select {', '.join(items)} from {self._cte(side)}"

    def _column_figures(self, index: int, pair: ColumnPair) -> dict[str, str]:
        figures, key = {}, f"reach_c{index}"
        if pair.tolerance:
            figures[f"unequal {index}"] = _count_unless(self._is_close(index))
            totals = f"reach_a{index}", f"reach_b{index}"
        else:
            if self.traits.as_hash:
                weighted = f"(reach_nb - reach_na) * coalesce({self.traits.as_hash.format(key)}, 1)"
                figures[f"unequal {index}"] = f"sum(case when reach_na = reach_nb then 0 else {weighted} end)"
            value = self.traits.as_double.format(key)
            totals = f"{value} * reach_na", f"{value} * reach_nb"
        if pair.has_total:
            figures |= {f"before {index}": f"sum({totals[0]})", f"after {index}": f"sum({totals[1]})"}
        return figures

    def _is_close(self, index: int) -> str:
        """The `<` is strict so that NaN and infinity, which equal themselves, are close to nothing else."""
        a, b, tolerance = f"reach_a{index}", f"reach_b{index}", self.shapes.pairs[index].tolerance
        return f"({_is_equal(index)} or abs({a} - {b}) < {tolerance:.0e} * (abs({a}) + abs({b})) / 2)"


def _column_list(columns: Sequence[Column]) -> str:
    names = {column.name.lower() for column in columns}
    if len(names) == len(columns) and all(names):
        return ""
    return f" ({', '.join(f'c{position}' for position in range(len(columns)))})"


def _is_equal(index: int) -> str:
    a, b = f"reach_a{index}", f"reach_b{index}"
    return f"({a} = {b} or ({a} is null and {b} is null))"


def _count_unless(condition: str) -> str:
    """Of the rows that both sides have."""
    return f"sum(case when reach_na <> reach_nb or ({condition}) then 0 else 1 end)"


def column_move(name: str, before: float | None, after: float | None) -> ColumnMove:
    if before is None and after is None:
        return ColumnMove(name=name)
    old, new = before or 0.0, after or 0.0
    if not math.isfinite(old) or not math.isfinite(new):
        return ColumnMove(name=name, from_zero=math.isfinite(old) != math.isfinite(new))
    if math.isclose(old, new, rel_tol=FLOAT_TOLERANCE, abs_tol=FLOAT_TOLERANCE):
        return ColumnMove(name=name, move=0.0, total_before=before, total_after=after)
    move = float(f"{(new - old) / abs(old):.4g}") if old else None
    return ColumnMove(name=name, move=move, from_zero=not old, total_before=before, total_after=after)


def by_move(columns: list[ColumnMove]) -> list[ColumnMove]:
    return sorted(columns, key=lambda column: (not column.from_zero, -abs(column.move or 0)))
