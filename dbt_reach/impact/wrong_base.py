"""Refuses a base whose tables are not the ones that the cards read, since every change would look safe."""

from dbt_reach.bi.queries import Queries
from dbt_reach.core.errors import ReachError
from dbt_reach.core.phrases import some
from dbt_reach.impact.stand_ins import StandIns


def require_production(queries: Queries, stand_ins: StandIns) -> None:
    footings, project = queries.footings, queries.schemas.project
    if any(id.startswith("model.") for id in footings.nodes_read):
        return
    outside = sorted({table.name for table in footings.outside_tables})
    if any(map(stand_ins.shows_dbt, outside)):
        return
    if not footings.nodes_read:
        queries.links.require_match()

    # Sources, and snapshots with a fixed schema, are where they are on any target. Only models tell.
    namesakes = {}
    for table in outside:
        models = [id for id in project.tables.get(table[-1], ()) if id.startswith("model.")]
        if models and len(table) > 1 and not stand_ins.is_accounted_for(table):
            namesakes[".".join(table)] = ".".join(project.locations[models[0]])
    if namesakes:
        raise ReachError(
            f"{project.origin} looks compiled for another target than production's: no "
            f"{queries.snapshot.source.title()} card reads any of its models, and cards read tables of the same names "
            f"in other schemas.\n  Cards read: {some(namesakes, 3)}\n  dbt has:    {some(namesakes.values(), 3)}\n"
            "Give production's artifacts as the base. If those tables have nothing to do with dbt, list them under "
            "`unrelated` in the file that --outside-tables names."
        )
