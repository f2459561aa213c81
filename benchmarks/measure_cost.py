"""What `measure` costs a PostgreSQL server with 2 million rows, beside a build with the cards run before and after.

The build is the least that could answer the question: only the edited model and what follows it, in full, with their
tests, and only the cards that the report lists. Needs Linux, and `python -m benchmarks.accuracy --set gyms` run once.
"""

import argparse
import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from .accuracy.__main__ import BUILT
from .accuracy.trees import Site, running_site
from .speed.measure import heading, row

MORE_ROWS = """
insert into app.members
select n, 1 + n % 8, 'member' || n || '@example.com', 'active', 'friend', false,
       timestamp '2024-06-01' + n * interval '9 minutes', timestamp '2025-04-01'
from generate_series(1001, 51000) as n;
insert into app.subscriptions
select n, 1001 + n % 50000, (array['basic', 'plus', 'all_in'])[1 + n % 3], date '2024-07-01' + n % 270
from generate_series(1001, 101000) as n;
insert into app.payments
select n, 1001 + n * 13 % 100000, 1999 + n * 37 % 4000,
       case when n % 11 = 0 then 'failed' when n % 17 = 0 then 'refunded' else 'paid' end,
       (array['card', 'debit', 'cash'])[1 + n % 7 % 3], timestamp '2023-01-01' + (n - 2000) * interval '30 seconds'
from generate_series(2001, 2002000) as n;
analyze;
"""
EDITED = "models/staging/stg_payments.sql"
FILTERS = {"rows move": "where method <> 'cash'", "nothing moves": "where method <> 'cheque'"}


def server_seconds(postmaster: int) -> float:
    """Of the server's processes, alive or ended."""
    time.sleep(1)  # for the backends of closed connections to end
    children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in (postmaster, *children))
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


def cost(site: Site, work: Callable[[], object]) -> float:
    postmaster = site.workspace.warehouse.server.pid
    before = server_seconds(postmaster)
    work()
    return server_seconds(postmaster) - before


def run_cards(site: Site, twins: list[str]) -> None:
    with site.workspace.warehouse.cursor() as cursor:
        cursor.execute("set search_path = marts")
        for sql in twins:
            cursor.execute(sql)


def compare(site: Site, twins: dict[str, str], name: str, condition: str) -> None:
    tree, report = site.checkout.tree, {}
    original = (tree / EDITED).read_text()
    (tree / EDITED).write_text(f"{original}{condition}\n")

    def measure() -> None:
        command = [*site.measure, "--format=json", "--fail-on=none", "--time-limit=3000", "--budget=9000"]
        report.update(json.loads(subprocess.run(command, cwd=tree, capture_output=True, check=True).stdout))

    def build() -> None:
        cards = [twins[f"card:{card['id']}"] for card in report["cards"]]
        run_cards(site, cards)
        subprocess.run(["dbt", "build", "-q", "--full-refresh", "-s", "stg_payments+"], cwd=tree, check=True)
        run_cards(site, cards)

    site.workspace.warehouse.restore("production")
    measuring, building = cost(site, measure), cost(site, build)
    outcomes = Counter(card["measured"]["outcome"] for card in report["cards"])
    row(name, dict(outcomes), f"{measuring:.1f}", f"{building:.1f}", f"{measuring / building:.2f}")
    (tree / EDITED).write_text(original)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", type=Path, default=BUILT.with_name("gyms"), help="the built `gyms` set")
    built = parser.parse_args().set
    twins = json.loads((built / "twins.json").read_text())
    with running_site(["dbt-reach"], built, MORE_ROWS) as site:
        warehouse = site.workspace.warehouse
        warehouse.server.execute("vacuum analyze", warehouse.database)
        warehouse.save("production")
        heading("Pull request", "Cards", "measure, server CPU s", "Build and cards twice", "Ratio")
        for name, condition in FILTERS.items():
            compare(site, twins, name, condition)


if __name__ == "__main__":
    main()
