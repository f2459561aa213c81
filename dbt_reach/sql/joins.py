"""FROM and its joins: which rows come out, and how each side's columns are told apart."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.column_types import BOOLEAN, family_of
from dbt_reach.graph import Rows, Unanalysable
from dbt_reach.sql.expressions import evaluate, operands
from dbt_reach.sql.filters import Condition, condition, filtered
from dbt_reach.sql.from_items import source_of
from dbt_reach.sql.scope import Scope, Source
from dbt_reach.sql.type_faults import check_types
from dbt_reach.sql.values import ONE_ROW, Frame, Value, base_name, combine, inputs_of, no_keys, tagged

Pairs = dict[str, tuple[Value, Value]]
"""For each column of USING, its left and right value."""


def bind_from(select: exp.Expr, scope: Scope) -> None:
    if not (clause := select.args.get("from_")):
        return
    first = source_of(clause.this, scope)
    scope.sources.append(first)
    scope.frame = first.frame
    for join in _joins(select, clause.this):
        _join(join, scope)


def _joins(select: exp.Expr, first: exp.Expr) -> Iterator[exp.Expr]:
    yield from first.args.get("joins") or ()
    # Spark's LATERAL VIEWs are listed apart from the joins, and can stand before or after them.
    yield from sorted([*(select.args.get("laterals") or ()), *(select.args.get("joins") or ())], key=_position)


def _position(node: exp.Expr) -> int:
    if not node.parent or not node.parent.args.get("laterals"):
        return 0
    return min((word.meta.get("start", 0) for word in node.find_all(exp.Identifier)), default=0)


def _join(join: exp.Expr, scope: Scope) -> None:
    is_join = isinstance(join, exp.Join)
    item = join.this if is_join else join
    if is_join and (item.args.get("joins") or join.args.get("pivots")):
        raise Unanalysable("its SQL nests or pivots joins without a subquery")
    side, kind, method = (join.text(key).upper() if is_join else "" for key in ("side", "kind", "method"))
    if item.args.get("outer") or item.args.get("cross_apply") is False:
        side = "LEFT"
    if kind == "ARRAY":
        _array_join(join, side, scope)
        return
    left, earlier = scope.frame, list(scope.sources)
    right = source_of(item, scope)
    right.tag = Value(hash(("pair", left.rows.origin, right.frame.rows.origin)))
    pairs = {name: _pair(name, right, scope) for name in _shared_names(join, method, right, scope)}
    scope.sources.append(right)
    on = condition(join.args.get("on"), scope)
    on = on._replace(terms=on.terms + [_equality(*pair, scope) for pair in pairs.values()])
    extras = [evaluate(join.args[key], scope) for key in ("match_condition", "nearest") if join.args.get(key)]
    if method == "NATURAL" and any(source.frame.rest for source in scope.sources):
        extras += [rest.whole() for source in scope.sources if (rest := source.rest())]
    plain = kind in ("", "INNER", "OUTER", "CROSS", "ALL") and method in ("", "NATURAL") and not extras
    if plain and side in ("", "LEFT"):
        fixed = _equated(join.args.get("on"), right, scope) | {b.fingerprint for a, b in pairs.values() if _alike(a, b)}
        (_left_join if side else _inner_join)(scope, right, on, fixed)
    else:
        _other_join(scope, earlier, right, (side, kind, method), on._replace(terms=on.terms + extras))
    if kind in ("SEMI", "ANTI") and side != "RIGHT" and scope.binder.dialect.name != "clickhouse":
        scope.sources.pop()
    else:
        _share(pairs, side, earlier, right, scope)


def _shared_names(join: exp.Expr, method: str, right: Source, scope: Scope) -> list[str]:
    if method == "NATURAL":
        names = (base_name(name) for source in scope.sources for name in source.frame.columns)
        return [name for name in dict.fromkeys(names) if name in right.frame.columns]
    using = join.args.get("using") or ()
    return [scope.binder.name(name.this if isinstance(name, exp.Column) else name) for name in using]


def _pair(name: str, right: Source, scope: Scope) -> tuple[Value, Value]:
    sure, guess = scope.bare(name)
    pair = sure or guess or scope.missing(name, scope.sources), _right_column(name, right, scope)
    scope.binder.required.update(pair[0].sources, pair[1].sources)
    return pair


def _right_column(name: str, right: Source, scope: Scope) -> Value:
    return scope.column_of(right, name) or scope.missing(name, [right])


def _equality(left: Value, right: Value, scope: Scope) -> Value:
    """Equal to what `ON left = right` gives."""
    check_types(exp.EQ(), {"this": [left], "expression": [right]}, scope.binder)
    return combine((exp.EQ, "expression", "this"), [left, right], BOOLEAN, ordered=False)


def _alike(one: Value, other: Value) -> bool:
    """An implicit cast can make distinct keys, such as '1' and '01', match one value."""
    return len({family_of(one.type), family_of(other.type)} - {None}) < 2


def _equated(on: exp.Expr | None, right: Source, scope: Scope) -> set[int]:
    """The right side's values that ON ties to something from the left."""
    fixed = set()
    for term in operands(on) if on else ():
        if type(term) is exp.EQ:
            for side, other in ((term.this, term.expression), (term.expression, term.this)):
                uses = right.uses
                partner = evaluate(other, scope)
                if right.uses == uses and _alike(value := evaluate(side, scope), partner):
                    fixed.add(value.fingerprint)
    return fixed


