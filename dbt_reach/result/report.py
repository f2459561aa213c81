"""The report: what changed, what that reaches, and why. Its JSON form is a stored format."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Effect, Precision
from dbt_reach.files import store
from dbt_reach.result.measured import Measured
from dbt_reach.result.verdict import Override, PolicyVerdict, Remedy, Retirement, Signoff, Verdict

FORMAT = "dbt-reach/report"
VERSION = 1


class ChangeKind(StrEnum):
    REMOVED = "removed"
    TYPE_CHANGED = "type_changed"
    LOGIC_CHANGED = "logic_changed"
    ADDED = "added"


class Mechanism(StrEnum):
    """The last hop into what was reached."""

    DIRECT = "direct_passthrough"
    RENAMED = "renamed_passthrough"
    DERIVED = "derived_recompute"
    ROWS = "rowset_filter"


class Change(msgspec.Struct, kw_only=True, gc=False):
    """An edit, or a difference in a schema that follows from one."""

    unique_id: str
    model: str
    column: str | None
    """Null for the rows (`logic_changed`) or the whole relation (`removed`, `added`)."""
    kind: ChangeKind
    detail: str
    """A short phrase that follows the name: "was renamed to paid_amount"."""
    breaking: bool = True
    """False only for an addition that affects nothing."""
    semantic: Literal["meaning_changed", "indeterminate"] = "indeterminate"
    columns: list[str] = []
    """With `column` null: the relation's columns, as far as they are known."""
    renamed_to: str | None = None
    moved_from: str | None = None
    """For a table that moves: its `schema.table` in production today."""
    follows: list[int] = []
    """The upstream changes that cause this one, as indexes into `changes`; empty for an edit."""
    uncertain: bool = False
    """The compiled SQL differs though the file and its macros do not: a var, or a value read while compiling."""
    file: str | None = None
    line: int | None = None
    """The edited line of `file` on the head, counted from 1, where one can be pointed at."""
    clause: str | None = None
    """What was done to the SQL, as a phrase that follows the name: "gains the filter `total > 0`"."""
    multiplies_rows: bool = False
    """It adds or alters a join that nothing proves unique."""


class Route(msgspec.Struct, frozen=True, gc=False):
    """One way in which changes arrive at something."""

    changes: tuple[int, ...]
    """Indexes into `changes`. An edited node has routes from its own edits too."""
    effect: Effect
    precision: Precision
    mechanism: Mechanism
    column: str | None = None
    """The reached column of a model or card; null for its rows, and for anything that has no columns."""
    cause: int | None = None
    """The one of `changes` to name for this column: the nearest."""


class Cause(msgspec.Struct, frozen=True, gc=False):
    change: int | None
    """An index into `changes`."""
    path: tuple[str, ...]
    """From the change to here, as `model.column`, or `model` for its rows. The middle of a long one is "…"."""
    message: str
    fix: str | None = None
    line: int | None = None
    """For a node that breaks: the line of its own file that is at fault, where that is known."""


class Affected(msgspec.Struct, kw_only=True, gc=False):
    name: str
    kind: str
    effect: Effect
    precision: Precision
    cause: Cause
    routes: list[Route]
    stale_behind: str | None = None
    """Set when it only stops being refreshed: the name of the failing model that it waits behind."""
    measured: Measured | None = None
    """What running it on both sides showed."""


class AffectedNode(Affected, kw_only=True):
    """`kind` is `model`, `seed`, `snapshot`, `source`, `test`, `metric` or `saved_query`."""

    unique_id: str
    file: str | None = None


class Use(msgspec.Struct, frozen=True, gc=False):
    """How much a card or dashboard matters to people, as far as the BI tool says."""

    views: int | None = None
    last_used: datetime | None = None
    personal: bool = False
    """It lives in someone's personal collection."""


class AffectedCard(Affected, kw_only=True):
    id: int | str
    url: str | None = None
    meta: dict[str, Any] = {}
    dashboards: list[str] = []
    """The ids of the exposures that show it, among those of its own snapshot."""
    source: str = "metabase"
    """The BI tool."""
    snapshot: int = 0
    """An index into `snapshots`. Ids are unique only within one snapshot."""
    use: Use = Use()


class AffectedExposure(Affected, kw_only=True):
    """`kind` is dbt's exposure type, or what a BI snapshot calls it: `dashboard`, `alert` and so on."""

    source: str
    """`metabase` (or another snapshot's source), `dbt` or `declared`."""
    id: str
    url: str | None = None
    owner: dict[str, str] = {}
    meta: dict[str, Any] = {}
    via_cards: list[int | str] = []
    snapshot: int | None = None
    """An index into `snapshots`; null for a dbt or declared exposure."""
    use: Use = Use()


class NotChecked(msgspec.Struct, kw_only=True, gc=False):
    """A card that could not be followed all the way to dbt's tables. It is never counted as cleared."""

    name: str
    kind: str
    id: int | str
    url: str | None = None
    source: str = "metabase"
    snapshot: int = 0
    reason: str
    """A phrase that follows its name: "reads reporting.sales, a view that dbt does not build"."""
    tables: list[str] = []
    """Those that could not be followed."""
    within_reach: bool = False
    """Whether this change could reach it. Only then does it raise a warning."""


