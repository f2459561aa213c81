"""The BI snapshot: what any BI tool reads from the warehouse, as SQL. Every extractor writes this format."""

from collections.abc import Iterator
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

import msgspec

from dbt_reach.core.dialects import is_known
from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Precision, Reads
from dbt_reach.files import store

FORMAT = "dbt-reach/bi-snapshot"
VERSION = 1
QUERY_PREFIX = "__query_"
"""SQL reads the result of another query as the table `__query_<id>`."""

_NO_READS = msgspec.Raw(b"null")
_READS = msgspec.json.Decoder(Reads | None)


class _Record(msgspec.Struct, omit_defaults=True, gc=False):
    pass


class Connection(_Record, kw_only=True):
    """A way into a warehouse."""

    id: str
    dialect: str
    database: str | None = None
    """The dbt database that it opens; null when unknown, or where the warehouse has none."""
    search_path: list[str] = []
    """The schemas in which a bare table name is looked up."""


class Table(_Record, kw_only=True):
    """A table as the BI tool knew it, whether or not dbt builds it."""

    connection: str
    name: list[str]
    """As fully as it is known, in lower case."""
    columns: dict[str, str | None]
    """Names as the warehouse spells them, and types."""
    kind: Literal["table", "view"] | None = None
    """Null when the BI tool cannot tell. A materialized view is a view."""


class Query(_Record, kw_only=True):
    id: str
    """Lower-case letters, digits and underscores."""
    connection: str
    sql: str | None = None
    """Null when only `tables` is known."""
    portable: bool = False
    """True for standard SQL made from a query builder's structure; false for the warehouse's own dialect."""
    tables: list[list[str]] = []
    """Every table and `__query_<id>` that it names, as written, in lower case."""
    reason: str | None = None
    """Why it is not known column by column."""
    mentions: list[str] | None = None
    """Without `sql`: the last names of known tables that occur anywhere in its text, in lower case. Null if unknown."""
    joins_whole: list[list[str]] = []
    """Tables of which the BI tool's own SQL lists every column, used or not, until its next schema sync."""
    remedy: str | None = None
    """What mends it once a column is gone, where that is not an edit to the query."""
    sound: bool = False
    """True when `analysed_by` found no fault in it, on the columns that the BI tool knew."""
    digest: str | None = None
    """Of all that `reads` rests on, so that the next extract can tell whether they still hold."""
    stored_reads: msgspec.Raw = msgspec.field(default_factory=_NO_READS.copy, name="reads")
    """Derived from `sql` by the release in `analysed_by`. Relations go by their written name, joined with dots."""

    @property
    def reads(self) -> Reads | None:
        """Decoded when asked for, as most are never needed. They are a cache, so unreadable ones count as absent."""
        try:
            found: Reads | None = _READS.decode(self.stored_reads)
        except msgspec.DecodeError:
            return None
        return found

    @reads.setter
    def reads(self, reads: Reads | None) -> None:
        self.stored_reads = msgspec.Raw(msgspec.json.encode(reads)) if reads else _NO_READS


class Card(_Record, kw_only=True):
    """A saved question, model or metric."""

    id: int | str
    name: str
    kind: str = "question"
    url: str | None = None
    queries: list[str]
    """The forms that it can run in; other queries read the first."""
    precision: Precision
    meta: dict[str, Any] = {}
    listed: bool = True
    """False for a card that is here only because others are built on it."""
    drawn: list[str] = []
    """The outputs that its chart, or a click on it, names. In lower case."""
    views: int | None = None


class Control(_Record, kw_only=True):
    """A query that a dashboard adds to its cards: a filter, or the values of a dropdown."""

    name: str
    query: str
    card: int | str | None = None


class Dashboard(_Record, kw_only=True):
    """A dashboard, or anything else that re-runs cards: an alert, a subscription, a document, a transform."""

    id: str
    name: str
    kind: str = "dashboard"
    url: str | None = None
    cards: list[int | str] = []
    controls: list[Control] = []
    meta: dict[str, Any] = {}
    importance: float = 0
    """Reports list the more important first."""
    views: int | None = None


