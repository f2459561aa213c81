"""What an answer could not check. A gap raises the verdict; a note does not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.phrases import count, some
from dbt_reach.dbt.project import Project
from dbt_reach.edits.edit import Edits
from dbt_reach.impact.delta import LimitKind
from dbt_reach.impact.findings import Findings
from dbt_reach.result.report import Gap


def gaps(findings: Findings, missing_snapshots: Sequence[str], is_additive: bool) -> Iterator[Gap]:
    edits = findings.project.sides.edits
    yield from _internal_errors(findings)
    yield from _uncompared(edits)
    yield from _unanalysed(findings)
    yield from _build_macros(edits.build_macros)
    for unchecked in edits.unchecked:
        yield Gap(unchecked.kind, unchecked.message, unchecked.subjects, unchecked.blocks)
    for missing in missing_snapshots:
        yield _missing_snapshot(missing, is_the_only=len(missing_snapshots) == 1 and not findings.bi)
    if not is_additive:
        for followed in findings.bi:
            yield from _blind_spots(followed.queries.snapshot)


def _internal_errors(findings: Findings) -> Iterator[Gap]:
    if errors := findings.limits(LimitKind.INTERNAL_ERROR):
        names = some((limit.label for limit in errors.values()), 3)
        kinds = ", ".join(sorted({limit.reason for limit in errors.values()}))
        message = (
            f"dbt-reach met an error of its own ({kinds}) while following {names}. This is no fault in your SQL. "
            "Run it again with --debug, and report the traceback."
        )
        yield Gap("internal_error", message, list(errors), blocks=True)


def _uncompared(edits: Edits) -> Iterator[Gap]:
    if edits.uncompared:
        message = (
            f"{count(len(edits.uncompared), 'model')} could not be compared, for want of compiled SQL: a changed "
            "var would go unseen. Take both manifests from `dbt compile`."
        )
        yield Gap("uncompared", message, sorted(edits.uncompared))


def _unanalysed(findings: Findings) -> Iterator[Gap]:
    by_reason = defaultdict(list)
    for id, limit in findings.limits(LimitKind.UNANALYSED_EDIT).items():
        by_reason[limit.reason].append(id)
    for reason, ids in by_reason.items():
        message = (
            f"{count(len(ids), 'edited model')} could not be analysed ({reason}): all that is downstream counts "
            "as changed, and may break."
        )
        yield Gap("unanalysed", message, ids)


def _build_macros(ids: list[str]) -> Iterator[Gap]:
    if ids:
        names = some((id.rpartition(".")[2] for id in ids), 3)
        message = f"dbt calls {names} when it builds, so any table may change or break."
        if "generate_" in names:
            message += " Compile with production's target to see which tables move."
        yield Gap("build_macro", message, ids)


def _missing_snapshot(location: str, is_the_only: bool) -> Gap:
    lead = "No dashboard was checked" if is_the_only else "Some dashboards were not checked"
    return Gap("snapshot_missing", f"{lead}: {location} does not exist. Run `dbt-reach metabase-extract`.")


def _blind_spots(snapshot: Snapshot) -> Iterator[Gap]:
    for message in snapshot.blind_spots:
        yield Gap("blind_spot", message)


def notes(findings: Findings) -> Iterator[str]:
    edits = findings.project.sides.edits
    if additions := findings.limits(LimitKind.UNANALYSED_ADDITION):
        names = some((limit.label for limit in additions.values()), 3)
        yield f"These new models could not be analysed, so may not build: {names}."
    if edits.assumed_same:
        yield (
            f"{count(len(edits.assumed_same), 'model')} that use vars are not compiled in the head, and are taken "
            "to be unchanged."
        )
    yield from _new_columns_untried(findings)
    if seeds := _large_seeds(edits.head):
        yield f"dbt does not checksum large seeds, so an edit to these would go unseen: {some(seeds, 3)}."
    if edits.by_id and not edits.base.catalog:
        yield "There is no base catalog, so the columns and types of sources are not known."
    yield from edits.notes


def _new_columns_untried(findings: Findings) -> Iterator[str]:
    ids = findings.limits(LimitKind.NEW_COLUMNS_UNTRIED).keys()
    models = len(ids & findings.project.sides.head_nodes.keys())
    counts = [count(number, noun) for number, noun in ((models, "model"), (len(ids) - models, "card")) if number]
    if counts:
        yield f"{' and '.join(counts)} on a table with new columns could not be checked against them."


def _large_seeds(project: Project) -> list[str]:
    seeds = (node for node in project.relations.values() if node.resource_type == "seed")
    return [seed.label for seed in seeds if seed.checksum and seed.checksum.name == "path"]
