"""How a dashboard or a declared exposure becomes an asset spec."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dagster as dg

from dbt_reach.core import escape
from dbt_reach.core.graph import EVERY_COLUMN

# Dagster refuses to load an owner that is neither an address of this form nor a team.
_ADDRESS = re.compile(r"[A-Za-z0-9][A-Za-z0-9._%+-]*@[A-Za-z0-9.-]+\.[A-Za-z]{2,7}")
_READS_AS_MARKDOWN = re.compile(r"[\\`*~<\[@|]|\b_|_\b|&#?\w+;|://|www\.|^\s*(?:[#>+=-]|\d+[.)](?:\s|$))|^\s")
_LONGEST_SLUG = 63


@dataclass(frozen=True, kw_only=True)
class DashboardData:
    source: str
    """`metabase` or `declared`."""
    kind: str
    id: str
    name: str
    url: str | None
    owner: Mapping[str, str]
    meta: Mapping[str, Any]
    reads: Mapping[str, list[str]]
    """Columns by dbt unique id. `*` stands for columns that are not known one by one."""
    dbt_keys: Mapping[str, dg.AssetKey]
    """The asset of each dbt node that has one, by unique id."""

    @property
    def slug(self) -> str:
        """The name in the characters that a key, group or tag may hold: `Sales & Ops (EU)` gives `Sales_Ops_EU`."""
        unaccented = "".join(c for c in unicodedata.normalize("NFKD", self.name) if not unicodedata.combining(c))
        return "_".join(re.findall(r"[A-Za-z0-9]+", unaccented))[:_LONGEST_SLUG]


class DashboardTranslator:
    """Override `get_asset_spec` to change a dashboard's key, group, owners or tags."""

    def get_asset_spec(self, data: DashboardData) -> dg.AssetSpec:
        """Keyed by id, so that a renamed dashboard keeps its history.

        Dagster's search and its graph show only keys and groups, so each dashboard has a group named after it.
        """
        reads = [(data.dbt_keys[id], columns) for id, columns in data.reads.items() if id in data.dbt_keys]
        columns = {f"{key.path[-1]}.{column}": (key, column) for key, names in reads for column in names}
        url = escape.web_address(data.url)
        metadata = {
            "title": data.name,
            "url": url and dg.MetadataValue.url(url),
            "owner": ", ".join(data.owner.values()),
            "meta": data.meta and dg.MetadataValue.json(data.meta),
            "dbt_nodes_without_an_asset": len(data.reads) - len(reads),
            "dagster/column_schema": dg.TableSchema([dg.TableColumn(name, type="") for name in columns]),
            "dagster/column_lineage": dg.TableColumnLineage(
                {name: [dg.TableColumnDep(*read)] for name, read in columns.items() if read[1] != EVERY_COLUMN}
            ),
        }
        return dg.AssetSpec(
            key=[data.source, data.kind, data.id],
            deps={key for key, _ in reads},
            description=_description(data.name),
            group_name=f"{data.source}/{data.slug}" if data.slug else data.source,
            kinds={data.source, data.kind},
            owners=_owners(data.owner),
            metadata={name: value for name, value in metadata.items() if value},
        )


def _description(title: str) -> str:
    """The catalog shows a description as it is, and the asset's page as Markdown, so an escape would show in one."""
    title = escape.terminal(title)
    return escape.markdown_code(title) if _READS_AS_MARKDOWN.search(title) else title


def _owners(owner: Mapping[str, str]) -> list[str]:
    given = (owner.get("email") or owner.get("name") or "").removeprefix("team:")
    if _ADDRESS.fullmatch(given):
        return [given]
    team = re.sub(r"\W+", "_", given).strip("_")
    return [f"team:{team}"] if team else []
