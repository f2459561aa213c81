"""The rows of a join, in a form that does not depend on how the join is written.

An inner join is a product and a filter, so these three have the same rows:

    from a join b on a.id = b.id where b.ok
    from b, a where b.ok and a.id = b.id
    from a join (select * from b where ok) b on a.id = b.id

A LEFT JOIN is one more term among the left side's filters, or nothing at all when each row can match only once.

In a self-join both sides have the same fingerprints, and `a.id = b.id` would look like `a.id = a.id`. So when the
sides are made from a common table (they share a leaf), the right side gets a tag, which is hashed into its values.
"""

from functools import cache

from msgspec.structs import replace

from dbt_reach.core.column_types import NUMBER, family_of
from dbt_reach.core.graph import Rows
from dbt_reach.sql.filters import Condition, filtered
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import ONE_ROW, Frame, Value, inputs_of, no_keys, tagged

_MOST_LOOSE_TERMS = 64


def self_join_tag(left: Rows, right: Rows, is_inner: bool) -> Value | None:
    """The tag that the right side has while ON is bound, if the sides could be confused.

    `from orders join customers` needs none; in `from orders a join orders b`, `b` gets one. An inner join keeps this
    tag. An outer join replaces it with one that also holds the condition, which decides where its nulls are.
    """
    if not _may_share_values(left, right):
        return None
    if is_inner:
        return Value(_new_term(("product", right.origin), left))
    return Value(hash(("right", right.origin)))


def _may_share_values(left: Rows, right: Rows) -> bool:
    if left.leaves is not None and right.leaves is not None:
        return not left.leaves.isdisjoint(right.leaves)
    # One side could be made of anything. Only a side that is made of nothing is surely apart from it.
    return frozenset() not in (left.leaves, right.leaves)


def _new_term(join: object, rows: Rows) -> int:
    """A fingerprint for the join that `rows` does not have yet: the same join written twice multiplies rows twice."""
    number = 0
    while hash((join, number)) in rows.filters:
        number += 1
    return hash((join, number))


def _with_term(rows: Rows, term: int) -> Rows:
    origin = hash("joined") if rows.origin == ONE_ROW.origin else rows.origin  # no longer surely one row
    leaves = None if rows.leaves is None else rows.leaves | {term}
    return Rows(origin, rows.filters | {term}, leaves)


def _product(left: Rows, right: Rows) -> Rows:
    """Origins are added, so that the order of the tables plays no part, and a side of one row changes nothing."""
    leaves = None if left.leaves is None or right.leaves is None else left.leaves | right.leaves
    return Rows(left.origin + right.origin - ONE_ROW.origin, left.filters, leaves)


def _filters_of(source: Source) -> frozenset[int]:
    """A side's own filters, as terms of the join."""
    filters = source.frame.rows.filters
    if source.tag is None:
        return filters
    if len(filters) > _MOST_LOOSE_TERMS:  # or a chain of self-joins would double them at each step
        return frozenset([hash((source.tag.fingerprint, filters))])
    return frozenset(hash((source.tag.fingerprint, term)) for term in filters)


def matches_once(right: Frame, tag: Value | None, on: Condition, collates: bool) -> bool:
    """Whether ON equates a whole unique key of the right side with values of the left.

    So it does in `left join (select id, sum(paid) from payments group by id) p on p.id = o.id`.
    """
    if right.rows.origin == ONE_ROW.origin:
        return True
    equated = {value.fingerprint for partner, value in on.ties if _compares_exactly(partner, value, collates)}
    unique_keys = right.keys()
    for key in unique_keys:
        as_seen = {hash((tag.fingerprint, part)) for part in key} if tag else key
        if as_seen <= equated:
            return True
    return False


def _compares_exactly(one: Value, other: Value, collates: bool) -> bool:
    """An implicit cast or a collation can make distinct keys, such as '1' and '01', match one value."""
    families = {family_of(one.type), family_of(other.type)} - {None}
    return families == {NUMBER} if collates else len(families) < 2


def inner_join(scope: Scope, right: Source, on: Condition) -> None:
    left, other, tag = scope.frame, right.frame, right.tag
    rows = _with_term(left.rows, tag.fingerprint) if tag else _product(left.rows, other.rows)
    rows = rows._replace(filters=rows.filters | _filters_of(right))
    product = replace(left, rows=rows, row_inputs=left.row_inputs | other.row_inputs)
    if left.rows.origin == ONE_ROW.origin and not tag:
        product.keys = other.keys
    else:  # the left side's keys survive if none of its rows is repeated
        product.keys = cache(
            lambda: left.keys() if matches_once(other, tag, on, scope.binder.collates) else frozenset()
        )
    scope.frame = filtered(product, on)


def left_join(scope: Scope, kept: Frame, padded: Source, on: Condition) -> Value:
    """Sets the scope's rows, and gives the tag for the values of the side that is padded with nulls."""
    binder = scope.binder
    inputs = padded.frame.row_inputs | inputs_of(on.terms)
    join = ("left", padded.frame.rows.origin, bool(padded.tag), on.fingerprints | _filters_of(padded))
    tag = Value(_new_term(join, kept.rows), context=inputs)
    if matches_once(padded.frame, padded.tag, on, binder.collates):
        scope.frame = kept
        return tag
    scope.frame = replace(kept, rows=_with_term(kept.rows, tag.fingerprint), keys=no_keys)
    if binder.keys_of:
        scope.frame.row_inputs |= inputs
    else:  # the parents' keys were not given, and might still prove the join harmless
        binder.unproven_joins[tag.fingerprint] = inputs | binder.unproven_joins.get(tag.fingerprint, inputs)
    return tag


def other_join(scope: Scope, right: Source, how: object, on: Condition) -> Value:
    """FULL, ASOF, SEMI and the rest, whose rows depend on everything. Gives the tag for a left side that is padded."""
    left = scope.frame
    joined = left.decided_by((how, right.frame.rows, on.fingerprints), [])
    inputs = left.row_inputs | right.frame.row_inputs | inputs_of(on.terms)
    scope.frame = replace(joined, row_inputs=inputs, keys=no_keys)
    right.tag = Value(joined.rows.origin)
    return Value(hash(("padded", joined.rows.origin)))


def pad(sources: list[Source], padding: Value, scope: Scope) -> None:
    """After a RIGHT or FULL join, all that stood before it may be null."""
    for source in sources:
        source.tag = tagged(source.tag, padding) if source.tag else padding
    scope.shared = {name: tagged(value, padding) for name, value in scope.shared.items()}
