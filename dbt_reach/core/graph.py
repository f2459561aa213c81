"""The values that every part shares. A model, a test and a card are all queries over relations."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

Name = tuple[str, ...]
"""A table's name as SQL writes it: one to three parts, in lower case, without quotes."""

Input = tuple[str, str]
"""A relation's id and one of its columns, or `ROWS`, or `EVERY_COLUMN`."""

Keys = frozenset[frozenset[str]]
"""Sets of columns on which a relation is unique."""

ROWS = ""
EVERY_COLUMN = "*"
EPHEMERAL_PREFIX = "__dbt__cte__"
"""A CTE so named is a pasted copy, and gives way to the relation of that name if there is one."""


class Unanalysable(Exception):
    """A query that cannot be followed column by column. Its text is the reason."""


class Unparsable(Unanalysable):
    """SQL that is not valid in its dialect, as opposed to valid SQL that we cannot follow."""

    def __init__(self, problem: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(f"its SQL does not parse{f' at line {line}' if line else ''}")
        self.problem = problem
        """What is wrong there, such as "a comma stands before FROM". It quotes no string of the SQL."""
        self.line = line
        self.column = column
        """Both count from 1, in the text that was parsed."""


class InternalError(Exception):
    """A bug of ours, met while following one query. `__cause__` is the original exception.

    It is no `Unanalysable`: nothing is known of that query, so the caller must not let the change pass.
    """


class Effect(StrEnum):
    CHANGES = "changes"
    BREAKS = "breaks"

    @property
    def rank(self) -> int:
        return 1 if self is Effect.BREAKS else 0


class Precision(StrEnum):
    UNRESOLVED = "unresolved"
    TABLE = "table"
    COLUMN = "column"


class Rows(NamedTuple):
    """The fingerprint of a set of rows. Filters stay apart from their origin so that their order plays no part."""

    origin: int
    filters: frozenset[int] = frozenset()
    leaves: frozenset[int] | None = None
    """What its values are made from, if known. Relations that share no leaf have no fingerprint in common."""


class Column(NamedTuple):
    type: str | None
    """As the warehouse spells it, or as inferred; None when unknown."""
    fingerprint: int
    spelling: str | None = None
    """Its name, if the SQL gives it capitals that the warehouse keeps and otherwise ignores. UNPIVOT makes it data."""
    fields: tuple[tuple[str, "Column"], ...] = ()
    """Of a struct that the SQL built, so that an edit to one field reaches only the readers of that field."""


@dataclass(frozen=True, eq=False)
class Relation:
    """What a query can know of a table that it reads.

    Fingerprints come from `hash`, so they mean nothing outside this process and are never stored.
    """

    id: str
    columns: Mapping[str, Column]
    """In order, under the names that `dialects.Dialect.stored` gives."""
    rows: Rows
    rest: int | None = None
    """Set when there may be more columns than are listed: the fingerprint that they share."""
    hidden: frozenset[str] = frozenset()
    """Names that are surely not among the unlisted columns."""
    order: int | None = None
    """The fingerprint of the ORDER BY that its rows are stored in. It decides a reader's `row_number() over ()`."""

    @classmethod
    def opaque(cls, id: str, types: Mapping[str, str | None] | None, identity: object = None) -> "Relation":
        """A relation whose contents are known only to be its own. With `types` None, so are its columns."""
        origin = hash(identity or id)
        return cls(id, {}, Rows(origin, leaves=frozenset([origin])), origin if types is None else None).with_types(
            types or {}
        )

    @property
    def types(self) -> dict[str, str | None]:
        return {name: column.type for name, column in self.columns.items()}

    def with_types(self, types: Mapping[str, str | None]) -> "Relation":
        """An opaque relation with these columns in place of its own."""
        origin = self.rows.origin
        return replace(self, columns={name: Column(type, hash((origin, name))) for name, type in types.items()})


class Reads(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What a query's result depends on. While its parents keep their schemas, this says whether it is affected."""

    rows: frozenset[Input] = frozenset()
    """What decides which rows come back: filters, join keys, grouping, and the rows of its parents."""
    values: dict[str, frozenset[Input]] = {}
    """Every output column, in order, with the columns that its value is made of."""
    context: dict[str, frozenset[Input]] = {}
    """What else decides an output's value: the join that it came through, the rows that it aggregates."""
    copies: frozenset[str] = frozenset()
    """The outputs that are an unchanged copy of one parent column."""
    lookups: frozenset[Input] = frozenset()
    """What decides the rows too, unless a parent on the right of a LEFT JOIN proves to be unique on the join's key."""
    required: frozenset[Input] = frozenset()
    """Everything that the query names, and so needs to exist: `ROWS` of each relation, and columns."""
    complete: bool = True
    """False when a name did not resolve or a star met unknown columns: bind again rather than trust these reads."""

    def inputs(self) -> Iterator[Input]:
        """Everything that is read in any role, with repeats."""
        for group in (self.rows, self.lookups, self.required, *self.values.values(), *self.context.values()):
            yield from group


class FaultKind(StrEnum):
    TABLE = "table"
    """A table does not exist."""
    QUALIFIER = "qualifier"
    """In `a.b` the column exists, and no table of the query is called `a`."""
    COLUMN = "column"
    """A column, or a field of a struct, does not exist."""
    CASE = "case"
    """A column exists only in another case, on a warehouse that minds."""
    AMBIGUOUS = "ambiguous"
    DUPLICATE = "duplicate"
    """Two outputs have one name, which a query may have and a table may not."""
    WIDTH = "width"
    """The number of columns is wrong, as in the arms of a UNION."""
    GROUPING = "grouping"
    TYPE = "type"
    CONFIG = "config"
    """A model's config names a column that it does not have."""
    SYNTAX = "syntax"
    """The parser forgives it and the warehouse does not, as with a comma before FROM."""
    MISUSE = "misuse"
    """SQL that parses and is refused whatever its parents hold, such as an aggregate in WHERE."""


class Fault(NamedTuple):
    """A reason why a query cannot run."""

    kind: FaultKind
    subject: str
    """The column, table or operation at fault."""
    inputs: frozenset[Input]
    """What it is about, in the query's parents."""
    message: str
    suggestion: str | None = None
    """A name that does exist and is close to `subject`, for "did you mean"."""
    line: int | None = None
    """Where it is in the SQL that was bound, if it has one place. Counts from 1."""


class UnknownCall(NamedTuple):
    """A function that the dialect is not known to have. The project or the warehouse may define it."""

    name: Name
    """With its schema, if the call has one."""
    slip_for: str | None = None
    """The built-in function of which it is most likely a misspelling."""


@dataclass(frozen=True, eq=False)
class Bound:
    """A query resolved against its parents."""

    relation: Relation
    reads: Reads
    faults: frozenset[Fault]
    keys: Callable[[], Keys]
    """The sets of outputs that the SQL proves unique. A call may have to bind parents."""
    unproven_joins: frozenset[int] = frozenset()
    """Fingerprints of the LEFT JOINs that a parent's keys could still prove harmless."""
    arguments: frozenset[Input] = frozenset()
    """What it passes to functions, whether or not their results are used."""
    unknown_calls: frozenset[UnknownCall] = frozenset()
    doubtful_slips: frozenset[str] = frozenset()
    """What some versions of the warehouse refuse, each as a clause."""
    repeating_joins: Callable[[], frozenset[str]] = frozenset
    """The aliases of the joined tables of which one row on the left may match several. A call may bind parents."""


@dataclass(frozen=True)
class Consumer:
    """Something with no SQL that reads a dbt project: a metric, a saved query, a dbt or declared exposure."""

    id: str
    name: str
    kind: str
    inputs: frozenset[Input]
    """`(unique id, column)`, with `ROWS` or `EVERY_COLUMN` for a whole node or for another consumer."""
    precision: Precision = Precision.COLUMN
    definition: str = ""
    """Differs between two projects exactly when an edit to the consumer itself can change its result."""
    url: str | None = None
    owner: Mapping[str, str] = field(default_factory=dict)
    """`name` and `email`, where known."""
    meta: Mapping[str, Any] = field(default_factory=dict)


@cache
def engine_version() -> str:
    """Stored reads are used only by the code that made them; a release number would miss an install from git."""
    package = Path(__file__).parents[1]
    parts = ("core", "sql", "dbt", "bi")
    sources = sorted(path for part in parts for path in (package / part).rglob("*") if path.suffix in (".py", ".txt"))
    parser = find_spec("sqlglot")
    if parser and parser.origin:
        sources.append(Path(parser.origin).with_name("_version.py"))
    return f"{crc32(b''.join(path.read_bytes() for path in sources)):08x}"
