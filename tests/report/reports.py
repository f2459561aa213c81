"""Reports built by hand, to test what shows or sends them apart from the engine."""

from datetime import UTC, datetime

from dbt_reach.core.graph import Effect, Precision
from dbt_reach.result.measured import ColumnMove, Measured, Outcome
from dbt_reach.result.report import (
    AffectedCard,
    AffectedExposure,
    AffectedNode,
    Assumption,
    Backfill,
    Cause,
    Change,
    ChangeKind,
    Checked,
    Gap,
    Mechanism,
    NotChecked,
    Repaired,
    Report,
    Route,
    SnapshotStatus,
)
from dbt_reach.result.verdict import (
    Hit,
    Notification,
    Override,
    PolicyVerdict,
    Reader,
    Remedy,
    Retirement,
    Signoff,
    Verdict,
)

BREAKS, CHANGES = Effect.BREAKS, Effect.CHANGES


def change(model="orders", column="amount", detail="was removed", **fields):
    fields = {"kind": ChangeKind.REMOVED, "file": f"models/{model}.sql"} | fields
    return Change(unique_id=f"model.shop.{model}", model=model, column=column, detail=detail, **fields)


def route(*changes, effect=BREAKS, precision=Precision.COLUMN, column=None):
    return Route(changes, effect, precision, Mechanism.DIRECT, column)


def _reached(name, kind, effect, by=0, precision=Precision.COLUMN, message=None, fix=None, **fields):
    cause = Cause(by, ("orders.amount",), message or "Reads orders.amount, which was removed.", fix)
    routes = [route(by, effect=effect, precision=precision)]
    return {
        "name": name,
        "kind": kind,
        "effect": effect,
        "precision": precision,
        "cause": cause,
        "routes": routes,
    } | fields


def node(name, effect=BREAKS, kind="model", **fields):
    fields = {"unique_id": f"{kind}.shop.{name}", "file": f"models/{name}.sql"} | fields
    return AffectedNode(**_reached(name, kind, effect, **fields))


def card(id, name, effect=BREAKS, **fields):
    return AffectedCard(
        **_reached(name, "question", effect, **{"id": id, "url": f"https://bi.test/question/{id}"} | fields)
    )


def dashboard(id, name, effect=BREAKS, **fields):
    fields = {"id": str(id), "source": "metabase", "url": f"https://bi.test/dashboard/{id}"} | fields
    return AffectedExposure(**_reached(name, "dashboard", effect, **fields))


def unchecked(id, name, **fields):
    fields = {"reason": "reads reporting.sales, a view that dbt does not build", "within_reach": True} | fields
    return NotChecked(id=id, name=name, kind="question", **fields)


def status(**fields):
    defaults = {"age_hours": 3.5, "stale": False, "coverage": 0.999, "table_only_cards": 2, "unresolved_cards": 1}
    generated_at = datetime(2026, 1, 1, tzinfo=UTC)
    return SnapshotStatus(source="metabase", base_url="https://bi.test", generated_at=generated_at, **defaults | fields)


def report(**fields):
    empty = {key: [] for key in ("changes", "nodes", "cards", "exposures", "gaps")}
    return Report(
        **empty
        | {"verdict": Verdict.ALLOW, "project": "shop", "checked": Checked(models=20, cards=40, dashboards=5)}
        | fields
    )


def blocked(**fields):
    found = {
        "verdict": Verdict.BLOCK,
        "failed": True,
        "changes": [change()],
        "nodes": [node("revenue", fix="Stop reading it.")],
        "cards": [
            card(1, "Revenue by day", dashboards=["7"], fix="Stop reading it."),
            card(2, "All orders", CHANGES, precision=Precision.TABLE, message="Loses a column."),
        ],
        "exposures": [dashboard(7, "Board pack", via_cards=[1], meta={"owner": "finance"}, fix="Stop reading it.")],
        "snapshot": status(),
    }
    return report(**found | fields)


def notifying(*notifications):
    listed = [Notification(*notification) for notification in notifications]
    return blocked(policy_verdict=PolicyVerdict(decision=Verdict.BLOCK, notifications=listed))


