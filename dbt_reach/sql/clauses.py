"""Says in words what an edit did to a query's clauses.

It only describes. Whether the result differs is decided by fingerprints, and what has no phrase here is left unsaid.

    select id from orders  ->  select id from orders where total > 0      "gains the filter `total > 0`"
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from sqlglot import exp

from dbt_reach.core.dialects import Dialect
from dbt_reach.sql.clause_joins import ClauseEdit, join_edits
from dbt_reach.sql.clause_text import and_terms, column_names, only_in, own_nodes, quoted
from dbt_reach.sql.parse import Parsed, parse

_DECIDING_ROWS = (exp.Where, exp.Having, exp.Qualify, exp.Join, exp.Group)


class Clauses:
    """One query's old and new SQL. Raises `Unanalysable` unless both parse."""

    def __init__(self, before: str, after: str, dialect: Dialect) -> None:
        self._dialect = dialect
        self._before, self._after = parse(before, dialect), parse(after, dialect)

    @cached_property
    def row_edits(self) -> list[ClauseEdit]:
        """The edits that can decide which rows come back."""
        edits = list(join_edits(self._before, self._after))
        edits += map(ClauseEdit, (*self._filters(), *self._grouping(), *self._distinct(), *self._limit()))
        edits += map(ClauseEdit, self._unions())
        if edits:
            return edits
        clauses = (node for node in own_nodes(self._after, exp.Expr) if isinstance(node, _DECIDING_ROWS))
        deciding = {name for clause in clauses for name in column_names(clause)}
        if edited := self._first_edited(sorted(deciding)):
            name, formula = edited
            return [ClauseEdit(f"picks or groups its rows by {name}, which is now {formula}")]
        return []

    def column_edit(self, column: str) -> str | None:
        """A phrase that follows the column's name: "is now `price * 2`"."""
        edited = self._first_edited([column.lower()])
        if edited is None:
            # `a.zone` for `b.zone` differs only in what is otherwise overlooked.
            old, new = (formulas[column.lower()] for formulas in self._formulas)
            requalified = [formula for formula in new if formula not in old]
            return f"is now {quoted(requalified[:1], self._dialect)}" if requalified and not self.row_edits else None
        name, formula = edited
        return f"is now {formula}" if name == column.lower() else f"is made from {name}, which is now {formula}"

    def _first_edited(self, names: Iterable[str]) -> tuple[str, str] | None:
        """Of these aliases and those that they are made from, the nearest with a new formula, and that formula."""
        old, new = self._formulas
        pending = list(names)
        seen = set(pending)
        for name in pending:  # grows as it goes
            if fresh := only_in(new[name], old[name]):
                return name, quoted(fresh[:1], self._dialect)
            if old[name] and not new[name]:
                return name, "passed on as it is"
            inputs = sorted({input for formula in new[name] for input in column_names(formula)} - seen)
            seen.update(inputs)
            pending += inputs
        return None

    @cached_property
    def _formulas(self) -> tuple[defaultdict[str, list[exp.Expr]], defaultdict[str, list[exp.Expr]]]:
        return _formulas(self._before), _formulas(self._after)

    def _filters(self) -> Iterator[str]:
        old, new = _filter_terms(self._before), _filter_terms(self._after)
        gained, lost = _outermost(only_in(new, old)), _outermost(only_in(old, new))
        if gained and lost:
            yield f"filters on {quoted(gained, self._dialect)} in place of {quoted(lost, self._dialect)}"
        elif gained:
            yield f"gains the filter {quoted(gained, self._dialect)}"
        elif lost:
            yield f"loses the filter {quoted(lost, self._dialect)}"

    def _grouping(self) -> Iterator[str]:
        old, new = _group_keys(self._before), _group_keys(self._after)
        gained, lost = only_in(new, old), only_in(old, new)
        if gained and lost:
            yield f"groups by {quoted(gained, self._dialect, ', ')} in place of {quoted(lost, self._dialect, ', ')}"
        elif gained:
            yield f"now groups by {quoted(gained, self._dialect, ', ')}{' too' if old else ''}"
        elif lost:
            yield f"no longer groups by {quoted(lost, self._dialect, ', ')}"

    def _distinct(self) -> Iterator[str]:
        old, new = _distinct_selects(self._before), _distinct_selects(self._after)
        if len(new) != len(old):
            yield "gains a DISTINCT" if len(new) > len(old) else "loses a DISTINCT"
        elif gained := only_in([key for keys in new for key in keys], [key for keys in old for key in keys]):
            yield f"has {quoted(gained, self._dialect, ', ')} under a DISTINCT"

    def _limit(self) -> Iterator[str]:
        old: list[exp.Expr] = list(own_nodes(self._before, exp.Limit))
        new: list[exp.Expr] = list(own_nodes(self._after, exp.Limit))
        if gained := only_in(new, old):
            yield f"{'now has' if old else 'gains'} {quoted(gained[:1], self._dialect)}"
        elif lost := only_in(old, new):
            yield f"loses its {quoted(lost[:1], self._dialect)}"

    def _unions(self) -> Iterator[str]:
        old = [bool(union.args.get("distinct")) for union in own_nodes(self._before, exp.Union)]
        new = [bool(union.args.get("distinct")) for union in own_nodes(self._after, exp.Union)]
        if len(new) != len(old):
            yield "gains an arm of a UNION" if len(new) > len(old) else "loses an arm of a UNION"
        elif sum(new) != sum(old):
            yield "has UNION in place of UNION ALL" if sum(new) > sum(old) else "has UNION ALL in place of UNION"


def _formulas(parsed: Parsed) -> defaultdict[str, list[exp.Expr]]:
    found = defaultdict(list)
    for alias in own_nodes(parsed, exp.Alias):
        name = alias.alias.lower()
        if not (isinstance(alias.this, exp.Column) and alias.this.name.lower() == name):
            found[name].append(alias.this)
    for select in own_nodes(parsed, exp.Select):
        for window in select.args.get("windows") or ():
            found[window.name.lower()].append(window)
    return found


def _filter_terms(parsed: Parsed) -> list[exp.Expr]:
    """Not the WHERE of `count(*) filter (where ...)`, which is part of a formula."""
    terms = []
    for select in own_nodes(parsed, exp.Select):
        for key in ("where", "having", "qualify"):
            if clause := select.args.get(key):
                terms += and_terms(clause.this)
    return terms


def _outermost(terms: list[exp.Expr]) -> list[exp.Expr]:
    """A filter in a subquery of another is already quoted with that one."""
    inner = {id(node) for term in terms for node in term.walk() if node is not term}
    return [term for term in terms if id(term) not in inner]


def _group_keys(parsed: Parsed) -> list[exp.Expr]:
    """`group by 1` and `group by all` are told by what they stand for."""
    keys = []
    for select in own_nodes(parsed, exp.Select):
        group = select.args.get("group")
        if group and group.args.get("all"):
            keys += [item.unalias() for item in select.expressions if not item.find(exp.AggFunc)]
        for key in group.expressions if group else ():
            is_position = key.is_int and 0 < int(key.name) <= len(select.expressions)
            keys.append(select.expressions[int(key.name) - 1].unalias() if is_position else key)
    return keys


def _distinct_selects(parsed: Parsed) -> list[list[exp.Expr]]:
    """What each SELECT DISTINCT tells its rows apart by."""
    found = []
    for select in own_nodes(parsed, exp.Select):
        if distinct := select.args.get("distinct"):
            on = distinct.args.get("on")
            found.append(list(on.expressions) if on else [item.unalias() for item in select.expressions])
    return found
