"""Two states of a project are mostly equal, so one copy of what they share is enough. No value changes."""

import msgspec

from dbt_reach.dbt.artifacts import Catalog, Manifest, Node
from dbt_reach.files import store

_BULK = ("raw_code", "compiled_code", "raw_columns", "raw_config", "raw_test_metadata", "depends_on")
_NODE = msgspec.json.Decoder(Node)


class _Outline(Manifest, omit_defaults=True):
    nodes: dict[str, msgspec.Raw]  # type: ignore[assignment]


def decode_beside(known: Manifest, data: bytes, location: store.Location, what: str, fix: str) -> Manifest:
    """Decodes a manifest node by node, so that a second copy of the `known` one is never in memory."""
    outline = store.decode(data, _Outline, location, what, fix)
    try:
        nodes = {id: _shared(_NODE.decode(raw), known.nodes.get(id)) for id, raw in outline.nodes.items()}
    except (ValueError, RecursionError):
        return store.decode(data, Manifest, location, what, fix)  # its error names the place
    return Manifest(**msgspec.structs.asdict(outline) | {"nodes": nodes})


def _shared(node: Node, twin: Node | None) -> Node:
    if twin is None:
        return node
    if node == twin:
        return twin
    for key in _BULK:
        if getattr(node, key) == (value := getattr(twin, key)):
            setattr(node, key, value)
    return node


def share_catalog(catalog: Catalog, known: Catalog) -> None:
    for entries, twins in ((catalog.nodes, known.nodes), (catalog.sources, known.sources)):
        if entries and twins:
            entries.update({id: twin for id, twin in twins.items() if entries.get(id) == twin})
