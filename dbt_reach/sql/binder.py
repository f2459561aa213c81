"""Resolves a query against its parents: its columns, what they read, their fingerprints, and why it cannot run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache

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
)
from dbt_reach.sql import recursion
from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.from_items import is_from_item, source_of
from dbt_reach.sql.joins import joined_source
from dbt_reach.sql.parse import Parsed
from dbt_reach.sql.pivots import pivoted
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.select_list import Output
from dbt_reach.sql.selects import bind_select, limited, ordering
from dbt_reach.sql.sets import bind_set, bind_values
from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import NOTHING, REPEAT, Frame, Inputs, Key, Rest, Value, base_name, named

_PICKING = ("columns", "like", "similar", "glob", "apply")
_LEAVE_READS_OPEN = (FaultKind.COLUMN, FaultKind.TABLE, FaultKind.WIDTH)
_COMPOUND_CLAUSES = ("where", "group", "having", "qualify", "laterals", "match", "connect", "prewhere", "settings")


def bind(
    parsed: Parsed,
    lookup: Callable[[Name], Relation | None],
    keys_of: Callable[[str], Keys] | None = None,
    generated: Mapping[str, bool] | None = None,
) -> Bound:
    """`keys_of` gives a parent's unique keys; without it, `Reads.lookups` says where they would have mattered.

    `generated` names columns that a macro listed by asking the warehouse. One that is gone becomes null, or, where the
    mapping says True, leaves the result.
    """
    binder = Binder(parsed, lookup, keys_of, generated or {})
    try:
        return binder.result(binder.query(parsed.tree, None))
    except RecursionError:
        raise Unanalysable("its SQL is nested too deeply") from None
    except (Unanalysable, InternalError, ReachError):
        raise
    except Exception as error:
        raise InternalError(f"{type(error).__name__} while following its SQL") from error


@dataclass
class _Findings:
    """Kept apart for each CTE, since one that is never used counts for nothing."""

    faults: set[Fault] = field(default_factory=set)
    required: set[Input] = field(default_factory=set)
    uses: list["_Findings"] = field(default_factory=list)


class Binder:
    def __init__(
        self,
        parsed: Parsed,
        lookup: Callable[[Name], Relation | None],
        keys_of: Callable[[str], Keys] | None,
        generated: Mapping[str, bool],
    ) -> None:
        self.dialect, self.portable = parsed.dialect, parsed.portable
        self.lookup, self.keys_of, self.generated = lookup, keys_of, generated
        self.has_row_values = self.dialect.has_row_values and not self.portable
        # A word that is nowhere in the text saves a search of the tree.
        self.text, words = parsed.text, parsed.text.lower()
        self.picks_columns = self.dialect.picks_columns and any(map(words.__contains__, _PICKING))
        self.collates, self.marks_joins = "collate" in words, "(+)" in words and self.dialect.marks_joins
        self.unproven_joins: dict[int, Inputs] = {}
        self.arguments: set[Input] = set()
        self._findings = _Findings()
        self.required = self._findings.required
        self._ctes: dict[str, tuple[Frame, _Findings] | None] = {}
        self._constants: dict[str, exp.Expr] = {}
        self._parents: set[str] = set()

    def name(self, identifier: exp.Expr) -> str:
        args = identifier.args
        if type(text := args["this"]) is str and text.islower() and not args.get("quoted") and "is_string" not in args:
            return text
        return self.dialect.written(str(text), bool(args.get("quoted") or args.get("is_string")))

    def fault(self, kind: FaultKind, subject: str, inputs: Inputs, message: str) -> None:
        self._findings.faults.add(Fault(kind, subject, inputs, message))

    def constant(self, parts: list[exp.Expr], scope: Scope) -> Value | None:
        """ClickHouse's `WITH <expression> AS name`, which is evaluated where it is used."""
        name = parts[0].name
        if name not in self._constants:
            return None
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
        for cte in recursion.in_order_of_use(clause):
            name = cte.alias.lower()
            if cte.args.get("scalar"):
                self._constants[cte.alias] = cte.this
                continue
            if name.startswith(EPHEMERAL_PREFIX) and self.lookup((name,)):
                self._ctes.pop(name, None)
                continue
            enclosing, findings = self._findings, _Findings()
            self._findings, self.required = findings, findings.required
            self._ctes[name] = (self._cte(cte, clause, outer), findings)
            self._findings, self.required = enclosing, enclosing.required
            if self.dialect.checks_unused_ctes:
                enclosing.uses.append(findings)

    def _cte(self, cte: exp.Expr, clause: exp.Expr, outer: Scope | None) -> Frame:
        name, body, alias = cte.alias.lower(), cte.this.unnest(), cte.args["alias"]

        def bind_with(itself: Frame) -> Frame:
            self._ctes[name] = (itself, _Findings())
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
        names = [self.name(name.this if isinstance(name, exp.ColumnDef) else name) for name in written]
        is_lenient = self.dialect.ignores_extra_cte_names and alias and isinstance(alias.parent, exp.CTE)
        if len(names) > len(frame.columns) and not is_lenient:
            message = f"it gives {len(names)} names to {len(frame.columns)} columns"
            self.fault(FaultKind.WIDTH, "column list", frozenset((id, ROWS) for id in frame.relations), message)
        names += [base_name(name) for name in list(frame.columns)[len(names) :]]
        return replace(
            frame, columns=named(list(zip(names, frame.columns.values(), strict=False)), self.dialect.renames_repeats)
        )

    def table(self, name: Name) -> Frame:
        if len(name) == 1 and name[0] in self._ctes:
            if not (cte := self._ctes[name[0]]):
                raise Unanalysable(f"its SQL uses the CTE {name[0]} before defining it")
            self._findings.uses.append(cte[1])
            return cte[0]
        relation = self.lookup(name)
        if relation is None:
            relation = Relation.opaque(written := ".".join(name), None)
            self.fault(FaultKind.TABLE, written, frozenset([(written, ROWS)]), f"table {written} does not exist")
        self._parents.add(relation.id)
        frame, keys_of = _frame_of(relation), self.keys_of
        if not keys_of:
            return frame

        def keys() -> frozenset[Key]:
            known = (key for key in keys_of(relation.id) if key <= frame.columns.keys())
            return frozenset(frozenset(frame.columns[column].fingerprint for column in key) for key in known)

        return replace(frame, keys=keys)

    def result(self, frame: Frame) -> Bound:
        faults, required = self._collected()
        for name, value in frame.columns.items():
            if REPEAT in name:
                inputs = value.sources | frame.columns[base_name(name)].sources
                faults.add(
                    Fault(FaultKind.DUPLICATE, base_name(name), inputs, f"two columns are named {base_name(name)}")
                )
        columns = {_numbered(name) if REPEAT in name else name: value for name, value in frame.columns.items()}
        rest = frame.rest
        required.update((id, ROWS) for id in self._parents)
        reads = Reads(
            rows=frame.row_inputs,
            values={name: value.sources for name, value in columns.items()},
            context={name: value.context for name, value in columns.items() if value.context}
            | ({EVERY_COLUMN: rest.whole().inputs} if rest else {}),
            copies=frozenset(name for name, value in columns.items() if value.copy),
            lookups=NOTHING.union(*self.unproven_joins.values()),
            required=frozenset(input for input in required if not input[0].startswith("#")),
            complete=not rest and not any(fault.kind in _LEAVE_READS_OPEN for fault in faults),
        )
        listed = {name: Column(value.type, value.fingerprint) for name, value in columns.items()}
        relation = Relation("", listed, frame.rows, *((rest.shared.fingerprint, rest.hidden) if rest else ()))
        keys, arguments = cache(_named_keys(frame.keys, listed)), reads.required & self.arguments
        return Bound(relation, reads, frozenset(faults), keys, frozenset(self.unproven_joins), arguments)

    def _collected(self) -> tuple[set[Fault], set[Input]]:
        used, pending = {id(self._findings): self._findings}, [self._findings]
        while pending:
            fresh = {id(findings): findings for findings in pending.pop().uses if id(findings) not in used}
            used |= fresh
            pending += fresh.values()
        faults = {fault for findings in used.values() for fault in findings.faults}
        return faults, set().union(*(findings.required for findings in used.values()))


def _numbered(name: str) -> str:
    base, _, count = name.partition(REPEAT)
    return f"{base}_{int(count) + 1}"


def _named_keys(keys: Callable[[], frozenset[Key]], columns: dict[str, Column]) -> Callable[[], Keys]:
    def by_name() -> Keys:
        names = {column.fingerprint: name for name, column in reversed(columns.items())}
        try:
            found = keys()
        except RecursionError:  # through a thousand CTEs; with no key known, more counts as affected
            return frozenset()
        return frozenset(frozenset(names[part] for part in key) for key in found if key <= names.keys())

    return by_name


@lru_cache(maxsize=256)  # a few parents are read by most queries
def _frame_of(relation: Relation) -> Frame:
    id = relation.id
    columns = {
        name: Value(column.fingerprint, column.type, frozenset([(id, name)]), NOTHING, True)
        for name, column in relation.columns.items()
    }
    rest = None if relation.rest is None else Rest(Value(relation.rest), frozenset([id]), relation.hidden)
    return Frame(columns, relation.rows, frozenset([(id, ROWS)]), rest, relations=frozenset([id]))
