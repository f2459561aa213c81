"""A 64-bit hash of a row on PostgreSQL. Its sum tells whether two results hold the same rows, without sorting them."""

from collections.abc import Sequence

_AS_TEXT = 'hashtextextended(cast({value} as text) collate "C", {seed})'
_BY_TYPE = {
    # An integer goes in as the seed, all 64 bits of which are mixed.
    "smallint": "hashint4extended({seed}, {value})",
    "integer": "hashint4extended({seed}, {value})",
    "bigint": "hashint4extended({seed}, {value})",
    "timestamp without time zone": "timestamp_hash_extended({value}, {seed})",
}
"""Half the cost of making text. `numeric` is not here, since its own hash ignores the sign."""


def postgres_row_hash(columns: Sequence[tuple[str, str]]) -> str:
    """Takes each column's expression and type.

    Each column has its own seed, and the result is mixed once more, so that values which change places show.
    """
    hashes = []
    for seed, (value, type) in enumerate(columns, 1):
        hashed = _BY_TYPE.get(type, _AS_TEXT).format(value=value, seed=seed)
        hashes.append(f"coalesce({hashed}, hashint4extended({-seed}, 0))")
    return f"hashint4extended(0, {' # '.join(hashes)})"
