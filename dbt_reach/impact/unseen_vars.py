"""Vars that git shows to be edited, when production's are not recorded and no compiled SQL shows the edit.

    {% if is_incremental() %} where day > current_date - {{ var('lookback') }} {% endif %}

Compiled in full on both sides, this is the same whatever `lookback` is.
"""

from collections.abc import Collection, Iterator

from dbt_reach.core.phrases import some
from dbt_reach.impact.sides import Sides
from dbt_reach.result.report import Gap


def unseen_var_edits(sides: Sides, edited_vars: Collection[str]) -> Iterator[Gap]:
    recorded = sides.base.inputs
    if not edited_vars or (recorded and recorded.declared):
        return
    edited, readers = frozenset(edited_vars), {}
    for id, node in sides.head.relations.items():
        uses = sides.mentions.of(node)
        if uses.follows_the_run and not _has_other_sql(sides, id) and (names := uses.vars_among(edited)):
            readers[id] = names
    if readers:
        models = some((sides.head.nodes[id].label for id in readers), 3)
        vars = some(sorted(frozenset[str]().union(*readers.values())), 3)
        message = (
            f"This branch edits the var {vars}, which {models} may read in Jinja that was not compiled. Record "
            "production's vars with `dbt-reach dbt-extract --project-dir`, so that both can be rendered."
        )
        yield Gap("uncompared", message, sorted(readers))


def _has_other_sql(sides: Sides, head_id: str) -> bool:
    """For an unedited file, that is the var's doing, and is reported. In an edited one it proves nothing."""
    edit = sides.edits.by_id.get(sides.key(head_id))
    return edit is not None and (edit.old is None or (edit.uncertain and edit.old_sql != edit.new_sql))
