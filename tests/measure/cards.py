"""A BI snapshot, and a stand-in for Metabase's compiler, from a few lines of SQL."""

import re
from datetime import UTC, datetime

from dbt_reach.bi import snapshot as bi
from dbt_reach.core.graph import Precision


def default_view(sql):
    return re.sub(r"\[\[.*?\]\]", "", sql)


def snapshot_of(cards, dialect, dashboards=()):
    """`cards` maps an id to SQL, in which `[[...]]` is an optional clause."""
    filtered = {id: sql.replace("[[", "").replace("]]", "") for id, sql in cards.items()}
    return bi.Snapshot(
        format=bi.FORMAT,
        version=bi.VERSION,
        source="metabase",
        generated_at=datetime.now(UTC),
        base_url="https://bi.example.com",
        connections=[bi.Connection(id="1", dialect=dialect, database="warehouse", search_path=["analytics"])],
        queries=[bi.Query(id=id, connection="1", sql=sql) for id, sql in filtered.items()],
        cards=[bi.Card(id=id, name=id, queries=[id], precision=Precision.COLUMN) for id in cards],
        dashboards=list(dashboards),
    )
