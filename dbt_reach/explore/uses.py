"""The answer of `dbt-reach uses`: who reads a column or a model, and what dropping it would do to them."""

from dataclasses import replace

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import EVERY_COLUMN, Effect, Input
from dbt_reach.dbt.artifacts import Catalog, CatalogEntry, Node, mapping
from dbt_reach.dbt.project import Project
from dbt_reach.explore.lineage.answer import blind_spots, coarse_notes
from dbt_reach.explore.lineage.find import find
from dbt_reach.explore.lineage.items import Items, dashboard_id, exposure_id
from dbt_reach.explore.lineage.links import LinkIndex
from dbt_reach.explore.lineage.walk import walk
from dbt_reach.result.reading import card_key, is_discovered
from dbt_reach.result.report import Affected, Assessment

_FIRST_KINDS = ("dashboard", "card")
_LAST_KINDS = ("model", "snapshot", "test")


class User(msgspec.Struct, kw_only=True):
    id: str
    """As `lineage --node` takes it."""
    kind: str
    name: str
    url: str | None = None
    direct: bool
    """It reads the column itself, not something that is made from it."""
    if_dropped: Effect | None = None
    """Null when it would return what it returns now."""
    goes_stale: bool = False
    """It would still run, behind a model that fails to build."""
    why: str | None = None


class Uses(msgspec.Struct, kw_only=True):
    name: str
    users: list[User]
    """Dashboards and cards first; within a kind, what would break first."""
    was_tried: bool
    """False when dropping it could not be tried, so that `if_dropped` says nothing."""
    notes: list[str]


def target_of(items: Items, name: str) -> Input:
    """The dbt relation and the column that a name means. The column is `EVERY_COLUMN` for a whole relation."""
    id, column = find(items, name, given_as="")
    if id not in items.project.relations:
        raise ReachError(f"{name!r} is a {items[id].kind}. Give MODEL or MODEL.COLUMN, or ask `dbt-reach lineage`.")
    return id, column


def users_of(index: LinkIndex, target: Input, dropped: Assessment | None = None) -> Uses:
    """`dropped` is the assessment of `without(target)`."""
    items = index.items
    links = walk(index, [target], upstream=False).links
    direct = {link.target[0] for link in links if link.source[0] == target[0]}
    effects = _by_item(dropped) if dropped else {}
    # What only waits behind a model that would fail is no user of the column.
    broken = {id for id, hit in effects.items() if hit.effect is Effect.BREAKS}
    ids = ({link.target[0] for link in links} | broken) - {target[0]}
    users = []
    for id in ids:
        item, hit = items[id], effects.get(id)
        user = User(id=item.name, kind=item.kind, name=item.title, url=item.url, direct=id in direct)
        if hit:
            user.if_dropped, user.why = hit.effect, hit.cause.message
            user.goes_stale = hit.stale_behind is not None
        users.append(user)
    name = items[target[0]].name + ("" if target[1] == EVERY_COLUMN else f".{target[1]}")
    notes = coarse_notes(index, ids) + blind_spots(items)
    if not items.bi:
        notes.append("No cards were looked at. Give their snapshot with --metabase.")
    elif unfollowed := sum(card.within_reach for card in (dropped.not_checked if dropped else ())):
        notes.append(f"{unfollowed:,} more of the cards could not be followed to dbt's tables, and may read it.")
    return Uses(name=name, users=sorted(users, key=_order), was_tried=dropped is not None, notes=notes)


def _order(user: User) -> tuple[int, str, int, bool, str, str]:
    place = _FIRST_KINDS.index(user.kind) if user.kind in _FIRST_KINDS else len(_FIRST_KINDS)
    if user.kind in _LAST_KINDS:
        place += 1 + _LAST_KINDS.index(user.kind)
    harm = user.if_dropped.rank if user.if_dropped else -1
    return place, user.kind, -harm, not user.direct, user.name.casefold(), user.id


def _by_item(report: Assessment) -> dict[str, Affected]:
    found: dict[str, Affected] = {node.unique_id: node for node in report.nodes}
    found |= {card_key(report, card): card for card in report.cards}
    for exposure in report.exposures:
        if is_discovered(exposure):
            found[dashboard_id(report.snapshots[exposure.snapshot or 0].label, exposure.id)] = exposure
        else:
            found[exposure_id(exposure.name)] = exposure
    return found


def without(items: Items, target: Input) -> Project | None:
    """The project as a pull request that drops the target would leave it. None where that cannot be written down."""
    project, (id, column) = items.project, target
    node = project.relations[id]
    section = "sources" if node.resource_type == "source" else "nodes"
    nodes = dict(getattr(project.manifest, section))
    kept = [name for name in items.schemas.relation(id).columns if name != column]
    catalog = None
    if column == EVERY_COLUMN or not kept:
        del nodes[id]
    elif node.sql and items.schemas.relation(id).rest is None:
        nodes[id] = _selecting(node, kept, project)
    elif project.catalog and project.catalog_entry(id) and node.resource_type in ("seed", "source"):
        catalog = _catalog_without(project, project.catalog, id, column)
    else:
        return None
    manifest = msgspec.structs.replace(project.manifest, **{section: nodes})
    return replace(project, manifest=manifest, catalog=catalog, stored_reads={}, folder=None)


def _selecting(node: Node, columns: list[str], project: Project) -> Node:
    """`select a, b from t` becomes `select kept.a from (select a, b from t) as kept`."""
    from dbt_reach.sql.quoting import identifier

    listed = ", ".join(f"kept.{identifier(name, project.dialect)}" for name in columns)

    def wrapped(query: str) -> str:
        return f"select {listed} from (\n{query}\n) as kept"

    return msgspec.structs.replace(node, raw_code=wrapped(node.template), compiled_code=wrapped(node.sql or ""))


def _catalog_without(project: Project, catalog: Catalog, id: str, column: str) -> Catalog:
    section = "sources" if id.startswith("source.") else "nodes"
    entries = getattr(catalog, section)
    columns = mapping(entries[id].columns)
    kept = {name: value for name, value in columns.items() if project.dialect.stored(name) != column}
    entry = CatalogEntry(msgspec.Raw(msgspec.json.encode(kept)))
    return msgspec.structs.replace(catalog, **{section: entries | {id: entry}})
