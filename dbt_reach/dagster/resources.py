"""Settings and credentials. Dagster resolves a resource only in the steps that use it."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import ConfigDict, Field

from dbt_reach import api
from dbt_reach.dagster.failures import explained
from dbt_reach.dagster.keys import COMMIT_TAG
from dbt_reach.deployment.has_sql import require_compiled_edits
from dbt_reach.deployment.layout import Store
from dbt_reach.metabase.extract_settings import Credentials, Settings

if TYPE_CHECKING:
    import httpx


# By default a misspelt field is ignored, and `polcy=` would switch the policy off. An error must not quote a secret.
_STRICT = ConfigDict(extra="forbid", hide_input_in_errors=True)


def _secret(description: str) -> Any:
    """A field that stays out of the UI and of `repr`, even when it is given a literal."""
    return Field(default=None, description=description, repr=False, json_schema_extra={"dagster__is_secret": True})


class DbtReachResource(dg.ConfigurableResource["DbtReachResource"]):
    """The store, and how pull requests are judged. It holds no credential."""

    model_config = _STRICT

    store: str = Field(description="A folder that every step can reach, or an s3:// or gs:// URL.")
    policy: str | None = Field(default=None, description="The policy file. It is never taken from a pull request.")
    exposures: str | None = Field(default=None, description="A YAML file of declared exposures.")
    fail_on: str = Field(default="block", description="What shuts the gate: a value of `impact --fail-on`.")
    overrides: bool = Field(default=True, description="Whether the override pragmas in models count.")
    stale_after_hours: float = Field(default=24, ge=1 / 60, description="The age past which a snapshot is stale.")
    keep_days: int = Field(default=30, gt=0, description="How long old snapshots and quiet pull requests are kept.")

    @property
    def stale_after(self) -> timedelta:
        return timedelta(hours=self.stale_after_hours)

    def open_store(self) -> Store:
        return Store(self.store)

    def assess(self, head: api.Project) -> tuple[api.Report, dict[str, str]]:
        """The report against the stored snapshots, and their digests."""
        store = self.open_store()
        dbt, metabase = store.production(), store.metabase.latest()
        report = api.impact(
            api.load_dbt_snapshot(store.dbt.location(dbt)),
            head,
            metabase=store.metabase.location(metabase) if metabase else None,
            exposures=self.exposures,
            policy=self.policy,
            fail_on=self.fail_on,
            overrides=self.overrides,
            stale_after=self.stale_after,
        )
        require_compiled_edits(report, head)
        return report, {"dbt": dbt.digest} | ({"metabase": metabase.digest} if metabase else {})

    def require_approval(self, context: dg.AssetExecutionContext | dg.OpExecutionContext) -> str:
        """Returns the commit that this run may deploy, or fails the step.

        Call it first in anything that deploys: Dagster lets an asset be launched without its upstream assets.
        """
        pull_request = context.partition_key if context.has_partition_key else context.run.tags.get("dagster/partition")
        if pull_request is None:
            raise dg.Failure(
                "This run names no pull request, so nothing is approved. Partition the asset by "
                "dbt_reach.dagster.PULL_REQUESTS, or call require_approval_of(pull_request, commit).",
                allow_retries=False,
            )
        return self.require_approval_of(pull_request, context.run.tags.get(COMMIT_TAG))

    def require_approval_of(self, pull_request: str, commit: str | None = None) -> str:
        """The same, for a run that is not partitioned by pull request."""
        with explained(allow_retries=False):
            return self.open_store().require_approval(pull_request, commit).commit


class MetabaseResource(dg.ConfigurableResource["MetabaseResource"]):
    """How to reach Metabase and what to read: the options of `dbt-reach metabase-extract`."""

    model_config = _STRICT

    url: str
    database_ids: list[int]
    api_key: str | None = _secret("An admin's API key.")
    username: str | None = _secret("With `password`, in place of an API key.")
    password: str | None = _secret("With `username`, in place of an API key.")
    headers: dict[str, str] | None = _secret("Extra request headers, as for a proxy.")
    dashboard_meta_file: str | None = None
    include_archived: bool = False
    exclude_personal: bool = False
    unused_days: int | None = None
    partial_access: bool = False
    dbt_databases: dict[str, str] = Field(default={}, description="By database id, the dbt database that it opens.")
    search_paths: dict[str, list[str]] = Field(default={}, description="By database id, the schemas of bare names.")
    timeout: float = Settings.timeout
    ca_bundle: str | None = None
    min_coverage: float = Field(default=0.8, ge=0, le=1, description="The share of cards that must resolve.")

    def extract(self, project: api.Project) -> api.Snapshot:
        from dbt_reach.metabase.extract import extract  # the steps of a pull request never load the client

        settings = Settings(
            url=self.url,
            database_ids=self.database_ids,
            meta_file=self.dashboard_meta_file,
            include_archived=self.include_archived,
            exclude_personal=self.exclude_personal,
            unused_days=self.unused_days,
            partial_access=self.partial_access,
            dbt_databases={int(id): database for id, database in self.dbt_databases.items()},
            search_paths={int(id): schemas for id, schemas in self.search_paths.items()},
            timeout=self.timeout,
            ca_bundle=self.ca_bundle,
        )
        credentials = Credentials(self.api_key, self.username, self.password, self.headers or {})
        return extract(settings, credentials, project, transport=self.transport())

    def transport(self) -> "httpx.BaseTransport | None":
        """Override this to replace the network."""
        return None


class SlackResource(dg.ConfigurableResource["SlackResource"]):
    """Where a policy's `notify` actions go."""

    model_config = _STRICT

    token: str | None = _secret("A bot token, which posts to each action's `target`.")
    webhook_url: str | None = _secret("In place of a token: an incoming webhook, which posts to its own channel.")
    dagster_url: str | None = Field(default=None, description="The Dagster UI, so that messages link to the run.")

    def transport(self) -> "httpx.BaseTransport | None":
        """Override this to replace the network."""
        return None
