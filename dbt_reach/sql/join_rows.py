"""The rows of a join, in a form that does not depend on the order in which joins are written.

An inner join is a product and a filter, so a term counts the same in ON, in WHERE and in a CTE on either side. A LEFT
JOIN is one more term among the filters. Sides that share a leaf could have a fingerprint in common, so there the right
side's values are tagged.
"""

from functools import cache
from itertools import count

from msgspec.structs import replace

from dbt_reach.core.column_types import NUMBER, family_of
from dbt_reach.core.graph import Rows
from dbt_reach.sql.filters import Condition, filtered
from dbt_reach.sql.scope import Scope, Source
from dbt_reach.sql.values import ONE_ROW, Frame, Value, inputs_of, no_keys, tagged


def tag_while_joining(left: Rows, right: Rows, is_inner: bool) -> Value | None:
    """What sets the right side apart in ON. An inner join keeps it."""
    if _are_apart(left, right):
        return None
    return Value(_fresh(("product", right.origin), left) if is_inner else hash(("right", right.origin)))


def _are_apart(left: Rows, right: Rows) -> bool:
    if left.leaves is None or right.leaves is None:
        return frozenset() in (left.leaves, right.leaves)
    return left.leaves.isdisjoint(right.leaves)


def _fresh(join: object, rows: Rows) -> int:
    """Two joins that are written alike still stay apart."""
    return next(term for number in count() if (term := hash((join, number))) not in rows.filters)


def _with_join(rows: Rows, term: int) -> Rows:
    origin = hash("joined") if rows.origin == ONE_ROW.origin else rows.origin
    return Rows(origin, rows.filters | {term}, None if rows.leaves is None else rows.leaves | {term})


def _filters_of(source: Source) -> frozenset[int]:
    filters, tag = source.frame.rows.filters, source.tag
    return frozenset(hash((tag.fingerprint, term)) for term in filters) if tag else filters


def _matches_once(right: Frame, tag: Value | None, on: Condition, scope: Scope) -> bool:
    if right.rows.origin == ONE_ROW.origin:
        return True
    fixed = {value.fingerprint for partner, value in on.ties if _alike(partner, value, scope)}
    keys = right.keys()
    return any(all((hash((tag.fingerprint, part)) if tag else part) in fixed for part in key) for key in keys)


def _alike(one: Value, other: Value, scope: Scope) -> bool:
    """An implicit cast or a collation can make distinct keys, such as '1' and '01', match one value."""
    families = {family_of(one.type), family_of(other.type)} - {None}
    return families == {NUMBER} if scope.binder.collates else len(families) < 2


def inner_join(scope: Scope, right: Source, on: Condition) -> None:
    left, other, tag = scope.frame, right.frame, right.tag
    if tag:
        rows = _with_join(left.rows, tag.fingerprint)
    else:
        mine, theirs = left.rows.leaves, other.rows.leaves
        leaves = None if mine is None or theirs is None else mine | theirs
        rows = Rows(left.rows.origin + other.rows.origin - ONE_ROW.origin, left.rows.filters, leaves)
    rows = rows._replace(filters=rows.filters | _filters_of(right))
    product = replace(left, rows=rows, row_inputs=left.row_inputs | other.row_inputs)
    if left.rows.origin == ONE_ROW.origin and not tag:
        product.keys = other.keys
    else:
        product.keys = cache(lambda: left.keys() if _matches_once(other, tag, on, scope) else frozenset())
    scope.frame = filtered(product, on)


def left_join(scope: Scope, kept: Frame, padded: Source, on: Condition) -> Value:
    """Gives the tag of the padded side's values."""
    inputs = padded.frame.row_inputs | inputs_of(on.terms)
    join = ("left", padded.frame.rows.origin, bool(padded.tag), on.fingerprints | _filters_of(padded))
    tag = Value(_fresh(join, kept.rows), context=inputs)
    if _matches_once(padded.frame, padded.tag, on, scope):
        scope.frame = kept
        return tag
    scope.frame = replace(kept, rows=_with_join(kept.rows, tag.fingerprint), keys=no_keys)
    if scope.binder.keys_of:
        scope.frame.row_inputs |= inputs
    else:
        scope.binder.unproven_joins[tag.fingerprint] = inputs | scope.binder.unproven_joins.get(tag.fingerprint, inputs)
    return tag


def other_join(scope: Scope, right: Source, how: object, on: Condition) -> Value:
    """Gives the tag for a left side that is padded with nulls."""
    left = scope.frame
    joined = left.decided_by((how, right.frame.rows, on.fingerprints), [])
    scope.frame = replace(
        joined, row_inputs=left.row_inputs | right.frame.row_inputs | inputs_of(on.terms), keys=no_keys
    )
    right.tag = Value(joined.rows.origin)
    return Value(hash(("padded", joined.rows.origin)))


def pad(sources: list[Source], padding: Value, scope: Scope) -> None:
    for source in sources:
        source.tag = tagged(source.tag, padding) if source.tag else padding
    scope.shared = {name: tagged(value, padding) for name, value in scope.shared.items()}
