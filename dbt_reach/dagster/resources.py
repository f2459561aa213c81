"""Settings and credentials. Dagster resolves a resource only in the steps that use it."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import ConfigDict, Field

from dbt_reach import api
from dbt_reach.bi.acceptance import MIN_COVERAGE
from dbt_reach.dagster.asset_keys import COMMIT_TAG
from dbt_reach.dagster.pinned import pinned
from dbt_reach.dagster.user_errors import explained
from dbt_reach.deployment.layout import Store
from dbt_reach.edits.answerable import require_answerable
from dbt_reach.edits.branch_edits import BranchEdits
from dbt_reach.files.store import shown
from dbt_reach.measure.options import MeasureOptions
from dbt_reach.metabase.extract_settings import Credentials, Settings
from dbt_reach.result.approvals import Approvals

if TYPE_CHECKING:
    import httpx


class _Settings(dg.ConfigurableResource[Any]):
    """A resource that only its code location configures."""

    # By default a misspelt field is ignored, and `polcy=` would switch the policy off. No error may quote a secret.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    def get_resource_definition(self) -> Any:
        return pinned(self, self._description())

    @classmethod
    def configure_at_launch(cls, **kwargs: Any) -> Any:
        raise api.ReachError(
            f"{cls.__name__} cannot be configured at launch, or a launch could decide its own verdict."
        )

    def _description(self) -> str:
        return self.__doc__ or ""


def value_now(setting: str | None) -> str | None:
    """A setting outside a step, where Dagster has not read an EnvVar. None if that is not set here."""
    return setting.get_value() if isinstance(setting, dg.EnvVar) else setting


def _secret(description: str) -> Any:
    """A field that stays out of the UI and of `repr`, even when it is given a literal."""
    return Field(default=None, description=description, repr=False, json_schema_extra={"dagster__is_secret": True})


class DbtReachResource(_Settings):
    """The store, and how pull requests are judged. It holds no credential."""

    store: str = Field(description="A folder that every step can reach, or an s3:// or gs:// URL.")
    policy: str | None = Field(default=None, description="The policy file. It is never taken from a pull request.")
    exposures: str | None = Field(default=None, description="A YAML file of declared exposures.")
    outside_tables: str | None = Field(default=None, description="A YAML file of the tables that dbt does not build.")
    fail_on: str = Field(default="block", description="What shuts the gate: a value of `impact --fail-on`.")
    overrides: bool = Field(default=True, description="Whether the override pragmas in models count.")
    stale_after_hours: float = Field(default=24, ge=1 / 60, description="The age past which a snapshot is stale.")
    keep_days: int = Field(default=30, gt=0, description="How long old snapshots and quiet pull requests are kept.")

    @property
    def stale_after(self) -> timedelta:
        return timedelta(hours=self.stale_after_hours)

    def open_store(self) -> Store:
        location = value_now(self.store)
        if location is None:
            raise api.ReachError("The environment variable that `store` names is not set.")
        return Store(location)

    def production(self, project: api.Project, metabase: api.BiSnapshots) -> api.Production:
        return api.Production(project, metabase=metabase, exposures=self.exposures, outside_tables=self.outside_tables)

    def assess(
        self,
        head: api.Project,
        edits: BranchEdits | None = None,
        approvals: Approvals | None = None,
        measure: MeasureOptions | None = None,
    ) -> tuple[api.Report, dict[str, str]]:
        """The report against the stored snapshots, and their digests."""
        store = self.open_store()
        dbt, metabase = store.production(), store.metabase.latest()
        project = api.load_dbt_snapshot(store.dbt.location(dbt))
        production = self.production(project, store.metabase.location_or_missing(metabase))
        judging = api.Judging(
            policy=self.policy,
            fail_on=self.fail_on,
            overrides=self.overrides,
            stale_after=self.stale_after,
            scope_git=edits,
            approvals=approvals,
        )
        if measure:
            require_answerable(project, head)
            report = production.measure(head, measure, **judging)
        else:
            report = production.impact(head, **judging)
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

    def _description(self) -> str:
        """The UI lists no settings for a resource that takes no config, so they go here."""
        lines = []
        for name in type(self).model_fields:
            value = getattr(self, name)
            text = f"${value.env_var_name}" if isinstance(value, dg.EnvVar) else shown(str(value))
            lines.append(f"- {name}: `{text}`")
        return "\n".join([super()._description(), "", *lines])


class MetabaseResource(_Settings):
    """How to reach Metabase and what to read: the options of `dbt-reach metabase-extract`."""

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
    concurrency: int = Field(default=Settings.concurrency, ge=1)
    min_coverage: float = Field(default=MIN_COVERAGE, ge=0, le=1, description="The share of cards that must resolve.")

    def extract(self, project: api.Project, previous: api.Snapshot | None = None) -> api.Snapshot:
        from dbt_reach.metabase.extract import extract  # the steps of a pull request never load the client

        return extract(*self.access(), project, previous=previous, transport=self.transport())

    def sync(self) -> None:
        """Has Metabase read the warehouse's tables and columns again. It finishes in the background."""
        from dbt_reach.metabase.sync import sync_databases

        with explained():
            sync_databases(*self.access(), transport=self.transport())

    def access(self) -> tuple[Settings, Credentials]:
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
            concurrency=self.concurrency,
        )
        return settings, Credentials(self.api_key, self.username, self.password, self.headers or {})

    def transport(self) -> "httpx.BaseTransport | None":
        """Override this to replace the network."""
        return None


class WarehouseResource(_Settings):
    """The options of `dbt-reach measure`. The warehouse's login stays in dbt's profile."""

    project_dir: str = Field(description="The deployment's own dbt project, which names the profile.")
    profiles_dir: str | None = None
    target: str | None = Field(default=None, description="A target that can read production, and nothing more.")
    time_limit: float = Field(default=MeasureOptions.time_limit, gt=0, description="Seconds for one statement.")
    budget: float = Field(default=MeasureOptions.budget, gt=0, description="Seconds for all statements.")
    max_scan_gb: float = Field(default=MeasureOptions.max_scan_gb, gt=0)

    def options(self, metabase: MetabaseResource, say: Callable[[str], object]) -> MeasureOptions:
        return MeasureOptions(**self.model_dump(), metabase=metabase.access(), transport=metabase.transport(), say=say)


class SlackResource(_Settings):
    """Where a policy's `notify` actions go."""

    token: str | None = _secret("A bot token, which posts to each action's `target`.")
    webhook_url: str | None = _secret("In place of a token: an incoming webhook, which posts to its own channel.")
    dagster_url: str | None = Field(default=None, description="The Dagster UI, so that messages link to the run.")

    def transport(self) -> "httpx.BaseTransport | None":
        """Override this to replace the network."""
        return None
