"""FROM and its joins: what each side's names mean once it is joined."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.sql import from_items, join_rows, misuse, stars
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.filters import Condition, condition
from dbt_reach.sql.logic import compare
from dbt_reach.sql.names import bare, column_of, missing
from dbt_reach.sql.pivots import with_pivots
from dbt_reach.sql.row_patterns import recognized
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.structs import element
from dbt_reach.sql.values import Value, base_name, combine, named, no_keys

Pairs = dict[str, tuple[Value, Value]]
"""For each column of USING, its left and right value."""


def bind_from(select: exp.Expr, scope: Scope) -> None:
    if not (clause := select.args.get("from_")):
        return
    # Spark's LATERAL VIEWs are listed apart from the joins, and can stand before or after them.
    joins = sorted([*(select.args.get("laterals") or ()), *(select.args.get("joins") or ())], key=_position)
    _bind_items(clause.this, joins, scope)
    if pattern := select.args.get("match"):
        _restart(scope, recognized(pattern, _as_one_source(scope), scope))
    _pivot(select, scope)


def joined_source(item: exp.Expr, scope: Scope) -> Source:
    """An item with the joins that are nested in it, if any."""
    if not item.args.get("joins"):
        return from_items.source_of(item, scope)
    inner = Scope(scope.binder, scope if scope.sources else scope.outer)
    _bind_items(item, [], inner)
    return _as_one_source(inner)


def _bind_items(first: exp.Expr, joins: Iterable[exp.Expr], scope: Scope) -> None:
    _restart(scope, from_items.source_of(first, scope))
    before_comma, last_comma = None, 0
    is_loose = scope.binder.dialect.comma_binds_loosely
    for join in (*(first.args.get("joins") or ()), *joins):
        if isinstance(join, exp.Join) and not any(value for key, value in join.args.items() if key != "this"):
            before_comma, last_comma = hash(scope.frame.rows), len(scope.sources)
        scope.last_comma = last_comma if is_loose and join.args.get("on") else 0
        _join(join, before_comma, scope)
        scope.last_comma = 0
        if isinstance(join, exp.Join):
            _pivot(join, scope)


def _restart(scope: Scope, source: Source) -> None:
    scope.sources, scope.shared, scope.frame = [source], {}, source.frame


def _as_one_source(scope: Scope) -> Source:
    listed, rest = stars.expand(exp.Star(), scope)
    relations = scope.relations()
    whole = Source("", replace(scope.frame, columns=named(listed, False), rest=rest, relations=relations))
    for source in scope.sources:
        source.within = whole
        whole.members += [source, *source.members]
    return whole


def _pivot(node: exp.Expr, scope: Scope) -> None:
    if node.args.get("pivots"):
        aliases = [source.alias for source in scope.sources]
        result = with_pivots(node, _as_one_source(scope), scope.binder)
        result.members = [Source(alias, result.frame, within=result) for alias in aliases]
        _restart(scope, result)


def _position(node: exp.Expr) -> int:
    if not node.parent or not node.parent.args.get("laterals"):
        return 0
    return min((word.meta.get("start", 0) for word in node.find_all(exp.Identifier)), default=0)


class _How(NamedTuple):
    """The words before JOIN, in upper case; "" for one that is left out."""

    side: str
    """LEFT, RIGHT or FULL."""
    kind: str
    """INNER, OUTER, CROSS, SEMI, ANTI, ARRAY and so on."""
    method: str
    """NATURAL, ASOF or POSITIONAL."""

    @classmethod
    def of(cls, join: exp.Expr) -> "_How":
        """`join` may also be a LATERAL VIEW, which has none of these words."""
        if isinstance(join, exp.Join):
            item, how = join.this, cls(join.side, join.kind, join.method)
        else:
            item, how = join, cls("", "", "")
        is_outer_apply = item.args.get("outer") or item.args.get("cross_apply") is False
        return how._replace(side="LEFT") if is_outer_apply else how

    @property
    def is_plain(self) -> bool:
        """Whether it pairs all rows for which its condition holds."""
        return self.kind in ("", "INNER", "OUTER", "CROSS", "ALL") and self.method in ("", "NATURAL")


def _join(join: exp.Expr, before_comma: int | None, scope: Scope) -> None:
    """A comma binds looser than JOIN, so a RIGHT or FULL join does not pad the rows `before_comma`."""
    how = _How.of(join)
    if how.kind == "ARRAY":
        _array_join(join, how.side, scope)
        return
    is_plain = how.is_plain and not scope.binder.marks_joins
    earlier = list(scope.sources)
    right = joined_source(join.this if isinstance(join, exp.Join) else join, scope)
    right.tag = join_rows.self_join_tag(scope.frame.rows, right.frame.rows, is_inner=is_plain and not how.side)
    pairs = {name: _pair(name, right, scope) for name in _shared_names(join, how.method, right, scope)}
    if isinstance(join, exp.Join):
        misuse.check_join(join, right, scope)
    scope.sources.append(right)

    with misuse.row_by_row("in ON", join.args.get("on"), scope):
        written = condition(join.args.get("on"), scope, right)
    equalities = [compare(exp.EQ, left, other, scope) for left, other in pairs.values()]
    extras = _other_terms(join, how, scope)
    on = Condition(written.terms + equalities + extras, written.fixed, (*written.ties, *pairs.values()))
    is_plain = is_plain and not extras
    if how.is_plain and not extras:
        matches_once = partial(join_rows.matches_once, right.frame, right.tag, on, scope.binder.collates)
        scope.binder.note_join(right.alias, matches_once)

    if is_plain and not how.side:
        join_rows.inner_join(scope, right, on)
    elif is_plain and how.side == "LEFT":
        right.tag = join_rows.left_join(scope, scope.frame, right, on)
    elif is_plain and how.side == "RIGHT" and not right.tag and before_comma is None:  # a LEFT JOIN, turned round
        padding = join_rows.left_join(scope, right.frame, Source("", scope.frame), on._replace(ties=()))
        join_rows.pad(earlier, padding, scope)
    else:
        padding = join_rows.other_join(scope, right, (*how, bool(right.tag), before_comma), on)
        if how.side in ("RIGHT", "FULL") or how.method == "POSITIONAL":
            join_rows.pad(earlier, padding, scope)

    only_filters = how.kind in ("SEMI", "ANTI") and how.side != "RIGHT"
    if only_filters and not scope.binder.dialect.semi_joins_keep_columns:
        scope.sources.pop()
    elif pairs:
        _share(pairs, how.side, right, scope)


def _other_terms(join: exp.Expr, how: _How, scope: Scope) -> list[Value]:
    """What decides a match besides ON and USING."""
    terms = [evaluate(join.args[key], scope) for key in ("match_condition", "nearest") if join.args.get(key)]
    if how.method == "NATURAL":  # any column that we do not know may be shared
        terms += [rest.whole() for source in scope.sources if (rest := source.rest())]
    return terms


def _shared_names(join: exp.Expr, method: str, right: Source, scope: Scope) -> list[str]:
    if method == "NATURAL":
        names = (base_name(name) for source in scope.sources for name in source.frame.columns)
        return [name for name in dict.fromkeys(names) if name in right.frame.columns]
    using = join.args.get("using") or ()
    return [scope.binder.name(name.this if isinstance(name, exp.Column) else name) for name in using]


def _pair(name: str, right: Source, scope: Scope) -> tuple[Value, Value]:
    sure, guess = bare(name, scope)
    left = sure or guess or missing(name, scope.sources, scope)
    other = _right_column(name, right, scope)
    scope.binder.required.update(left.sources, other.sources)
    return left, other


def _right_column(name: str, right: Source, scope: Scope) -> Value:
    return column_of(right, name, scope) or missing(name, [right], scope)


def _share(pairs: Pairs, side: str, right: Source, scope: Scope) -> None:
    """After `a join b using (id)` there is one `id`: a's, b's after a RIGHT join, and either after a FULL one."""
    made = {}
    for name, (left, _) in pairs.items():
        made[name] = left
        if side in ("RIGHT", "FULL"):
            other = _right_column(name, right, scope)
            made[name] = other if side == "RIGHT" else combine("either side", [left, other], left.type)
        for source in scope.sources:
            source.merged.add(name)
    scope.shared = made | {name: value for name, value in scope.shared.items() if name not in made}


def _array_join(join: exp.Expr, side: str, scope: Scope) -> None:
    """ClickHouse: each array's name, or its alias, now means an element."""
    items = [join.this, *join.expressions]
    arrays = [evaluate(item.unalias(), scope) for item in items]
    scope.frame = replace(scope.frame.decided_by(("array join", side), arrays), keys=no_keys)
    rows = Value(hash(scope.frame.rows))
    names = [scope.binder.dialect.stored(item.output_name) for item in items]
    scope.shared |= {name: element(array, rows) for name, array in zip(names, arrays, strict=True)}
    for source in scope.sources:
        source.merged.update(names)
