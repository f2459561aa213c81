"""Resolves a query against its parents: its columns, what they read, their fingerprints, and why it cannot run."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import (
    EPHEMERAL_PREFIX,
    EVERY_COLUMN,
    ROWS,
    Bound,
    Column,
    Fault,
    FaultKind,
    Input,
    InternalError,
    Keys,
    Name,
    Reads,
    Relation,
    Unanalysable,
    UnknownCall,
    Unparsable,
)
from dbt_reach.core.refusals import Slip
from dbt_reach.core.spelling import closest, is_one_slip
from dbt_reach.sql import proofreading, recursion
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.findings import Findings, duplicate_columns, line_of, once_each, repeating
from dbt_reach.sql.from_items import is_from_item, source_of
from dbt_reach.sql.joins import joined_source
from dbt_reach.sql.parse import Parsed
from dbt_reach.sql.pivots import pivoted
from dbt_reach.sql.relations import frame_of, relation_of
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.select_list import Output
from dbt_reach.sql.selects import bind_select, limited, ordering
from dbt_reach.sql.sets import bind_set, bind_values
from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import NOTHING, REPEAT, Frame, Inputs, Key, Value, base_name, named, spelt

_STEPS = 3_000_000
_STEPS_PER_CHARACTER = 20
_STEPS_PER_QUERY = 100
"""A step is about the work of passing one column on. The budget is a few seconds, and the same on every machine."""
_MOST_COLUMNS = 50_000
_SHORTEST_MISSPELT = 4
_MOST_SUGGESTIONS = 5
_ANY_LENGTH = 1 << 20
_PICKING = ("columns", "like", "similar", "glob", "apply")
_LEAVE_READS_OPEN = (FaultKind.COLUMN, FaultKind.TABLE, FaultKind.WIDTH)
_COMPOUND_CLAUSES = ("where", "group", "having", "qualify", "laterals", "match", "connect", "prewhere", "settings")


def bind(
    parsed: Parsed,
    lookup: Callable[[Name], Relation | None],
    keys_of: Callable[[str], Keys] | None = None,
    generated: Mapping[str, bool] | None = None,
    *,
    variables: frozenset[str] = frozenset(),
    proofread: bool = False,
) -> Bound:
    """`keys_of` gives a parent's unique keys; without it, `Reads.lookups` says where they would have mattered.

    `generated` names columns that a macro listed by asking the warehouse. One that is gone becomes null, or, where the
    mapping says True, leaves the result. `variables` are declared outside the SQL, by a model's `sql_header`.

    `proofread` is for SQL that a change can edit: it looks for slips of syntax and for unknown functions as well.

    Raises `Unanalysable` for SQL that cannot be followed, and `InternalError` for a bug of ours.
    """
    binder = Binder(parsed, lookup, keys_of, generated or {}, variables, proofread)
    try:
        slips, unknown_calls = proofreading.proofread(parsed) if proofread else ([], frozenset())
        try:
            frame = binder.script(parsed)
        except Unanalysable:
            if slips:  # the parser made of a slip something that we do not follow
                raise Unparsable(slips[0].message, slips[0].line) from None
            raise
        return binder.result(frame, slips, unknown_calls)
    except RecursionError:
        raise Unanalysable("its SQL is nested too deeply") from None
    except (Unanalysable, InternalError, ReachError):
        raise
    except Exception as error:
        raise InternalError(f"{type(error).__name__} while following its SQL") from error


class Binder:
    """What holds for a whole query: its dialect, its parents, the CTEs in sight, and what has been found so far."""

    def __init__(
        self,
        parsed: Parsed,
        lookup: Callable[[Name], Relation | None],
        keys_of: Callable[[str], Keys] | None,
        generated: Mapping[str, bool],
        variables: frozenset[str],
        proofreads: bool,
    ) -> None:
        self.dialect, self.portable, self.text = parsed.dialect, parsed.portable, parsed.text
        self.lookup, self.keys_of, self.generated = lookup, keys_of, generated
        self.proofreads = proofreads
        self.has_row_values = self.dialect.has_row_values and not self.portable
        # A word that is nowhere in the text saves a search of the tree.
        words = parsed.text.lower()
        self.picks_columns = self.dialect.picks_columns and any(word in words for word in _PICKING)
        self.collates = "collate" in words
        self.marks_joins = self.dialect.marks_joins and "(+)" in words

        self.unproven_joins: dict[int, Inputs] = {}
        self.arguments: set[Input] = set()
        self._doubtful_slips: set[str] = set()
        self._findings = Findings()
        self.required = self._findings.required
        self._ctes: dict[str, tuple[Frame, Findings] | None] = {}
        self._constants: dict[str, exp.Expr] = {}
        self._variables = variables | parsed.prelude.variables
        self._parents: set[str] = set()
        self._steps_left = _STEPS + _STEPS_PER_CHARACTER * len(parsed.text)
        self._longest_name = self.dialect.longest_name or _ANY_LENGTH

    def name(self, identifier: exp.Expr) -> str:
        """Our name for the column that an identifier means."""
        args = identifier.args
        text, is_quoted = args.get("this"), args.get("quoted") or args.get("is_string")
        if (
            type(text) is str
            and not is_quoted
            and text.islower()
            and text.isascii()
            and len(text) <= self._longest_name
        ):
            return text
        return self.dialect.written(str(text), bool(is_quoted))

    def fault(
        self,
        kind: FaultKind,
        subject: str,
        inputs: Inputs,
        message: str,
        at: exp.Expr | None = None,
        suggestion: str | None = None,
    ) -> None:
        self._findings.faults.append(Fault(kind, subject, inputs, message, suggestion, line_of(at) if at else None))

    def misuse(self, subject: str, message: str, at: exp.Expr | None) -> None:
        """A fault of the SQL alone. A query builder's SQL is ours, and is not held to a warehouse's rules."""
        if not self.portable:
            self.fault(FaultKind.MISUSE, subject, NOTHING, message, at)

    def slip(self, slip: Slip, message: str, at: exp.Expr | None) -> None:
        """A misuse if this warehouse minds, and a doubt if it may."""
        if slip in self.dialect.refuses_slips:
            self.misuse(message, message, at)
        elif slip in self.dialect.may_refuse_slips:
            self._doubtful_slips.add(message)

    def refuses(self, slip: Slip) -> bool:
        return slip in self.dialect.refuses_slips and not self.portable

    def suggestion(self, name: str, known: Iterable[str]) -> str | None:
        """The search is slow, so it is for the first few faults of SQL that a person may just have typed."""
        return closest(name, known) if self.proofreads and len(self._findings.faults) < _MOST_SUGGESTIONS else None

    def has_faults(self) -> bool:
        """So far, in the CTE or the main query that is being bound."""
        return bool(self._findings.faults)

    @contextmanager
    def ignoring_faults(self) -> Iterator[None]:
        faults = self._findings.faults
        known = len(faults)
        yield
        del faults[known:]

    def note_join(self, alias: str, matches_once: Callable[[], bool]) -> None:
        self._findings.joins.append((alias, matches_once))

    def spend(self, steps: int) -> None:
        """A few lines can stand for endless work, as when each of 30 CTEs selects `*, *` from the one before."""
        self._steps_left -= steps
        if self._steps_left < 0:
            raise Unanalysable("its SQL would take too long to follow")

    def script(self, parsed: Parsed) -> Frame:
        """The query, with the statements before it. Any of their values may decide its rows."""
        values = [evaluate(value, Scope(self, None)) for value in parsed.prelude.values]
        frame = self.query(parsed.tree, None)
        return frame.decided_by("script", values) if values else frame

    def separate_query(self, parsed: Parsed) -> Frame:
        """A query that was given as a string, and so sees none of our CTEs."""
        text, ctes, known = self.text, self._ctes, len(self._findings.faults)
        self.text, self._ctes = parsed.text, {}
        frame = self.script(parsed)
        self.text, self._ctes = text, ctes
        # Its lines are not those of our text.
        self._findings.faults[known:] = [fault._replace(line=None) for fault in self._findings.faults[known:]]
        return frame

    def constant(self, parts: list[exp.Expr], scope: Scope) -> Value | None:
        """A script's variable, or ClickHouse's `WITH <expression> AS name`, which is evaluated where it is used."""
        name = parts[0].name
        if name.lower() in self._variables:
            return Value(hash(("script variable", *(part.name.lower() for part in parts))))
        if name not in self._constants:
            return None
        self.spend(_STEPS_PER_QUERY)
        node = self._constants.pop(name)
        value = evaluate(node, scope)
        self._constants[name] = node
        return value

    def query(self, node: exp.Expr, outer: Scope | None) -> Frame:
        frame = self.arm(node, outer)
        if self.generated:
            return replace(frame, columns={name: value for name, value in frame.columns.items() if not value.vanished})
        return frame

    def arm(self, node: exp.Expr, outer: Scope | None) -> Frame:
        """Like `query`, but vanished columns keep their place, for the other arms of a set operation."""
        enclosing = self._ctes
        if clause := node.args.get("with_"):
            self._ctes = dict(enclosing)
            self._bind_ctes(clause, outer)
        scope = Scope(self, outer)
        if isinstance(node, exp.Select):
            frame = bind_select(node, scope)
        else:
            frame = self._compound(node, scope)
            scope.frame, scope.sources = frame, [Source("", frame)]
            outputs = [Output(base_name(name), value) for name, value in frame.columns.items()]
            frame = limited(node, replace(frame, order=ordering(node, outputs, scope) or frame.order), scope)
        self._ctes = enclosing
        self.spend(_STEPS_PER_QUERY + len(frame.columns))
        if len(frame.columns) > _MOST_COLUMNS:
            raise Unanalysable(f"its SQL makes more than {_MOST_COLUMNS:,} columns")
        return frame.decided_by(repr(clause.args["udfs"]), []) if clause and clause.args.get("udfs") else frame

    def _compound(self, node: exp.Expr, scope: Scope) -> Frame:
        if not isinstance(node, exp.Pivot) and any(map(node.args.get, _COMPOUND_CLAUSES)):
            raise Unanalysable("its SQL has a clause outside any SELECT")
        if is_from_item(node) and any(map(node.args.get, ("joins", "pivots", "sample"))):
            return joined_source(node, scope).frame
        if isinstance(node, exp.SetOperation):
            return bind_set(node, self, scope.outer)
        if isinstance(node, exp.Subquery):
            return self.arm(node.this, scope.outer)
        if isinstance(node, exp.Values):
            return bind_values(node, scope)
        if isinstance(node, exp.Pivot):
            return pivoted(node, source_of(node.this, scope), self)
        if isinstance(node, exp.Table):
            return source_of(node, scope).frame
        raise Unanalysable(f"its SQL has a query that cannot be followed ({node.key})")

    def _bind_ctes(self, clause: exp.Expr, outer: Scope | None) -> None:
        if clause.args.get("recursive"):
            self._ctes.update({cte.alias.lower(): None for cte in clause.expressions})
        names = [cte.alias.lower() for cte in clause.expressions]
        if len(set(names)) < len(names):
            self._check_repeats(clause)
        for cte in recursion.in_order_of_use(clause):
            name = cte.alias.lower()
            if cte.args.get("scalar"):
                self._constants[cte.alias] = cte.this
                continue
            if name.startswith(EPHEMERAL_PREFIX) and self.lookup((name,)):
                self._ctes.pop(name, None)
                continue
            enclosing, findings = self._findings, Findings()
            self._findings, self.required = findings, findings.required
            self._ctes[name] = (self._cte(cte, clause, outer), findings)
            self._findings, self.required = enclosing, enclosing.required
            if self.dialect.checks_unused_ctes:
                enclosing.uses.append(findings)

    def _check_repeats(self, clause: exp.Expr) -> None:
        seen = set()
        for cte in clause.expressions:
            if (name := self.name(cte.args["alias"].this)) in seen:
                self.slip(Slip.REPEATED_CTE, f"two of its CTEs are called {name}", cte.args["alias"])
            seen.add(name)

    def _cte(self, cte: exp.Expr, clause: exp.Expr, outer: Scope | None) -> Frame:
        name, body, alias = cte.alias.lower(), cte.this.unnest(), cte.args["alias"]

        def bind_with(itself: Frame) -> Frame:
            self._ctes[name] = (itself, Findings())
            return self.renamed(self.query(cte.this, outer), alias)

        may_recurse = isinstance(body, exp.Union) and (clause.args.get("recursive") or self.dialect.recurses_unasked)
        if may_recurse and (anchor := recursion.anchor_of(name, body)):
            frame = recursion.closed(name, self.renamed(self.query(anchor, outer), alias), bind_with)
            return recursion.with_options(frame, cte, clause, self)
        return self.renamed(self.query(cte.this, outer), alias)

    def renamed(self, frame: Frame, alias: exp.Expr | None) -> Frame:
        """Applies the column list of an alias, as in `AS t (a, b)`."""
        written = alias.args.get("columns") if alias else None
        if not written:
            return frame
        if frame.rest:
            raise Unanalysable("its SQL renames columns by position, in a table whose columns are not known")
        identifiers = [name.this if isinstance(name, exp.ColumnDef) else name for name in written]
        is_lenient = self.dialect.ignores_extra_cte_names and alias and isinstance(alias.parent, exp.CTE)
        if len(identifiers) > len(frame.columns) and not is_lenient:
            message = f"it gives {len(identifiers)} names to {len(frame.columns)} columns"
            self.fault(FaultKind.WIDTH, "column list", frozenset((id, ROWS) for id in frame.relations), message, alias)
        columns = [(base_name(name), value) for name, value in frame.columns.items()]
        for position, identifier in enumerate(identifiers[: len(columns)]):
            value = columns[position][1]
            if self.dialect.case == "ignored":
                value = spelt(value, identifier.name)
            columns[position] = self.name(identifier), value
        return replace(frame, columns=named(columns, self.dialect.renames_repeats))

    def is_cte(self, name: Name) -> bool:
        return len(name) == 1 and name[0] in self._ctes

    def table(self, name: Name, at: exp.Expr | None = None) -> Frame:
        if self.is_cte(name):
            if not (cte := self._ctes[name[0]]):
                raise Unanalysable(f"its SQL uses the CTE {name[0]} before defining it")
            self._findings.uses.append(cte[1])
            cte[1].is_read = True
            return cte[0]
        relation = self.lookup(name)
        if relation and len(name) == 1 and self.proofreads and not name[0].startswith(EPHEMERAL_PREFIX):
            self._check_for_misspelt_cte(name[0], relation, at)
        if relation is None:
            relation = Relation.opaque(written := ".".join(name), None)
            message, inputs = f"table {written} does not exist", frozenset([(written, ROWS)])
            self.fault(FaultKind.TABLE, written, inputs, message, at, self.suggestion(written, self._ctes))
        self._parents.add(relation.id)
        frame, keys_of = frame_of(relation), self.keys_of
        if not keys_of:
            return frame

        def keys() -> frozenset[Key]:
            known = (key for key in keys_of(relation.id) if key <= frame.columns.keys())
            return frozenset(frozenset(frame.columns[column].fingerprint for column in key) for key in known)

        return replace(frame, keys=keys)

    def _check_for_misspelt_cte(self, name: str, relation: Relation, at: exp.Expr | None) -> None:
        """A bare name may be any table on the search path, but one letter from a CTE it is a slip."""
        for meant, cte in self._ctes.items():
            is_read = cte is None or cte[1].is_read
            # Beside a CTE `payment` that is read, a known table `payments` may well be meant.
            if len(name) >= _SHORTEST_MISSPELT and is_one_slip(name, meant) and not (is_read and relation.columns):
                self.fault(FaultKind.MISUSE, name, NOTHING, f"no CTE is called {name}", at, meant)

    def result(self, frame: Frame, slips: Sequence[Fault], unknown_calls: frozenset[UnknownCall]) -> Bound:
        found = self._findings.with_all_it_uses()
        faults = once_each([*found.faults, *slips, *duplicate_columns(frame)])
        columns = {_numbered(name) if REPEAT in name else name: value for name, value in frame.columns.items()}
        required = found.required | {(id, ROWS) for id in self._parents}
        context = {name: value.context for name, value in columns.items() if value.context}
        if frame.rest:
            context[EVERY_COLUMN] = frame.rest.whole().inputs
        reads = Reads(
            rows=frame.row_inputs,
            values={name: value.sources for name, value in columns.items()},
            context=context,
            copies=frozenset(name for name, value in columns.items() if value.copy),
            lookups=NOTHING.union(*self.unproven_joins.values()),
            required=frozenset(input for input in required if not input[0].startswith("#")),
            complete=not frame.rest and not any(fault.kind in _LEAVE_READS_OPEN for fault in faults),
        )
        relation = relation_of(frame, columns)
        return Bound(
            relation,
            reads,
            faults,
            keys=cache(_named_keys(frame.keys, relation.columns)),
            unproven_joins=frozenset(self.unproven_joins),
            arguments=reads.required & self.arguments,
            unknown_calls=unknown_calls,
            doubtful_slips=frozenset(self._doubtful_slips),
            repeating_joins=partial(repeating, found.joins),
        )


def _numbered(name: str) -> str:
    base, _, count = name.partition(REPEAT)
    return f"{base}_{int(count) + 1}"


def _named_keys(keys: Callable[[], frozenset[Key]], columns: Mapping[str, Column]) -> Callable[[], Keys]:
    def by_name() -> Keys:
        names = {column.fingerprint: name for name, column in reversed(list(columns.items()))}
        try:
            found = keys()
        except RecursionError:  # through a thousand CTEs; with no key known, more counts as affected
            return frozenset()
        return frozenset(frozenset(names[part] for part in key) for key in found if key <= names.keys())

    return by_name
