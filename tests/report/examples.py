"""The four pull requests whose reports docs/reports.md shows. `python -m tests.report.examples` rewrites them there."""

import re
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from dbt_reach import api
from tests import projects
from tests.metabase import instances as mb

PAGE = Path(__file__).parents[2] / "docs" / "reports.md"
SOURCES = {
    "orders": "id integer, region_id integer, amount decimal, status varchar, ordered_at date",
    "regions": "id integer, name varchar",
    "payments": "id integer, order_id integer, method varchar",
}
ORDERS = """\
select
    o.id as order_id,
    o.amount as revenue,
    o.status,
    o.ordered_at
from {{ source('raw', 'orders') }} o
"""
MODELS = {
    "regions": "select id, name from {{ source('raw', 'regions') }}",
    "payments": "select id, order_id, method from {{ source('raw', 'payments') }}",
    "orders": ORDERS,
    "unique_regions_id": {
        "resource_type": "test",
        "depends_on": {"nodes": ["model.shop.regions"], "macros": []},
        "attached_node": "model.shop.regions",
        "test_metadata": {"name": "unique", "kwargs": {"column_name": "id"}},
        "config": {"severity": "ERROR", "error_if": "!= 0", "fail_calc": "count(*)", "where": None},
    },
}


def joined(column, join):
    return ORDERS.replace("o.ordered_at", f"o.ordered_at,\n    {column}") + join


PULL_REQUESTS = {
    "lookup": joined("r.name as region", "left join {{ ref('regions') }} r on r.id = o.region_id"),
    "fan-out": joined("p.method", "left join {{ ref('payments') }} p on p.order_id = o.id"),
    "filter": ORDERS + "where o.amount > 0",
    "rename": ORDERS.replace("as revenue", "as net_revenue"),
}


def metabase():
    def card(id, name, sql, used, **keys):
        return mb.card(id, mb.native(sql), name=name, last_used_at=f"{used}T09:00:00Z", **keys)

    monthly = (
        "select date_trunc('month', ordered_at) as month, sum(revenue) as revenue from analytics.orders group by 1"
    )
    return mb.instance(
        card(1, "Revenue by month", monthly, "2025-12-31"),
        card(2, "Orders by status", "select status, count(*) as n from analytics.orders group by 1", "2025-12-31"),
        card(
            3,
            "Large orders",
            "select order_id from analytics.orders where revenue > 500",
            "2025-03-14",
            collection_id=9,
        ),
        card(4, "Payment methods", "select method, count(*) as n from analytics.payments group by 1", "2025-12-30"),
        dashboards=[
            mb.dashboard(1, 1, 2, name="Sales", last_viewed_at="2025-12-31T09:00:00Z"),
            mb.dashboard(2, 4, name="Cash", last_viewed_at="2025-12-30T09:00:00Z"),
        ],
        collections=[{"id": 9, "name": "Mine", "location": "/", "personal_owner_id": 1}],
    )


def reports():
    """By the name of its pull request, and its format."""
    with TemporaryDirectory() as folder:
        base = projects.project(Path(folder, "base"), MODELS, SOURCES)
        snapshot = mb.snapshot_of(metabase(), base, url="https://metabase.example.com")
        snapshot.generated_at = datetime(2026, 1, 1, 6, tzinfo=UTC)
        production = api.Production(base, metabase=snapshot)
        found = {}
        for name, sql in PULL_REQUESTS.items():
            head = projects.project(Path(folder, name), MODELS | {"orders": sql}, SOURCES)
            report = production.impact(head, now=datetime(2026, 1, 1, 9, tzinfo=UTC))
            found |= {(name, format): production.render(report, format, head) for format in ("text", "markdown")}
        return found


def with_real_output(page):
    """Fills each block that opens as in `````text rename."""
    for (name, format), output in reports().items():
        block = re.compile(rf"(?<=^`````{format} {name}\n).*?(?=^`````$)", re.DOTALL | re.MULTILINE)
        before, after = block.split(page, maxsplit=1)
        page = before + output + after
    return page


if __name__ == "__main__":
    PAGE.write_text(with_real_output(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
