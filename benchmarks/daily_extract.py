"""How much a daily `metabase-extract` saves when 1% of the cards have changed, and that it writes the same snapshot.

    python -m benchmarks.daily_extract FOLDER

FOLDER is a generated workload, with `base/manifest.json` and `instance.json`. Replies come from memory, so the figures
are CPU seconds of this process, with no network and no workers.
"""

import json
import os
import sys
import time
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs

import httpx
import msgspec

from dbt_reach.bi.analysis import Analysis
from dbt_reach.metabase.dbt_tables import load_tables
from dbt_reach.metabase.extract import extract
from dbt_reach.metabase.extract_settings import Credentials, Settings
from tests.fake_metabase import Api, Refusal


def transport(instance):
    api = Api(instance)

    @cache
    def reply(path, query):
        try:
            return 200, json.dumps(api.get(path, parse_qs(query))).encode()
        except Refusal as refusal:
            return refusal.args[0], b""

    def answer(request):
        status, body = reply(request.url.path, request.url.query.decode())
        return httpx.Response(status, content=body)

    return httpx.MockTransport(answer)


def timed(project, network, previous=None):
    """The snapshot, the seconds in all, and those spent on binding or on finding that there was no need."""
    analyse, binding = Analysis.analyse, 0.0

    def counted(self, query):
        nonlocal binding
        start = time.thread_time()
        found = analyse(self, query)
        binding += time.thread_time() - start
        return found

    Analysis.analyse, start = counted, time.process_time()
    settings = Settings(url="http://metabase.test", database_ids=[2])
    snapshot = extract(settings, Credentials("key"), project, previous=previous, transport=network)
    Analysis.analyse = analyse
    return snapshot, time.process_time() - start, binding


def edit_one_card_in_a_hundred(instance):
    native = [card["dataset_query"]["native"] for card in instance["cards"] if "native" in card["dataset_query"]]
    number = len(instance["cards"]) // 100
    for query in native[:: len(native) // number][:number]:
        query["query"] = f"select * from ({query['query']}\n) as edited limit 7"


def main(folder):
    os.environ["DBT_REACH_WORKERS"] = "0"
    project = load_tables(folder / "base", None, None)
    instance = json.loads((folder / "instance.json").read_text())
    yesterday = timed(project, transport(instance))[0]
    edit_one_card_in_a_hundred(instance)
    network = transport(instance)
    timed(project, network, yesterday)  # so that every reply is ready
    (full, full_all, full_binding), (daily, daily_all, daily_binding) = (
        timed(project, network),
        timed(project, network, yesterday),
    )
    print(
        f"Binding:     {full_binding:.2f} s in full, {daily_binding:.2f} s daily, {full_binding / daily_binding:.1f}x"
    )
    print(f"The extract: {full_all:.2f} s in full, {daily_all:.2f} s daily, {full_all / daily_all:.1f}x")
    daily.generated_at = full.generated_at
    is_same = msgspec.json.encode(daily) == msgspec.json.encode(full)
    print("The snapshots are the same." if is_same else "THE SNAPSHOTS DIFFER.")
    return int(not is_same)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