def _matches_once(right: Frame, tag: Value, fixed: set[int]) -> bool:
    if right.rows.origin == ONE_ROW.origin:
        return True
    keys = right.keys()
    return any(all(hash((tag.fingerprint, part)) in fixed for part in key) for key in keys)


def _inner_join(scope: Scope, right: Source, on: Condition, fixed: set[int]) -> None:
    """A product and a filter, so a term counts the same in ON, in WHERE and in a CTE on the left."""
    left, other, tag = scope.frame, right.frame, right.tag
    assert tag
    row_inputs = left.row_inputs | other.row_inputs
    if other.rows == ONE_ROW:
        scope.frame = filtered(replace(left, row_inputs=row_inputs), on)
        return
    filters = left.rows.filters | {hash((tag.fingerprint, term)) for term in other.rows.filters}
    product = replace(left, rows=Rows(tag.fingerprint, filters), row_inputs=row_inputs)
    product.keys = lambda: left.keys() if _matches_once(other, tag, fixed) else frozenset()
    scope.frame = filtered(product, on)


def _left_join(scope: Scope, right: Source, on: Condition, fixed: set[int]) -> None:
    assert right.tag
    left, inputs = scope.frame, right.frame.row_inputs | inputs_of(on.terms)
    is_lookup = _matches_once(right.frame, right.tag, fixed)
    fingerprint = hash(("left", right.tag.fingerprint, right.frame.rows, on.fingerprints))
    right.tag = Value(fingerprint, context=inputs)
    if is_lookup:
        return
    scope.frame = replace(left, rows=Rows(fingerprint, left.rows.filters), keys=no_keys)
    if scope.binder.keys_of:
        scope.frame.row_inputs |= inputs
    else:
        scope.binder.unproven_joins[fingerprint] = inputs


def _other_join(scope: Scope, earlier: list[Source], right: Source, how: tuple[str, ...], on: Condition) -> None:
    left = scope.frame
    origin = hash((how, left.rows, right.frame.rows, on.fingerprints))
    inputs = left.row_inputs | right.frame.row_inputs | inputs_of(on.terms)
    scope.frame = replace(left, rows=Rows(origin), row_inputs=inputs, keys=no_keys)
    right.tag = Value(origin)
    if how[0] in ("RIGHT", "FULL") or how[2] == "POSITIONAL":
        padding = Value(hash(("padded", origin)))
        for source in earlier:
            source.tag = tagged(source.tag, padding) if source.tag else padding


def _share(pairs: Pairs, side: str, earlier: list[Source], right: Source, scope: Scope) -> None:
    if side in ("RIGHT", "FULL"):
        padding = Value(hash(("padded", scope.frame.rows.origin)))
        scope.shared = {name: tagged(value, padding) for name, value in scope.shared.items()}
    made = {}
    for name, (left, _) in pairs.items():
        made[name] = left
        if side in ("RIGHT", "FULL"):
            other = _right_column(name, right, scope)
            made[name] = other if side == "RIGHT" else combine("either side", [left, other], left.type)
        for source in (*earlier, right):
            source.merged.add(name)
    scope.shared = made | {name: value for name, value in scope.shared.items() if name not in made}


def _array_join(join: exp.Expr, side: str, scope: Scope) -> None:
    """ClickHouse: each array's name, or its alias, now means an element."""
    items = [join.this, *join.expressions]
    arrays = [evaluate(item.unalias(), scope) for item in items]
    scope.frame = replace(scope.frame.decided_by(("array join", side), arrays), keys=no_keys)
    columns = {}
    for item, array in zip(items, arrays, strict=True):
        columns[scope.binder.dialect.stored(item.output_name)] = combine(("element", scope.frame.rows), [array])
    scope.shared |= columns
    for source in scope.sources:
        source.merged.update(columns)
