"""What is unique in production's tables, by their SQL, by a seed's rows, and by production's uniqueness tests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from dbt_reach.core.graph import ROWS, Input, Keys, Unanalysable
from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.dbt.checkout import digest_of, is_unsummed, seed_file
from dbt_reach.dbt.generic_tests import tested_columns
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.seeds import SeedDigest
from dbt_reach.edits.edit import Edits
from dbt_reach.edits.seed_edits import unique_columns
from dbt_reach.result.report import Assumption

_DEEPEST_PROOF = 20
"""How many models up a key is followed. Past that a join is taken to change rows."""
_UNIQUENESS_TESTS = {
    (None, "unique"),
    ("dbt", "unique"),
    ("dbt_utils", "unique_combination_of_columns"),
    ("dbt_expectations", "expect_column_values_to_be_unique"),
}
_STRICT_CONFIG = {
    "enabled": ("true",),
    "severity": ("error",),
    "where": (),
    "limit": (),
    "error_if": ("!=0", ">0", "<>0", ">=1"),
    "fail_calc": ("count(*)",),
}
"""With any other value for one of these, duplicates can get through a build."""
_PLAIN_ARGUMENTS = {"model", "column_name", "combination_of_columns", "quote_columns", "arguments"}


class ProductionKeys:
    def __init__(self, schemas: Schemas, edits: Edits | None = None) -> None:
        """With `edits`, a seed that production has no digest of can be read from the checkout."""
        self._edits = edits
        self._schemas, self._project = schemas, schemas.project
        self._keys: dict[str, Keys] = {}
        self._depth = 0

    def of(self, id: str) -> Keys:
        """The sets of columns on which a node is unique."""
        if id not in self._keys:
            if id not in self._project.relations or self._depth >= _DEEPEST_PROOF:
                return frozenset()
            self._keys[id] = frozenset(self._tested(id))  # also the answer inside a cycle
            self._keys[id] |= self._by_rows(id) if id.startswith("seed.") else self._by_sql(id)
        return self._keys[id]

    def _by_rows(self, id: str) -> Keys:
        seed = self._project.nodes[id]
        return seed_keys(self._project, seed, self._project.seed_digests.get(id) or self._from_checkout(seed))

    def _from_checkout(self, seed: Node) -> SeedDigest | None:
        if self._edits is None or is_unsummed(seed):
            return None
        edit = self._edits.by_id.get(seed.unique_id)
        if edit and edit.table:
            return edit.table.before
        data = seed_file(self._edits.head, seed)  # only if it has production's checksum
        return digest_of(seed, data) if data else None

    def _by_sql(self, id: str) -> Keys:
        self._depth += 1
        try:
            return self._schemas.bind(id, self.of).keys()
        except Unanalysable:
            return frozenset()
        finally:
            self._depth -= 1

    def tests_on(self, id: str) -> list[Assumption]:
        return list(self._tested(id).values())

    def tests_behind(self, inputs: Iterable[Input]) -> list[Assumption]:
        """The tests without which a join on these columns could not be taken to match once."""
        columns = defaultdict(set)
        for id, column in inputs:
            if column != ROWS and id in self._project.relations:
                columns[id].add(column)
        return [test for id in sorted(columns) for test in self._tests_behind(id, columns[id])]

    def _tests_behind(self, id: str, columns: set[str]) -> list[Assumption]:
        keys = sorted((key for key in self.of(id) if key <= columns), key=sorted)
        if not keys or any(key <= columns for key in self._schemas.keys(id)):
            return []
        tested = self._tested(id)
        if own := [tested[key] for key in keys if key in tested]:
            return own[:1]
        # Its SQL passes a parent's key on, perhaps through lookups of its own.
        reads = self._schemas.reads(id)
        if reads is None:
            return []
        return self.tests_behind([*reads.lookups, *(input for name in keys[0] for input in reads.values.get(name, ()))])

    def _tested(self, id: str) -> dict[frozenset[str], Assumption]:
        found = {}
        for test in self._tests.get(id, ()):
            if columns := self._unique_columns(test):
                model = self._project.nodes[id].label
                found[frozenset(columns)] = Assumption(
                    test=test.name, unique_id=test.unique_id, model=model, columns=tuple(columns)
                )
        return found

    @cached_property
    def _tests(self) -> dict[str, list[Node]]:
        """Those that may be about uniqueness, by the node that they test."""
        found = defaultdict(list)
        for node in self._project.nodes.values():
            if b"unique" in bytes(node.raw_test_metadata) and len(node.parents) == 1:
                found[node.parents[0]].append(node)
        return found

    def _unique_columns(self, test: Node) -> list[str]:
        """Empty unless the test stops a build at the first duplicate."""
        metadata = test.test_metadata
        if (metadata.get("namespace"), metadata.get("name")) not in _UNIQUENESS_TESTS:
            return []
        if metadata["name"] in self._redefined_tests or any(_loosened(test)):
            return []
        arguments = as_mapping(metadata.get("kwargs"))
        arguments = arguments | as_mapping(arguments.get("arguments"))
        if any(value for name, value in arguments.items() if name not in _PLAIN_ARGUMENTS):
            return []
        columns = [column for _, column in tested_columns(self._project, test)]
        # An expression such as `lower(email)` is not among the tested columns, and what is left is no key.
        return columns if len(columns) == len(arguments.get("combination_of_columns") or [None]) else []

    @cached_property
    def _redefined_tests(self) -> set[str]:
        """A project's own `test_unique` takes the place of dbt's, and may mean anything."""
        own = (id for id in self._project.manifest.macros or () if id.startswith(f"macro.{self._project.name}."))
        return {id.rpartition("test_")[2] for id in own if "test_" in id}


def seed_keys(project: Project, seed: Node, digest: SeedDigest | None) -> Keys:
    columns = unique_columns(project, seed, digest) if digest else set()
    return frozenset(frozenset([column]) for column in columns)


def _loosened(test: Node) -> Iterator[str]:
    config = test.config
    for key, strict in _STRICT_CONFIG.items():
        if config.get(key) is not None and str(config[key]).lower().replace(" ", "") not in strict:
            yield key
