"""What binding one node of production gave, as plain data: a dbt snapshot stores it, and a worker sends it."""

import zlib
from typing import Any

import msgspec

from dbt_reach.core.graph import ROWS, Reads


class StoredReads(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    named: list[str] = []
    """The nodes that it may read without `ref`."""
    reason: str | None = None
    """Why it has no reads."""
    faults: list[str] = []
    """Why its SQL cannot run."""
    resolved: bool = True
    """False unless it has reads, and every name in it resolved."""
    packed_reads: bytes | None = None
    """Compressed, since they repeat the same few names, and most are never asked for."""

    @property
    def reads(self) -> Reads | None:
        return _READS.decode(zlib.decompress(self.packed_reads)) if self.packed_reads else None


STORED_READS = msgspec.json.Decoder(StoredReads)
_READS = msgspec.json.Decoder(Reads)


def packed(reads: Reads) -> bytes:
    """The same bytes in every process. A column that a value is made of is not listed as required too."""
    in_values = {input for inputs in reads.values.values() for input in inputs if input[1] != ROWS}
    compact = msgspec.structs.replace(reads, required=reads.required - in_values)
    return zlib.compress(msgspec.json.encode(in_order(compact)), level=1)


def in_order(reads: Reads) -> Reads:
    """For encoding only: each set as a sorted list. A set's own order differs from one process to the next."""
    fields = {name: _with_sorted_sets(getattr(reads, name)) for name in reads.__struct_fields__}
    return Reads(**fields)


def _with_sorted_sets(value: Any) -> Any:
    if isinstance(value, dict):  # its order is that of the columns, and stays
        return {key: _with_sorted_sets(inner) for key, inner in value.items()}
    return sorted(value) if isinstance(value, frozenset) and value else value
