"""Who still reads a model that a pull request gives a `deprecation_date`."""

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.explore.lineage.items import Items
from dbt_reach.result.verdict import Reader, Retirement


def newly_deprecated(base: Project, head: Project) -> list[Node]:
    dated = (node for node in head.relations.values() if node.deprecation_date and node.unique_id in base.relations)
    return [node for node in dated if node.deprecation_date != base.relations[node.unique_id].deprecation_date]


def retirement(node: Node, items: Items, head: Project) -> Retirement:
    """Its readers are those that name it, and the dashboards of such cards. A model that moves off it is none."""
    found = [id for id in items.children.get(node.unique_id, []) if _still_reads(id, node, items, head)]
    added = (id for id, child in head.relations.items() if node.unique_id in child.parents and id not in found)
    new_readers = [Reader(kind=head.relations[id].resource_type, name=head.relations[id].label) for id in added]
    for id in found:  # the list grows, as cards are built on cards
        if items[id].kind == "card":
            found += [reader for reader in items.children.get(id, []) if reader not in found]
    readers = [Reader(kind=items[id].kind, name=items[id].title, url=items[id].url) for id in found] + new_readers
    readers.sort(key=lambda reader: (reader.kind != "dashboard", reader.kind, reader.name.casefold()))
    date = (node.deprecation_date or "").partition("T")[0]
    return Retirement(unique_id=node.unique_id, name=node.label, date=date, readers=readers)


def _still_reads(id: str, node: Node, items: Items, head: Project) -> bool:
    if id == node.unique_id:
        return False
    if id not in items.project.relations:
        return True
    if id not in head.relations:
        return False
    names_it_outright = node.unique_id not in items.project.relations[id].parents
    return names_it_outright or node.unique_id in head.relations[id].parents
