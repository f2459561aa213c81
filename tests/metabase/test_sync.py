"""Asking Metabase to read the warehouse's schema again."""

import httpx
import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.metabase.extract_settings import Credentials, Settings
from dbt_reach.metabase.sync import sync_databases


def sync(answer, *ids):
    settings = Settings(url="https://metabase.test", database_ids=ids)
    sync_databases(settings, Credentials("key"), transport=httpx.MockTransport(answer))


def test_each_database_is_synced_once():
    asked = []
    sync(lambda request: asked.append(f"{request.method} {request.url.path}") or httpx.Response(204), 2, 3, 2)
    assert asked == ["POST /api/database/2/sync_schema", "POST /api/database/3/sync_schema"]


@pytest.mark.parametrize(
    ("status", "message"), [(404, "there is no database 2"), (403, "Administrators"), (422, "Cannot connect")]
)
def test_a_refusal_is_explained(status, message):
    with pytest.raises(ReachError, match=message):
        sync(lambda _: httpx.Response(status, text="Cannot connect"), 2)
