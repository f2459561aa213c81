"""Has Metabase read a warehouse's tables and columns again."""

import httpx
import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.metabase.client import Client, RefusedError
from dbt_reach.metabase.extract_settings import Credentials, Settings


def sync_databases(
    settings: Settings, credentials: Credentials, *, transport: httpx.BaseTransport | None = None
) -> None:
    """Starts a schema sync of each of the settings' databases. Metabase finishes it in the background."""
    with Client(settings, credentials, transport) as client:
        for id in dict.fromkeys(settings.database_ids):
            start_sync(client, id)


def start_sync(client: Client, database_id: int) -> None:
    try:
        client.post(f"database/{database_id}/sync_schema", {}, msgspec.Raw)
    except RefusedError as error:
        if error.status == 404:
            raise ReachError(f"{client.base_url}: there is no database {database_id}. Check --database-id.") from None
        raise