def wide(size, text="name"):
    """Every list has `size` items, and `text` is in every place where a user's words can be."""
    names = [f"{text} {index}" for index in range(size)]
    said = [{"by": index, "message": name, "fix": name} for index, name in enumerate(names)]
    hits = [
        Hit(rule_id=name, decision=Verdict.BLOCK, description=name, change_model=name, matched_reach=[name])
        for name in names
    ]
    notifications = [Notification("slack", name, name) for name in names]
    return blocked(
        project=text,
        reasons=[text],
        changes=[change(name, name, name) for name in names],
        nodes=[node(name, **said[index]) for index, name in enumerate(names)],
        cards=[card(index, name, CHANGES, **said[index]) for index, name in enumerate(names)],
        exposures=[
            dashboard(index, name, CHANGES, via_cards=[index], owner={"name": name}) for index, name in enumerate(names)
        ],
        gaps=[Gap("sql", name, names[:50]) for name in names],
        notes=names,
        backfills=[Backfill(name, name, True, name) for name in names],
        overrides=[Override(verb="allow-change", model=name, column=None, reason=name) for name in names],
        override_warnings=names,
        not_checked=[unchecked(index, name, reason=name, tables=[f"{name}!"]) for index, name in enumerate(names)],
        repaired=[Repaired(name=name, kind="question", id=name, fault=name) for name in names],
        relies_on=[Assumption(test=name, unique_id=name, model=name, columns=(name,)) for name in names],
        retirements=[
            Retirement(unique_id=name, name=name, date=name, readers=[Reader(kind="card", name=name)]) for name in names
        ],
        signoffs=[Signoff(rule_id=name, approved=False, approvers=[name], notes=[name]) for name in names],
        remedies=[Remedy(instruction=name, file=f"{name}.sql", paste=[name]) for name in names],
        gate_files=names[:3],
        policy_verdict=PolicyVerdict(decision=Verdict.BLOCK, hits=hits, notifications=notifications, warnings=names),
    )


TROUBLESOME_NAMES = [
    "[click](https://evil.test)",
    "![x](https://evil.test/x.png)",
    "see https://evil.test and www.evil.test or evil@evil.test",
    "<img src=x> </details> <!-- <a href='https://evil.test'>x</a>",
    "@everyone @org/team #12 GH-12 !12 ~label :tada:",
    "&#64;everyone &lt;b&gt;",
    "`` ` ``` *a* **b** ~~c~~ _d_ $e$ \\",
    "x\n\n# heading\n```\n/merge",
    "/merge",
    "1. one",
    "---",
    "\x1b[2J\x1b]8;;https://evil.test\x07x\x9b31m\r\u202e",
    "::error::x ##[error]y",
    "x\n::stop-commands::y",
    '"]; click n0 "https://evil.test" %%{init: {}}%%',
    "<!channel> <@U1> <https://evil.test|x>",
]


def measured_report():
    def moved(id, name, outcome=Outcome.DIFFERS, **figures):
        return card(id, name, CHANGES, message="May return other rows.", measured=Measured(outcome=outcome, **figures))

    revenue = [ColumnMove(name="revenue", move=-0.081)]
    failing = Measured(outcome=Outcome.FAILS, rows_before=0, rows_after=210)
    return report(
        verdict=Verdict.WARN,
        snapshot=status(),
        changes=[change(column=None, kind=ChangeKind.LOGIC_CHANGED, detail="selects other rows")],
        nodes=[node("unique_orders_order_id", CHANGES, "test", measured=failing)],
        exposures=[
            dashboard(7, "Sales", CHANGES, via_cards=[2], snapshot=0, measured=Measured(outcome=Outcome.DIFFERS))
        ],
        cards=[
            moved(1, "Orders per channel", rows_before=200, rows_after=199, rows_differing=1),
            moved(2, "Revenue by month", rows_before=24, rows_after=24, rows_differing=12, columns=revenue),
            moved(3, "Pick a region", Outcome.NOT_MEASURED, reason="it needs a value"),
            *(moved(id, f"Card {id}", Outcome.SAME) for id in range(4, 19)),
        ],
    )
