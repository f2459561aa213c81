"""Works out what each query of a BI snapshot reads, once, so that a gate run need not parse it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from dbt_reach.bi.snapshot import QUERY_PREFIX, Query, Snapshot
from dbt_reach.bi.table_links import Links
from dbt_reach.core.dialects import dialect_of
from dbt_reach.core.graph import (
    EPHEMERAL_PREFIX,
    InternalError,
    Name,
    Precision,
    Relation,
    Unanalysable,
    engine_version,
)
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.workers import Workers
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.stored_reads import in_order
from dbt_reach.sql.binder import bind
from dbt_reach.sql.parse import parse, table_names

_ORDER = list(Precision)
_WORD = re.compile(r"\w+")
_CARDS_FOR_A_WORKER = 6000
"""With fewer, a worker saves under a second and adds a third to the memory."""

_Types = dict[str, str | None]


class Text(NamedTuple):
    connection: str
    sql: str
    portable: bool


class _Analysed(msgspec.Struct):
    query: Query
    outputs: _Types | None


_ANALYSED = msgspec.json.Decoder(_Analysed)


class Analysis:
    """Fills a snapshot that has its connections and tables. Each query must come after those that it reads."""

    def __init__(self, snapshot: Snapshot, project: Project, previous: Snapshot | None = None) -> None:
        """A query of `previous` lends its reads to one whose text, tables' columns and binder are all the same."""
        self._snapshot, self._project = snapshot, project
        self._links = Links(snapshot, project)
        self._dialects = {connection.id: dialect_of(connection.dialect) for connection in snapshot.connections}
        self._precisions: dict[str, Precision] = {}
        self._queries: dict[str, Query] = {}
        self._results: dict[str, _Types | None] = {}
        self._relations: dict[tuple[str, Name], Relation] = {}
        self._table_digests: dict[tuple[str, Name], str] = {}
        earlier = (query for query in (previous.queries if previous else ()) if query.sql and query.digest)
        self._earlier = {Text(query.connection, query.sql or "", query.portable): query for query in earlier}
        self._earlier_binder = previous.analysed_by if previous else None
        self._from_a_worker: Callable[[Text], bytes | None] = lambda text: None

    @contextmanager
    def binding_ahead(self, texts: Sequence[Text]) -> Iterator[None]:
        """Meanwhile, other cores bind these from the last one back. None of them may read another query."""
        is_same_binder = self._earlier_binder == engine_version()
        unbound = [text for text in reversed(texts) if not (is_same_binder and text in self._earlier)]
        numbers = {text: number for number, text in enumerate(unbound)}
        tables = msgspec.structs.replace(self._snapshot, queries=[])
        ahead = _Ahead(tables, self._project, unbound)
        with Workers(ahead, range(len(unbound)), _CARDS_FOR_A_WORKER) as workers:
            self._from_a_worker = lambda text: workers.take(numbers.get(text, -1))
            yield

    def analyse(self, query: Query) -> bool:
        """Sets the query's `tables` and `reads`. One that cannot be followed loses its SQL and gains a reason."""
        if query.sql is None:
            return False
        self._results.pop(query.id, None)
        text = Text(query.connection, query.sql, query.portable)
        ready = _ANALYSED.decode(encoded) if (encoded := self._from_a_worker(text)) else None
        earlier = ready.query if ready else self._earlier.get(text)
        if earlier and earlier.digest == self._digest(query, earlier.tables):
            query.tables, query.stored_reads, query.digest = earlier.tables, earlier.stored_reads, earlier.digest
            query.sound = earlier.sound
            if ready:
                self._results[query.id] = ready.outputs
        else:
            self._bind(query)
            query.digest = self._digest(query, query.tables) if query.id in self._results else None
        return query.sql is not None

    def add(self, query: Query, complete: bool = True) -> None:
        """Adds an analysed query. `complete` is false when it may read more tables than it lists."""
        self._snapshot.queries.append(query)
        precisions = [Precision.COLUMN if query.sql else Precision.TABLE]
        if not complete or not (query.sql or query.tables):
            precisions.append(Precision.UNRESOLVED)
        for name in map(tuple, query.tables):
            if name[0].startswith(QUERY_PREFIX):
                source = name[0].removeprefix(QUERY_PREFIX)
                precisions.append(self._precisions.get(source, Precision.UNRESOLVED))
                if source not in self._precisions:  # typed by hand; a snapshot that listed it would be refused
                    query.tables = [table for table in query.tables if tuple(table) != name]
                    query.sql, query.reads, query.digest, query.sound = None, None, None, False
                    query.reason = f"the table name {name[0]} is reserved"
                    self._results[query.id] = None
            elif self._links.is_ambiguous(query.connection, name):
                query.reason = f"several dbt tables are named {name[-1]}; give the connection's search path"
                precisions.append(Precision.UNRESOLVED)
        self._precisions[query.id] = min(precisions, key=_ORDER.index)
        self._queries[query.id] = query

    def outputs(self, query_id: str) -> _Types | None:
        """The columns that an added query returns, if they are all known."""
        if query_id not in self._results and query_id in self._queries:  # its reads were lent
            for id in parents_first([query_id], self._sources_without_results):
                self._results[id] = None
                self._bind(msgspec.structs.replace(self._queries[id]))
        return self._results.get(query_id)

    def is_table(self, connection: str, name: Name) -> bool:
        """Whether dbt or the BI tool knows a table by this name."""
        links = self._links
        return bool(
            links.node(connection, name) or links.table(connection, name) or links.is_ambiguous(connection, name)
        )

    def mentioned(self, texts: Iterable[str]) -> list[str]:
        """The known tables whose names occur in these texts. No other word is kept, since it could be a value."""
        text = "\n".join(texts).lower()
        words = set(_WORD.findall(text))
        # The halves of a name that is put together, as in `orders_{{year}}`.
        starts = tuple(word for word in words if word.endswith("_") and word.strip("_"))
        ends = tuple(word for word in words if word.startswith("_") and word.strip("_"))
        return [
            name
            for name, is_word in self._table_names.items()
            if (name in words if is_word else name in text) or name.startswith(starts) or name.endswith(ends)
        ]

    def precision(self, query_ids: list[str]) -> Precision:
        return min((self._precisions[id] for id in query_ids), key=_ORDER.index)

    def finish(self) -> None:
        """Drops the tables that play no part, which is most of a large warehouse."""
        named = {name[-1] for query in self._snapshot.queries for name in query.tables}
        self._snapshot.tables = [table for table in self._snapshot.tables if table.name[-1] in named]
        self._snapshot.analysed_by = engine_version()

    def _bind(self, query: Query) -> None:
        if query.sql is None:
            return
        dialect = self._dialects[query.connection]
        named: dict[Name, None] = {}

        def lookup(name: Name) -> Relation | None:
            if name[0].startswith(EPHEMERAL_PREFIX):  # SQL copied from dbt defines these itself
                return None
            named[name] = None
            return self._relation(query.connection, name)

        try:
            bound = bind(parse(query.sql, dialect, query.portable), lookup)
        except Unanalysable as error:
            named.update(dict.fromkeys(table_names(query.sql, dialect)) if not query.portable else {})
            query.sql, query.reason = None, str(error)
        except InternalError as error:
            # Its SQL stays, so that a change that reaches it meets the same error, and does not pass.
            if os.environ.get("DBT_REACH_TRACEBACK"):
                raise
            named.update(dict.fromkeys(table_names(query.sql, dialect)))
            self._snapshot.warnings.append(f"dbt-reach has a bug: {error}, for {query.id}. Run again with --debug.")
        else:
            query.reads, query.sound = in_order(bound.reads), not bound.faults
            self._results[query.id] = None if bound.relation.rest else bound.relation.types
        query.tables = [list(name) for name in named]

    def _sources_without_results(self, query_id: str) -> list[str]:
        names = (name[0] for name in self._queries[query_id].tables if name[0].startswith(QUERY_PREFIX))
        sources = (name.removeprefix(QUERY_PREFIX) for name in names)
        return [id for id in sources if id not in self._results]

    def _digest(self, query: Query, tables: list[list[str]]) -> str:
        parents = [self._table_digest(query.connection, tuple(name)) for name in tables]
        dialect = self._dialects[query.connection].name
        return _digest_of([engine_version(), dialect, query.portable, query.sql, tables, parents])

    def _table_digest(self, connection: str, name: Name) -> str | None:
        if name[0].startswith(QUERY_PREFIX):
            source = self._queries.get(name[0].removeprefix(QUERY_PREFIX))
            return source.digest if source else None
        if (connection, name) not in self._table_digests:
            self._table_digests[connection, name] = _digest_of(self._columns(connection, name))
        return self._table_digests[connection, name]

    def _relation(self, connection: str, name: Name) -> Relation:
        if (connection, name) not in self._relations:
            self._relations[connection, name] = self._describe(connection, name)
        return self._relations[connection, name]

    def _describe(self, connection: str, name: Name) -> Relation:
        id = ".".join(name)
        if id.startswith(QUERY_PREFIX):
            return Relation.opaque(id, self.outputs(id.removeprefix(QUERY_PREFIX)))
        stored = self._dialects[connection].stored
        columns = self._columns(connection, name)
        return Relation.opaque(id, {stored(name): type for name, type in columns.items()} if columns else None)

    def _columns(self, connection: str, name: Name) -> _Types | None:
        """As the BI tool knew them. For a table that it never synced, from dbt's catalog."""
        if table := self._links.table(connection, name):
            return table.columns
        node = self._links.node(connection, name)
        return self._project.catalog_columns(node) if node else None

    @cached_property
    def _table_names(self) -> dict[str, bool]:
        """Each last name, and whether it is a single word."""
        names = {*self._project.tables, *(table.name[-1] for table in self._snapshot.tables)}
        return {name: bool(_WORD.fullmatch(name)) for name in sorted(names)}


@dataclass
class _Ahead:
    """What a worker is sent. It gives each text's analysis, encoded."""

    tables: Snapshot
    project: Project
    texts: Sequence[Text]

    def __call__(self, number: int) -> bytes:
        connection, sql, portable = self.texts[number]
        query = Query(id="ahead", connection=connection, sql=sql, portable=portable)
        self._analysis.analyse(query)
        return msgspec.json.encode(_Analysed(query, self._analysis.outputs(query.id)))

    @cached_property
    def _analysis(self) -> Analysis:
        return Analysis(self.tables, self.project)


def _digest_of(value: object) -> str:
    return blake2b(msgspec.json.encode(value), digest_size=12).hexdigest()
