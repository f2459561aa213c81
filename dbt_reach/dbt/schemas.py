"""One project's relations and reads, worked out only when asked for."""

import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import cached_property

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import (
    EVERY_COLUMN,
    Bound,
    Fault,
    FaultKind,
    Keys,
    Name,
    Reads,
    Relation,
    Unanalysable,
    Unparsable,
)
from dbt_reach.core.ordering import parents_first
from dbt_reach.core.progress import progress
from dbt_reach.core.workers import Workers
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.binding import bind_node, outside
from dbt_reach.dbt.compiled import clean_sql, generated_at
from dbt_reach.dbt.generic_tests import plain_reads
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.references import References
from dbt_reach.dbt.stored_reads import STORED_READS, StoredReads, packed

_STALE_CATALOG = timedelta(days=1)
_DEEPEST_PROOF = 20
"""How many models up a key is followed. Past that a join is taken to change rows."""


class Schemas:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.references = References(project)
        self._relations: dict[str, Relation] = {}
        self._bound: dict[str, Bound | str] = {}
        self._keys: dict[str, Keys] = {}
        self._parents: dict[str, list[str]] = {}
        self._inferring: set[str] = set()
        self._unparsable: set[str] = set()
        self._proof_depth = 0
        self._analysed: dict[str, bytes | msgspec.Raw] = dict(project.stored_reads)
        self._workers: Workers[str, bytes] | None = None

    def sql(self, id: str) -> str | None:
        return clean_sql(self.project, self.project.nodes[id])

    def parents(self, id: str) -> list[str]:
        """The nodes that it may read."""
        if id not in self._parents:
            node = self.project.nodes[id]
            known = self._known(id)
            self._parents[id] = self.references.declared(node) + (known.named if known else self._named(node))
        return self._parents[id]

    def _named(self, node: Node) -> list[str]:
        if not node.sql or (node.resource_type == "test" and node.test_metadata):
            return []
        return self.references.written_out(node, node.sql)

    def relation(self, id: str) -> Relation:
        """Its columns by the catalog, else by its SQL. Its contents are opaque."""
        if id not in self._relations:
            if self._trusted_types(id) is None:
                self._infer_ancestors(id)
            self._relations[id] = self._relation(id)
        return self._relations[id]

    def _infer_ancestors(self, id: str) -> None:
        """Oldest first, so that a long chain of unbuilt models needs no deep recursion."""

        def unknown_parents(child: str) -> list[str]:
            parents = self.references.declared(self.project.nodes[child])
            return [p for p in parents if p not in self._relations and self._trusted_types(p) is None]

        for ancestor in parents_first(unknown_parents(id), unknown_parents):
            self._relations[ancestor] = self._relation(ancestor)

    def _relation(self, id: str) -> Relation:
        identity = self.project.locations[id] if id.startswith("source.") else id
        types = self._trusted_types(id)
        if types is not None or id in self._inferring or not (bound := self.bound(id)):
            return Relation.opaque(id, types or self.listed_types(id), identity)
        relation = Relation.opaque(id, self.types_of(id, bound))
        is_open = bound.relation.rest is not None and not self.listed_types(id)
        return replace(relation, rest=relation.rows.origin) if is_open else relation

    def listed_types(self, id: str) -> dict[str, str | None] | None:
        """What the catalog says of its table, under this node or under another that is the same table."""
        project = self.project
        if id not in project.locations:  # an entry for an ephemeral model is a leftover
            return None
        listed = (project.catalog_types(twin) for twin in (id, *project.find(project.locations[id])))
        return next(filter(None, listed), None)

    def _trusted_types(self, id: str) -> dict[str, str | None] | None:
        return None if self.catalog_is_stale and self.project.nodes[id].sql else self.listed_types(id)

    def has_listed_columns(self, id: str) -> bool:
        """Whether the catalog gives its columns, so that its SQL and its parents play no part in them."""
        return self._trusted_types(id) is not None

    @cached_property
    def catalog_is_stale(self) -> bool:
        catalog = self.project.catalog
        listed, compiled = catalog and generated_at(catalog.metadata), generated_at(self.project.manifest.metadata)
        return bool(listed and compiled and compiled - listed > _STALE_CATALOG)

    def types_of(self, id: str, bound: Bound) -> dict[str, str | None]:
        """Names by the SQL and types by the catalog, which also fills in what a star leaves unknown."""
        listed = self.listed_types(id) or {}
        types = {name: listed.get(name) or column.type for name, column in bound.relation.columns.items()}
        if bound.relation.rest is None:
            return types
        return {name: type for name, type in listed.items() if name not in bound.relation.hidden} | types

    def bound(self, id: str) -> Bound | None:
        if id not in self._bound:
            self._inferring.add(id)
            try:
                self._bound[id] = self.kept(self.bind(id))
            except Unanalysable as reason:
                self._bound[id] = str(reason)
                if isinstance(reason, Unparsable):
                    self._unparsable.add(id)
            self._inferring.discard(id)
        found = self._bound[id]
        return None if isinstance(found, str) else found

    def bind(self, id: str, keys_of: Callable[[str], Keys] | None = None) -> Bound:
        """Binds its SQL anew. `keys_of` gives a parent's unique keys. Raises `Unanalysable`."""
        node, sql = self.project.nodes[id], self.sql(id)
        if sql is None:
            raise Unanalysable(why_no_sql(self.project, id))

        def lookup(name: Name, own: Relation) -> Relation | None:
            parent = self.references.by_ref(node, name, lambda _: None) or self.references.by_location(node, name)
            if parent is None:
                return outside(name)
            return own if parent == id else self.relation(parent)

        return bind_node(self.project, node, sql, lookup, lambda: self.listed_types(id), keys_of)

    def faults(self, id: str) -> list[str]:
        """Why its SQL cannot run. Empty if it can, or if it merely cannot be followed."""
        if not self.project.nodes[id].sql:
            return []
        if known := self._known(id):
            return known.faults
        if bound := self.bound(id):
            return sorted(fault.message for fault in bound.faults)
        return [str(self._bound[id])] if id in self._unparsable else []

    def kept(self, bound: Bound) -> Bound:
        """Less the faults that a stale catalog explains, and what only a comparison needs, which is large."""
        faults = frozenset(fault for fault in bound.faults if not self.is_catalog_lag(fault))
        return replace(bound, faults=faults, keys=frozenset, arguments=frozenset())

    def is_catalog_lag(self, fault: Fault) -> bool:
        """Whether a column is missing only from the catalog: its parent's SQL makes it, or may."""
        if fault.kind != FaultKind.COLUMN:
            return False
        for id, _ in fault.inputs:
            parent = self.project.relations.get(id)
            if not parent or not parent.sql or id in self._inferring or fault.subject in self.relation(id).columns:
                continue
            reads = self.reads(id)
            if reads and fault.subject in reads.values:
                return True
            # `select * from 'teams.csv'` may have gained any column since an old catalog was made.
            if reads and EVERY_COLUMN in reads.context and self.catalog_is_stale:
                return True
        return False

    def reads(self, id: str) -> Reads | None:
        """None when it has no SQL that can be followed; `reason` then says why."""
        node = self.project.nodes[id]
        if node.resource_type == "test" and (plain := plain_reads(self.project, node)):
            return plain
        if known := self._known(id):
            try:
                return known.reads
            except (zlib.error, msgspec.DecodeError) as error:
                raise self._damaged(id, error) from None
        bound = self.bound(id)
        return bound.reads if bound else None

    def reads_once(self, id: str) -> Reads | None:
        """For a walk that will not ask again: keeping every query's reads takes more memory than the manifest."""
        reads = self.reads(id)
        if reads and self.project.catalog_entry(id):  # else its children need it bound, to know its columns
            self._bound.pop(id, None)
        return reads

    def reason(self, id: str) -> str | None:
        """Why it has no reads."""
        if known := self._known(id):
            return known.reason
        return None if self.reads(id) else str(self._bound[id])

    def stored_reads(self, id: str) -> bytes | msgspec.Raw:
        """Its `StoredReads`, encoded. It is kept in place of the bound query, which takes ten times the memory."""
        if not self._is_analysed(id):
            named, reason, faults = self._named(self.project.nodes[id]), self.reason(id), self.faults(id)
            reads = self.reads_once(id)
            resolved = reads is not None and reads.complete and not faults
            packed_reads = packed(reads) if reads else None
            found = StoredReads(named=named, reason=reason, faults=faults, resolved=resolved, packed_reads=packed_reads)
            self._analysed[id] = msgspec.json.encode(found)
        return self._analysed[id]

    def analyse(self, ids: Sequence[str]) -> Iterator[str]:
        """Gives each id once its reads are ready, using every core. Any that has no SQL passes straight through."""
        with self._working_ahead(ids[::-1]):
            for id in progress(ids, len(ids), "Reading SQL"):
                if self._needs_binding(id):
                    self.stored_reads(id)
                yield id

    def reading_ahead(self, edited: Collection[str]) -> AbstractContextManager[None]:
        """While this is open, other cores work out the reads of what lies downstream of these nodes."""
        relations = self.project.relations
        if self.project.stored_reads or not edited:
            return self._working_ahead([])
        below: dict[str, None] = {}
        for id in parents_first(relations, lambda id: self.references.declared(relations[id])):
            if any(parent in below or parent in edited for parent in relations[id].parents):
                below[id] = None
        ids = [id for id in below if id not in edited]
        # The caller goes through these in order. Workers take every second one, then the rest from the far end.
        return self._working_ahead(ids[1::2] + ids[::2][::-1])

    @contextmanager
    def _working_ahead(self, ids: Sequence[str]) -> Iterator[None]:
        with Workers(_Analyst(self.project), [id for id in ids if self._needs_binding(id)]) as workers:
            self._workers = workers
            try:
                yield
            finally:
                self._workers = None

    def all_stored_reads(self) -> dict[str, msgspec.Raw]:
        """For a dbt snapshot: those of every query which takes binding."""
        ids = self.analyse(list(self.project.nodes))
        return {id: msgspec.Raw(self._analysed[id]) for id in ids if id in self._analysed}

    def _needs_binding(self, id: str) -> bool:
        node = self.project.nodes[id]
        if not node.sql or id in self._analysed:
            return False
        return not (node.resource_type == "test" and plain_reads(self.project, node))

    def _is_analysed(self, id: str) -> bool:
        if self._workers and (ready := self._workers.take(id)):
            self._analysed[id] = ready
        return id in self._analysed

    def _known(self, id: str) -> StoredReads | None:
        """Its reads, if the snapshot, a worker or an earlier question has worked them out."""
        if not self._is_analysed(id):
            return None
        try:
            return STORED_READS.decode(self._analysed[id])
        except msgspec.DecodeError as error:
            raise self._damaged(id, error) from None

    def _damaged(self, id: str, error: Exception) -> ReachError:
        fix = "Run `dbt-reach dbt-extract` again."
        return ReachError(f"{self.project.origin}: the reads of {id} are damaged ({error}). {fix}")

    def keys(self, id: str) -> Keys:
        """The sets of columns that its SQL, with its ancestors', proves unique."""
        if id not in self._keys:
            if id not in self.project.relations or self._proof_depth >= _DEEPEST_PROOF:
                return frozenset()
            self._keys[id] = frozenset()  # the answer inside a cycle
            self._proof_depth += 1
            try:
                self._keys[id] = self.bind(id, self.keys).keys()
            except Unanalysable:
                pass
            finally:
                self._proof_depth -= 1
        return self._keys[id]


class _Analyst:
    """A worker's part. It starts from the project alone, since fingerprints do not cross a process."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _schemas(self) -> Schemas:
        return Schemas(self._project)

    def __call__(self, id: str) -> bytes:
        return bytes(self._schemas.stored_reads(id))


def why_no_sql(project: Project, id: str) -> str:
    node = project.nodes[id]
    if node.resource_type in ("seed", "source"):
        return f"it is a {node.resource_type}"
    if node.language == "python":
        return "it is a Python model"
    if node.sql:
        return "a macro listed no columns, as a parent did not exist when it was compiled"
    return "it is not compiled"
