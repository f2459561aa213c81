"""Which reads of an earlier dbt snapshot still hold, so that an extract binds only what has changed."""

import msgspec

from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.compiled import clean_sql
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.dbt.stored_reads import STORED_READS


def reads_that_hold(earlier: Project, project: Project) -> dict[str, msgspec.Raw]:
    """Both are as a snapshot keeps them. Reads hold if all that binding was given for them is the same."""
    before, now = Schemas(earlier), Schemas(project)
    old, new = earlier.manifest, project.manifest
    same_ground = earlier.dialect == project.dialect and before.catalog_is_stale == now.catalog_is_stale
    if not (earlier.stored_reads and same_ground and (old.macros, old.functions) == (new.macros, new.functions)):
        return {}
    moved = _moved_tables(earlier, project)
    unedited = {id for id in project.nodes if _is_unedited(id, earlier, project, moved)}

    def parents(id: str) -> list[str]:
        return [parent for parent in before.parents(id) if parent != id] if id in unedited else []

    holding = {}
    same_columns: set[str] = set()
    for id in parents_first([*project.relations, *earlier.stored_reads], parents):
        if id not in unedited:
            continue
        same_inputs = same_columns.issuperset(parents(id))
        if same_inputs or now.has_listed_columns(id):
            same_columns.add(id)
        # A name that did not resolve may be excused by a parent's SQL, which is more than its columns.
        if same_inputs and id in earlier.stored_reads and STORED_READS.decode(earlier.stored_reads[id]).resolved:
            holding[id] = earlier.stored_reads[id]
    return holding


def _moved_tables(earlier: Project, project: Project) -> set[str]:
    """The last names of the tables that came, went or changed hands. SQL that mentions one may mean another now."""
    return {name[-1] for _, name in earlier.locations.items() ^ project.locations.items()}


def _is_unedited(id: str, earlier: Project, project: Project, moved: set[str]) -> bool:
    node = project.nodes[id]
    if earlier.nodes.get(id) != node:
        return False
    if id not in project.relations and id not in earlier.stored_reads:  # a plain test, which nothing reads
        return False
    location = project.locations.get(id)
    tables = project.find(location) if location else []
    if any(earlier.catalog_entry(table) != project.catalog_entry(table) for table in tables):
        return False
    if moved:
        text = f"{node.sql} {location}".lower()
        if any(name in text for name in moved):
            return False
    return clean_sql(earlier, node) == clean_sql(project, node)
