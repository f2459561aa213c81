"""The asset that stores what Metabase reads. It is the only one that needs a credential."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import dagster as dg

from dbt_reach import api
from dbt_reach.bi.queries import Queries
from dbt_reach.bi.snapshot import dump_snapshot
from dbt_reach.core import escape
from dbt_reach.core.graph import Precision
from dbt_reach.dagster import coverage
from dbt_reach.dagster.coverage import RefreshConfig
from dbt_reach.dagster.dashboard_assets import publish_index
from dbt_reach.dagster.failures import explained
from dbt_reach.dagster.keys import DBT_SNAPSHOT, GROUP, METABASE_SNAPSHOT, PULL_REQUESTS
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource
from dbt_reach.dbt.schemas import Schemas
from dbt_reach.explore.audit import broken_cards

_BROKEN_CARDS = "broken_cards"
_CARDS_LISTED = 50


def build_metabase_snapshot(freshness: dg.FreshnessPolicy) -> dg.AssetsDefinition:
    @dg.asset(
        key=METABASE_SNAPSHOT,
        deps=[DBT_SNAPSHOT],
        group_name=GROUP,
        kinds={"metabase"},
        output_required=False,
        freshness_policy=freshness,
        check_specs=[
            coverage.check_spec(METABASE_SNAPSHOT, "Enough cards resolve, and no count has fallen sharply."),
            dg.AssetCheckSpec(_BROKEN_CARDS, asset=METABASE_SNAPSHOT, description="Every card runs on production."),
        ],
    )
    def metabase_snapshot(
        context: dg.AssetExecutionContext,
        config: RefreshConfig,
        dbt_reach: DbtReachResource,
        dbt_reach_metabase: MetabaseResource,
    ) -> Iterator[Any]:
        """The tables and columns that each card and dashboard reads."""
        with explained():
            store = dbt_reach.open_store()
            project = api.load_dbt_snapshot(store.dbt.location(store.production()))
            snapshot = dbt_reach_metabase.extract(project)
            for message in (*snapshot.warnings, *snapshot.blind_spots):
                context.log.warning(message)
            queries = Queries(snapshot, Schemas(project))
            counts = _counts(snapshot)
            figures = counts | _precision(snapshot)
            broken = _broken_cards_check(queries)
            problems = _shortfall(snapshot, dbt_reach_metabase.min_coverage)
            if problems := problems or coverage.falls(counts, store.metabase, config):
                yield from (broken, coverage.refusal(problems, figures))
                return
            queries.links.require_match()
            pointer = store.metabase.publish(dump_snapshot(snapshot), snapshot.generated_at, counts)
            passed = dg.AssetCheckResult(check_name=coverage.NAME, passed=True, metadata=figures)
            yield coverage.published(store.metabase, pointer, figures, passed, broken)
            publish_index(store.lineage, queries, dbt_reach.exposures)
            for pull_request in store.prune(datetime.now(UTC) - timedelta(days=dbt_reach.keep_days)):
                context.instance.delete_dynamic_partition(str(PULL_REQUESTS.name), pull_request)

    return metabase_snapshot


def _counts(snapshot: api.Snapshot) -> dict[str, int]:
    return {
        "cards": sum(card.listed for card in snapshot.cards),
        "dashboards": sum(dashboard.kind == "dashboard" for dashboard in snapshot.dashboards),
    }


def _precision(snapshot: api.Snapshot) -> dict[str, float]:
    return {
        "coverage": snapshot.coverage,
        "column_precise_cards": snapshot.count(Precision.COLUMN),
        "table_only_cards": snapshot.count(Precision.TABLE),
        "unresolved_cards": snapshot.count(Precision.UNRESOLVED),
    }


def _shortfall(snapshot: api.Snapshot, floor: float) -> list[str]:
    if not any(card.listed for card in snapshot.cards):
        return ["Metabase gave no cards. Check `database_ids`, and what the API key's group may see."]
    if snapshot.coverage < floor:
        return [f"{snapshot.coverage:.1%} of the cards resolve, under the `min_coverage` of {floor:.1%}."]
    return []


def _broken_cards_check(queries: Queries) -> dg.AssetCheckResult:
    broken = broken_cards(queries)
    lines = []
    for card in broken[:_CARDS_LISTED]:
        name, url = escape.markdown(card.name), escape.web_address(card.url)
        lines.append(f"- {f'[{name}]({url})' if url else name}: {escape.markdown(card.message)}")
    return dg.AssetCheckResult(
        check_name=_BROKEN_CARDS,
        passed=not broken,
        severity=dg.AssetCheckSeverity.WARN,
        description="Some cards fail on production already. `dbt-reach audit` lists them all." if broken else None,
        metadata={"broken_cards": len(broken)} | ({"cards": dg.MetadataValue.md("\n".join(lines))} if broken else {}),
    )
