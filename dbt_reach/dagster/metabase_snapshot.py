"""The asset that stores what Metabase reads. It is the only one that needs a credential."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import dagster as dg

from dbt_reach import api
from dbt_reach.bi import acceptance
from dbt_reach.bi.snapshot import dump_snapshot
from dbt_reach.core import escape
from dbt_reach.core.graph import Precision
from dbt_reach.dagster import coverage
from dbt_reach.dagster.asset_keys import DBT_SNAPSHOT, GROUP, METABASE_SNAPSHOT, PULL_REQUESTS
from dbt_reach.dagster.coverage import RefreshConfig
from dbt_reach.dagster.dashboard_assets import publish_index
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource
from dbt_reach.dagster.user_errors import explained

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
            last_good = store.metabase.latest()
            previous = acceptance.last_good(store.metabase.location(last_good)) if last_good else None
            snapshot = dbt_reach_metabase.extract(project, previous)
            for message in (*snapshot.warnings, *snapshot.blind_spots):
                context.log.warning(message)
            counts = acceptance.counts(snapshot)
            figures = counts | _precision(snapshot)
            problems = acceptance.shortfall(snapshot, dbt_reach_metabase.min_coverage, "`min_coverage`")
            if problems := problems or coverage.falls(counts, store.metabase, config):
                yield coverage.refusal(problems, figures)
                return
            production = dbt_reach.production(project, snapshot)
            broken, reads = _broken_cards_check(production), production.dashboard_reads()
            pointer = store.metabase.publish(dump_snapshot(snapshot), snapshot.generated_at, counts)
            passed = dg.AssetCheckResult(check_name=coverage.NAME, passed=True, metadata=figures)
            yield coverage.published(store.metabase, pointer, figures, passed, broken)
            publish_index(store.lineage, reads, project)
            for pull_request in store.prune(datetime.now(UTC) - timedelta(days=dbt_reach.keep_days)):
                context.instance.delete_dynamic_partition(str(PULL_REQUESTS.name), pull_request)

    return metabase_snapshot


def _precision(snapshot: api.Snapshot) -> dict[str, float]:
    return {
        "coverage": snapshot.coverage,
        "column_precise_cards": snapshot.count(Precision.COLUMN),
        "table_only_cards": snapshot.count(Precision.TABLE),
        "unresolved_cards": snapshot.count(Precision.UNRESOLVED),
    }


def _broken_cards_check(production: api.Production) -> dg.AssetCheckResult:
    broken = production.audit().broken_cards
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