class Snapshot(_Record, kw_only=True):
    format: str
    version: int
    source: str
    """The BI tool, in lower case."""
    generated_at: datetime
    base_url: str
    source_version: str | None = None
    analysed_by: str | None = None
    connections: list[Connection]
    tables: list[Table] = []
    queries: list[Query]
    cards: list[Card]
    dashboards: list[Dashboard]
    blind_spots: list[str] = []
    """What the extractor could not see. Each is a gap in any report that finds a non-additive change."""
    unavailable: list[str] = []
    """Kinds of content that the server does not offer, such as `transforms`."""
    warnings: list[str] = []
    """What the person who runs the extractor should know. These play no part in a verdict."""

    def count(self, precision: Precision) -> int:
        return sum(card.listed and card.precision is precision for card in self.cards)

    @property
    def coverage(self) -> float:
        """Resolved cards over all cards."""
        total = sum(card.listed for card in self.cards)
        return 1 - self.count(Precision.UNRESOLVED) / total if total else 0.0


def dump_snapshot(snapshot: Snapshot) -> bytes:
    return msgspec.json.encode(snapshot)


def load_snapshot(location: store.Location) -> Snapshot:
    fix = "Write it again with `dbt-reach metabase-extract`."
    snapshot = store.load(location, Snapshot, FORMAT, VERSION, fix)
    for query in snapshot.queries:
        query.tables = [[part.lower() for part in name] for name in query.tables]
    for table in snapshot.tables:
        table.name = [part.lower() for part in table.name]
    if flaw := next(_flaws(snapshot), None):
        raise ReachError(f"{store.shown(location)}: {flaw}. {fix}")
    return snapshot


def _flaws(snapshot: Snapshot) -> Iterator[str]:
    """References that lead nowhere, or in a circle. Left alone, they would make what is behind them look safe."""
    connections = {connection.id for connection in snapshot.connections}
    queries, cards = {query.id for query in snapshot.queries}, {card.id for card in snapshot.cards}
    sources = {}
    if len(queries) < len(snapshot.queries) or len(cards) < len(snapshot.cards):
        yield "two queries, or two cards, have the same id"
    for connection in snapshot.connections:
        if not is_known(connection.dialect):
            yield f"connection {connection.id} has the unknown dialect {connection.dialect!r}"
    for table in snapshot.tables:
        if table.connection not in connections or not table.name:
            yield f"the table {'.'.join(table.name)!r} lacks a name or a listed connection"
    for query in snapshot.queries:
        if query.connection not in connections:
            yield f"query {query.id} has the connection {query.connection!r}, which is not listed"
        if not all(query.tables) or (not query.tables and (reads := query.reads) and reads.required):
            yield f"query {query.id} has an empty name in `tables`, or lacks one"
        if read := [name[0].removeprefix(QUERY_PREFIX) for name in query.tables if name[0].startswith(QUERY_PREFIX)]:
            sources[query.id] = read
            yield from (
                f"query {query.id} reads the query {id}, which is not listed" for id in read if id not in queries
            )
    for card in snapshot.cards:
        if not card.queries and card.precision is not Precision.UNRESOLVED:
            yield f"card {card.id} has no query, and is not marked unresolved"
        yield from (
            f"card {card.id} has the query {id}, which is not listed" for id in card.queries if id not in queries
        )
    for dashboard in snapshot.dashboards:
        lacking = [f"card {id!r}" for id in dashboard.cards if id not in cards]
        lacking += [f"query {control.query}" for control in dashboard.controls if control.query not in queries]
        yield from (f"dashboard {dashboard.id} has the {part}, which is not listed" for part in lacking)
    try:
        TopologicalSorter(sources).prepare()
    except CycleError as cycle:
        yield f"these queries read each other in a cycle: {' -> '.join(cycle.args[1])}"
