"""What an answer could not check. Every gap raises the verdict: to `block` if it `blocks`, and else to `warn`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from dbt_reach.core.phrases import count, some
from dbt_reach.edits.edit import Edits
from dbt_reach.impact.delta import LimitKind
from dbt_reach.impact.walks import Findings
from dbt_reach.result.report import Affected, AffectedNode, Assessment, Change, Gap, NotChecked


def gaps(findings: Findings, report: Assessment, missing_snapshots: Sequence[str]) -> list[Gap]:
    """`report` lacks only its gaps."""
    edits = findings.project.sides.edits
    of_nodes = [
        *_uncompiled(findings),
        *_uncompared(edits),
        *_unanalysed(findings),
        *_unconfirmed_columns(findings, report),
        *_pivots(findings),
        *_unknown_functions(findings),
        *_build_macros(edits.build_macros),
        *(Gap("dbt_run", limit.reason, [id]) for id, limit in findings.limits(LimitKind.DBT_RUN)),
        *(Gap(each.kind, each.message, each.subjects, each.blocks) for each in edits.unchecked),
    ]
    for gap in of_nodes:
        gap.changes = _changes_of(findings, gap.subjects, report.changes)

    # Whatever reads production's tables, an addition leaves it alone.
    not_additive = [index for index, change in enumerate(report.changes) if change.breaking]
    of_readers = list(_missing_snapshots(missing_snapshots, report, blocks=bool(not_additive)))
    if not_additive:
        of_readers += _cards_within_reach(report.not_checked)
        of_readers += _stale_snapshots(report)
        of_readers += [Gap("blind_spot", spot) for queries, _ in findings.bi for spot in queries.snapshot.blind_spots]
    for gap in of_readers:
        gap.changes = not_additive
    return sorted([*_internal_errors(findings), *of_nodes, *of_readers], key=lambda gap: not gap.blocks)


def _changes_of(findings: Findings, ids: Collection[str], changes: list[Change]) -> list[int]:
    """The changes of these nodes. None at all unless each has one, since a pragma must not excuse the others."""
    key, wanted = findings.project.sides.key, set(ids)
    found = {index: key(change.unique_id) for index, change in enumerate(changes) if key(change.unique_id) in wanted}
    return list(found) if set(found.values()) == wanted else []


def _by_reason(findings: Findings, kind: LimitKind) -> Iterator[tuple[str, list[str], str]]:
    """Each reason, with the ids of the nodes that have it, and some of their names."""
    groups: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for id, limit in findings.limits(kind):
        groups[limit.reason][id] = limit.label
    for reason, labels in groups.items():
        yield reason, list(labels), some(labels.values(), 3)


def _internal_errors(findings: Findings) -> Iterator[Gap]:
    for error, ids, names in _by_reason(findings, LimitKind.INTERNAL_ERROR):
        message = (
            f"dbt-reach met an error of its own ({error}) while following {names}. This is no fault in your SQL. "
            "Run it again with --debug, and report the traceback."
        )
        yield Gap("internal_error", message, ids, blocks=True)


def _uncompiled(findings: Findings) -> Iterator[Gap]:
    for reason, ids, _ in _by_reason(findings, LimitKind.UNCOMPILED_EDIT):
        names = [findings.project.sides.node(id).name for id in ids]
        command = "dbt compile" if len(names) > 3 else f"dbt compile -s {' '.join(names)}"
        message = (
            f"{count(len(ids), 'edited model')} could not be analysed ({reason}), so anything downstream may break. "
            f"Run `{command}`, and give its manifest to `dbt-reach impact`."
        )
        yield Gap("unanalysed", message, ids, blocks=True)


def _uncompared(edits: Edits) -> Iterator[Gap]:
    if edits.uncompared:
        message = (
            f"{count(len(edits.uncompared), 'model')} could not be compared, for want of compiled SQL: a changed "
            "var would go unseen. Take both manifests from `dbt compile`."
        )
        yield Gap("uncompared", message, sorted(edits.uncompared))


def _unanalysed(findings: Findings) -> Iterator[Gap]:
    for reason, ids, _ in _by_reason(findings, LimitKind.UNANALYSED_EDIT):
        message = (
            f"{count(len(ids), 'edited model')} could not be analysed ({reason}): all that is downstream counts "
            "as changed, and may break."
        )
        yield Gap("unanalysed", message, ids)
    for reason, ids, _ in _by_reason(findings, LimitKind.UNANALYSED_ADDITION):
        message = f"{count(len(ids), 'new model')} could not be analysed ({reason}), and so may not build."
        yield Gap("unanalysed_addition", message, ids)


def _unconfirmed_columns(findings: Findings, report: Assessment) -> Iterator[Gap]:
    """Only those that something reads."""
    limits = findings.limits(LimitKind.UNCONFIRMED_COLUMN)
    read = _columns_read(report) if limits else set()
    columns: defaultdict[str, list[str]] = defaultdict(list)
    for id, limit in limits:
        if (findings.project.sides.node(id).unique_id, limit.reason) in read:
            columns[id].append(limit.reason)
    for id, names in columns.items():
        message = (
            f"{findings.project.sides.node(id).label} now takes {some(names, 3)} by a star from a table that no "
            "catalog lists. If that table lacks one, its readers break. Name the columns, or pass a catalog that has "
            "the table with --catalog."
        )
        yield Gap("unconfirmed_columns", message, [id])


def _columns_read(report: Assessment) -> set[tuple[str, str | None]]:
    """The changed columns that reach anything beyond their own node."""
    readers: list[Affected] = [*report.nodes, *report.cards, *report.exposures]
    found = set()
    for reader in readers:
        own_id = reader.unique_id if isinstance(reader, AffectedNode) else None
        changes = [report.changes[index] for route in reader.routes for index in route.changes]
        found |= {(change.unique_id, change.column) for change in changes if change.unique_id != own_id}
    return found


def _pivots(findings: Findings) -> Iterator[Gap]:
    fix = "Build its parents, run `dbt compile`, and give that manifest to `dbt-reach impact`."
    for id, limit in findings.limits(LimitKind.PIVOT):
        message = f"The columns of {limit.label} may differ: its Jinja queries rows that this change reaches. {fix}"
        yield Gap("queried_columns", message, [id])
    for pivot, ids, names in _by_reason(findings, LimitKind.PIVOT_READER):
        message = (
            f"{names} {'needs' if len(ids) == 1 else 'need'} a column that {pivot} does not have in production. "
            f"{pivot} may gain it from the rows that it queries. {fix}"
        )
        yield Gap("queried_columns", message, ids)


def _unknown_functions(findings: Findings) -> Iterator[Gap]:
    for functions, ids, names in _by_reason(findings, LimitKind.UNKNOWN_FUNCTION):
        message = (
            f"{names} now {'calls' if len(ids) == 1 else 'call'} {functions}, which is not known to the dialect, the "
            "project or production's SQL. The build fails unless the warehouse has it."
        )
        yield Gap("unknown_function", message, ids)


def _build_macros(ids: list[str]) -> Iterator[Gap]:
    if ids:
        names = some((id.rpartition(".")[2] for id in ids), 3)
        message = f"dbt calls {names} when it builds, so any table may change or break."
        if "generate_" in names:
            message += " Compile with production's target to see which tables move."
        yield Gap("build_macro", message, ids)


def _missing_snapshots(locations: Sequence[str], report: Assessment, blocks: bool) -> Iterator[Gap]:
    lead = "Some dashboards were not checked" if report.snapshots else "No dashboard was checked"
    for location in locations:
        message = f"{lead}: {location} does not exist. Run `dbt-reach metabase-extract`."
        yield Gap("snapshot_missing", message, blocks=blocks)


def _cards_within_reach(not_checked: Sequence[NotChecked]) -> Iterator[Gap]:
    cards = [card for card in not_checked if card.within_reach]
    if not cards:
        return
    message = f"This change may reach {count(len(cards), 'card')} that could not be followed."
    if tables := list(dict.fromkeys(table for card in cards for table in card.tables)):
        message += (
            f" To clear those on tables outside dbt ({some(tables, 3)}), say once with --outside-tables which models "
            "each table shows, or that it is unrelated."
        )
    yield Gap("not_checked", message, [card.name for card in cards])


def _stale_snapshots(report: Assessment) -> Iterator[Gap]:
    for status in report.snapshots:
        if status.stale:
            message = f"The {status.label.title()} snapshot {_age(status.age_hours)}, so newer cards were not checked."
            yield Gap("stale_snapshot", f"{message} Extract it again.")
    if report.dbt_snapshot and report.dbt_snapshot.stale:
        message = f"The dbt snapshot {_age(report.dbt_snapshot.age_hours)}, so production may have moved on."
        yield Gap("stale_snapshot", f"{message} Run `dbt-reach dbt-extract` again.")


def _age(hours: float) -> str:
    if hours < 0:
        return "is dated in the future, and may be of any age"
    return f"is {count(int(hours // 24), 'day') if hours >= 48 else count(round(hours), 'hour')} old"