class Repaired(msgspec.Struct, kw_only=True, gc=False):
    """A card that cannot run today, and can after the change."""

    name: str
    kind: str
    id: int | str
    url: str | None = None
    source: str = "metabase"
    snapshot: int = 0
    fault: str
    """What is wrong with it today."""


class Assumption(msgspec.Struct, frozen=True, kw_only=True):
    """A uniqueness test of production's, because of which a LEFT JOIN is taken to keep its rows."""

    test: str
    """The test's name."""
    unique_id: str
    model: str
    """The name of the relation that it tests."""
    columns: tuple[str, ...]


class Gap(msgspec.Struct):
    """Something that could not be checked."""

    kind: str
    message: str
    subjects: list[str] = []
    """The unique ids of the nodes that it is about, or else names."""
    blocks: bool = False
    """True when the gate shuts, saying "could not check"; otherwise it warns."""
    changes: list[int] = []
    """Indexes into `changes`. A pragma that excuses all of them excuses the gap; with none, no pragma can."""


class Backfill(msgspec.Struct):
    unique_id: str
    name: str
    fails: bool
    """True when its next run, or a reader, fails; false when its stored history will differ from its logic."""
    reason: str


class SnapshotStatus(msgspec.Struct, kw_only=True):
    """A BI snapshot that the report rests on."""

    source: str
    base_url: str
    generated_at: datetime
    age_hours: float
    """Negative when it is dated in the future. It then counts as stale."""
    stale: bool
    coverage: float
    table_only_cards: int
    unresolved_cards: int
    label: str = ""
    """Tells it from the others in a report: its source, then `metabase-2` and so on for more of one source."""


class BaseStatus(msgspec.Struct, kw_only=True):
    """The age of the dbt snapshot, or of the manifest when that is the base. Only a snapshot can be stale."""

    generated_at: datetime
    age_hours: float
    stale: bool
    catalog_generated_at: datetime | None = None


class Checked(msgspec.Struct, kw_only=True):
    """How many of each there are. Those that the report lists neither as affected nor as not checked were cleared."""

    models: int = 0
    tests: int = 0
    metrics: int = 0
    cards: int = 0
    dashboards: int = 0
    exposures: int = 0
    cards_reading_dbt: int | None = None
    """How many of the cards read a table that dbt builds or declares."""
    cards_not_checked: int = 0
    dashboards_not_checked: int = 0
    """Dashboards that are not listed as affected, and show a card that is not checked."""


class Assessment(msgspec.Struct, kw_only=True):
    """What the engine found, with no verdict yet. Each list has what breaks first, then goes by importance and name."""

    format: str = FORMAT
    version: int = VERSION
    project: str
    changes: list[Change]
    nodes: list[AffectedNode]
    cards: list[AffectedCard]
    exposures: list[AffectedExposure]
    gaps: list[Gap]
    notes: list[str] = []
    """Limits of this answer that are worth knowing, and do not affect the verdict."""
    backfills: list[Backfill] = []
    snapshot: SnapshotStatus | None = None
    """The first of `snapshots`."""
    checked: Checked
    snapshots: list[SnapshotStatus] = []
    dbt_snapshot: BaseStatus | None = None
    not_checked: list[NotChecked] = []
    """Those within reach come first. A card that is listed as affected is not here too."""
    repaired: list[Repaired] = []
    relies_on: list[Assumption] = []


class Report(Assessment, kw_only=True):
    """An assessment with the verdict that `policy.gate.judge` gave it."""

    verdict: Verdict
    reasons: list[str] = []
    """Why the verdict is what it is, a short phrase each."""
    fail_on: str = "block"
    failed: bool = False
    """Whether the gate that `fail_on` names is shut."""
    tripped: list[str] = []
    """Every `--fail-on` level that this report would fail."""
    policy_verdict: PolicyVerdict | None = None
    overrides: list[Override] = []
    ineffective_overrides: list[Override] = []
    stale_overrides: list[Override] = []
    override_warnings: list[str] = []
    remedies: list[Remedy] = []
    signoffs: list[Signoff] = []
    retirements: list[Retirement] = []
    gate_files: list[str] = []
    """A sentence for each of the gate's own files, such as the policy, that the pull request edits."""
    context: dict[str, msgspec.Raw] = {}
    """What rules can ask about the changed and reached nodes, so that a stored report can be replayed."""


def load_report(location: store.Location) -> Report:
    fix = "Write it with `dbt-reach impact --save json PATH`."
    report = store.load(location, Report, FORMAT, VERSION, fix)
    items = (*report.nodes, *report.cards, *report.exposures)
    indexes = {index for change in report.changes for index in change.follows}
    indexes.update(*(route.changes for item in items for route in item.routes))
    indexes.update(*(gap.changes for gap in report.gaps))
    indexes.update(item.cause.change for item in items if item.cause.change is not None)
    if stray := indexes.difference(range(len(report.changes))):
        raise ReachError(f"{store.shown(location)}: it refers to change {min(stray)}, which is not in `changes`. {fix}")
    if report.snapshot and not report.snapshots:
        _list_its_only_snapshot(report, report.snapshot)
    return report


def _list_its_only_snapshot(report: Report, status: SnapshotStatus) -> None:
    """For a report that was written when there could be only one."""
    status.label = status.source
    report.snapshots = [status]
    for card in report.cards:
        card.source = status.source
    for exposure in report.exposures:
        if exposure.source == status.source:
            exposure.snapshot = 0
