"""What an answer could not check. A gap raises the verdict to warn; a note does not."""

from collections.abc import Iterator

from dbt_reach.bi.snapshot import Snapshot
from dbt_reach.core.phrases import count, some
from dbt_reach.dbt.project import Project
from dbt_reach.edits.finder import Edits
from dbt_reach.impact.ledger import Ledger
from dbt_reach.result.report import Gap


def dbt_gaps(edits: Edits, unanalysed: dict[str, str]) -> Iterator[Gap]:
    if edits.uncompared:
        yield Gap(
            "uncompared",
            f"{count(len(edits.uncompared), 'model')} could not be compared, for want of compiled SQL: a changed "
            "var would go unseen. Take both manifests from `dbt compile`.",
            sorted(edits.uncompared),
        )
    for reason in dict.fromkeys(unanalysed.values()):
        ids = [id for id, why in unanalysed.items() if why == reason]
        message = f"{count(len(ids), 'edited model')} could not be analysed ({reason}): all that is downstream counts "
        yield Gap("unanalysed", message + "as changed, and may break.", ids)


def macro_gaps(macros: list[str]) -> Iterator[Gap]:
    if macros:
        names = some((id.rpartition(".")[2] for id in macros), 3)
        advice = " Compile with production's target to see which tables move." if "generate_" in names else ""
        yield Gap("build_macro", f"dbt calls {names} when it builds, so any table may change or break.{advice}", macros)


def snapshot_gaps(snapshot: Snapshot | None, missing: str | None, is_additive: bool) -> Iterator[Gap]:
    if missing:
        yield Gap(
            "snapshot_missing", f"No dashboard was checked: {missing} does not exist. Run `dbt-reach metabase-extract`."
        )
    if snapshot and not is_additive:
        yield from (Gap("blind_spot", message) for message in snapshot.blind_spots)


def notes(base: Project, head: Project, edits: Edits, ledger: Ledger, unbound_cards: int) -> Iterator[str]:
    unbound_models = len(ledger.unbound_models)
    if ledger.unchecked_additions:
        yield f"These new models could not be analysed, so may not build: {some(ledger.unchecked_additions, 3)}."
    if edits.assumed_same:
        yield (
            f"{count(len(edits.assumed_same), 'model')} that use vars are not compiled in the head, and are taken "
            "to be unchanged."
        )
    unbound = [count(number, noun) for number, noun in ((unbound_models, "model"), (unbound_cards, "card")) if number]
    if unbound:
        yield f"{' and '.join(unbound)} on a table with new columns could not be checked against them."
    seeds = [
        n.label
        for n in head.relations.values()
        if n.resource_type == "seed" and n.checksum and n.checksum.name == "path"
    ]
    if seeds:
        yield f"dbt does not checksum large seeds, so an edit to these would go unseen: {some(seeds, 3)}."
    if edits.by_id and not base.catalog:
        yield "There is no base catalog, so the columns and types of sources are not known."
