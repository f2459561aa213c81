"""The report: what changed, what that reaches, and why. Its JSON form is a stored format."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

import msgspec

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Effect, Precision
from dbt_reach.files import store
from dbt_reach.result.verdict import Override, PolicyVerdict, Verdict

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
    follows: list[int] = []
    """The upstream changes that cause this one, as indexes into `changes`; empty for an edit."""
    uncertain: bool = False
    """The compiled SQL differs though the file and its macros do not: a var, or a value read while compiling."""
    file: str | None = None


class Route(msgspec.Struct, frozen=True, gc=False):
    """One way in which changes arrive at something."""

    changes: tuple[int, ...]
    """Indexes into `changes`. An edited node has routes from its own edits too."""
    effect: Effect
    precision: Precision
    mechanism: Mechanism
    column: str | None = None
    """The reached column of a model or card; null for its rows, and for anything that has no columns."""


class Cause(msgspec.Struct, frozen=True, gc=False):
    change: int | None
    """An index into `changes`."""
    path: tuple[str, ...]
    """From the change to here, as `model.column`, or `model` for its rows. The middle of a long one is "…"."""
    message: str
    fix: str | None = None


class Affected(msgspec.Struct, kw_only=True, gc=False):
    name: str
    kind: str
    effect: Effect
    precision: Precision
    cause: Cause
    routes: list[Route]


class AffectedNode(Affected, kw_only=True):
    """`kind` is `model`, `seed`, `snapshot`, `source`, `test`, `metric` or `saved_query`."""

    unique_id: str
    file: str | None = None


class AffectedCard(Affected, kw_only=True):
    id: int | str
    url: str | None = None
    meta: dict[str, Any] = {}
    dashboards: list[str] = []
    """The ids of the exposures that show it."""


class AffectedExposure(Affected, kw_only=True):
    """`kind` is dbt's exposure type, or what a BI snapshot calls it: `dashboard`, `alert` and so on."""

    source: str
    """`metabase` (or another snapshot's source), `dbt` or `declared`."""
    id: str
    url: str | None = None
    owner: dict[str, str] = {}
    meta: dict[str, Any] = {}
    via_cards: list[int | str] = []


class Gap(msgspec.Struct):
    """Something that could not be checked."""

    kind: str
    message: str
    subjects: list[str] = []


class Backfill(msgspec.Struct):
    unique_id: str
    name: str
    fails: bool
    """True when its next run, or a reader, fails; false when its stored history will differ from its logic."""
    reason: str


class SnapshotStatus(msgspec.Struct, kw_only=True):
    """The BI snapshot that the report rests on."""

    source: str
    base_url: str
    generated_at: datetime
    age_hours: float
    stale: bool
    coverage: float
    table_only_cards: int
    unresolved_cards: int


class Checked(msgspec.Struct, kw_only=True):
    """How many of each there are; those that the report does not list were cleared."""

    models: int = 0
    tests: int = 0
    metrics: int = 0
    cards: int = 0
    dashboards: int = 0
    exposures: int = 0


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
    checked: Checked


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
    context: dict[str, msgspec.Raw] = {}
    """What rules can ask about the changed and reached nodes, so that a stored report can be replayed."""


def load_report(location: store.Location) -> Report:
    fix = "Write it with `dbt-reach impact --save json PATH`."
    report = store.load(location, Report, FORMAT, VERSION, fix)
    items = (*report.nodes, *report.cards, *report.exposures)
    indexes = {index for change in report.changes for index in change.follows}
    indexes.update(*(route.changes for item in items for route in item.routes))
    indexes.update(item.cause.change for item in items if item.cause.change is not None)
    if stray := indexes.difference(range(len(report.changes))):
        raise ReachError(f"{store.shown(location)}: it refers to change {min(stray)}, which is not in `changes`. {fix}")
    return report
