import pytest
from msgspec.structs import replace

from dbt_reach import api
from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.checkout import project_folder
from dbt_reach.edits.branch_edits import read_branch_edits
from dbt_reach.impact.branch_scope import restrict
from dbt_reach.result.report import Backfill, Gap
from tests.projects import project
from tests.report.reports import BREAKS, CHANGES, card, change, dashboard, node, report, route
from tests.repositories import Repository

PROJECT = "name: shop\nvars: {rate: 1, floor: 1, zone: a}\nmodels:\n  shop:\n    finance: {+materialized: view}\n"
PROPERTIES = "models:\n- {name: orders, config: {alias: a}}\n- {name: visits, config: {alias: b}}\n"
FILES = {
    "dbt/dbt_project.yml": PROJECT,
    "dbt/models/schema.yml": PROPERTIES,
    "dbt/models/orders.sql": "select 1",
    "dbt/macros/round.sql": "",
}
MODELS = {
    "orders": {"sql": "select {{ var('rate') }}", "patch_path": "shop://models/schema.yml"},
    "visits": {"sql": "select 1", "patch_path": "shop://models/schema.yml"},
    "prices": {"sql": "select {{ money() }}", "depends_on": {"macros": ["macro.shop.money"]}},
    "ledger": {"sql": "select 1", "fqn": ["shop", "finance", "ledger"]},
    "inlined": {"sql": "select 1", "config": {"materialized": "ephemeral"}},
    "host": "select * from {{ ref('inlined') }}",
    "pivot": "select {{ adapter.get_columns_in_relation(x) }} from {{ ref('ledger') }}",
}
ALL = set(MODELS)


def scoped(report, base, head, scope):
    edits = read_branch_edits(project_folder(head), scope) if isinstance(scope, str) else scope
    return restrict(report, base, head, edits)


def macro(name, sql="", calls=()):
    depends_on = {"macros": [f"macro.shop.{callee}" for callee in calls]}
    return {
        f"macro.shop.{name}": {"macro_sql": sql, "original_file_path": f"macros/{name}.sql", "depends_on": depends_on}
    }


MACROS = (
    macro("money", calls=["round"])
    | macro("round", '{{ var("floor", 0) }}')
    | macro("duckdb__round")
    | macro("unused")
    | macro("generate_schema_name", "{{ var('zone') }}", calls=["prefix"])
    | macro("prefix")
)


class Shop(Repository):
    def __init__(self, root):
        super().__init__(root)
        self.commit(FILES | {".gitignore": "target"})
        self.git("switch", "-c", "feature")
        self.project = project(root / "dbt/target", MODELS, macros=MACROS)

    def scoped(self, report, ref="main"):
        return scoped(report, self.project, self.project, ref)

    def kept(self):
        changes = [change(model, uncertain=model == "pivot") for model in MODELS]
        return {change.model for change in self.scoped(report(changes=changes)).changes}


@pytest.fixture
def repository(tmp_path):
    return Shop(tmp_path)


@pytest.mark.parametrize(
    ("path", "text", "kept"),
    [
        ("README.md", "words", set()),
        ("dbt/models/orders.sql", "select 2", {"orders"}),
        ("dbt/models/inlined.sql", "select 2", {"inlined", "host"}),
        ("dbt/models/ledger.sql", "select 2", {"ledger", "pivot"}),
        ("dbt/models/schema.yml", PROPERTIES.replace("alias: b", "alias: c"), {"visits"}),
        ("dbt/models/schema.yml", "\ufeff" + PROPERTIES.replace("\n", "\r\n"), set()),
        ("dbt/models/schema.yml", "models: [{{ not yaml", {"orders", "visits"}),
        ("dbt/macros/round.sql", "edited", {"prices"}),
        ("dbt/macros/duckdb__round.sql", "new", {"prices"}),
        ("dbt/macros/unused.sql", "new", set()),
        ("dbt/macros/prefix.sql", "edited", ALL),
        ("dbt/dbt_project.yml", PROJECT + "# a comment", set()),
        ("dbt/dbt_project.yml", PROJECT.replace("rate: 1", "rate: 2"), {"orders"}),
        ("dbt/dbt_project.yml", PROJECT.replace("rate: 1", "rate: 1.0"), {"orders"}),
        ("dbt/dbt_project.yml", PROJECT.replace("rate: 1", "rate: 1, shop: {floor: 2}"), {"prices"}),
        ("dbt/dbt_project.yml", PROJECT.replace("zone: a", "zone: b"), ALL),
        ("dbt/dbt_project.yml", PROJECT.replace("view", "table"), {"ledger", "pivot"}),
        ("dbt/dbt_project.yml", PROJECT + "    column_types: {id: text}\n", ALL),
        ("dbt/dbt_project.yml", PROJECT + "quoting: {identifier: true}\n", ALL),
        ("dbt/packages.yml", "packages: []", ALL),
        (".github/workflows/ci.yml", "run: dbt compile --vars x", {"pivot"}),
    ],
)
def test_which_changes_an_edit_accounts_for(repository, path, text, kept):
    repository.commit({path: text})
    assert repository.kept() == kept


def test_uncommitted_edits_count_and_later_work_on_main_does_not(repository):
    repository.git("switch", "main")
    repository.commit({"dbt/models/visits.sql": "select 2"})
    repository.git("switch", "feature")
    repository.write({"dbt/models/orders.sql": "select 2", "dbt/models/prices.sql": "select 2"})
    assert repository.kept() == {"orders", "prices"}


def test_only_what_this_branch_reaches_is_left(repository):
    repository.commit({"dbt/models/orders.sql": "select 2"})
    both = [route(0), route(2, effect=CHANGES)]
    narrowed = repository.scoped(
        report(
            changes=[change("visits"), change("orders"), change("host", detail="differs", follows=[0, 1])],
            nodes=[node("ledger", by=0), node("host", by=2)],
            cards=[card(1, "Theirs", dashboards=["7", "8"]), card(2, "Both", routes=both, dashboards=["7"])],
            exposures=[dashboard(7, "Both", routes=both, via_cards=[1, 2]), dashboard(8, "Theirs", via_cards=[1])],
            backfills=[Backfill(f"model.shop.{name}", name, True, "") for name in ("ledger", "host")],
        )
    )
    assert [(change.model, change.follows) for change in narrowed.changes] == [("orders", []), ("host", [0])]
    assert [(node.name, node.cause.change, node.routes) for node in narrowed.nodes] == [("host", 1, [route(1)])]
    assert [(card.name, card.effect) for card in narrowed.cards] == [("Both", CHANGES)]
    assert narrowed.cards[0].cause.message == "Depends on host.amount, which differs."
    assert [(item.name, item.effect, item.via_cards) for item in narrowed.exposures] == [("Both", CHANGES, [2])]
    assert [backfill.name for backfill in narrowed.backfills] == ["host"]
    assert narrowed.notes == ["Set aside, as not made by this branch since it left main: 1 change to visits."]


def test_an_edited_model_that_cannot_run_on_other_peoples_changes_still_breaks(repository):
    repository.commit({"dbt/models/orders.sql": "select 2"})
    broken = node("orders", routes=[route(0), route(1, effect=CHANGES)])
    (kept,) = repository.scoped(report(changes=[change("visits"), change("orders")], nodes=[broken])).nodes
    assert (kept.effect, kept.cause.message) == (BREAKS, broken.cause.message)


@pytest.mark.parametrize(
    ("edited", "theirs", "broken", "hiding"),
    [
        ("ledger", change("pivot", None), [], ["model.shop.pivot"]),
        ("ledger", change("visits"), [node("pivot")], ["model.shop.pivot"]),
        ("orders", change("pivot", None), [node("host")], []),
    ],
)
def test_what_other_peoples_failures_may_hide_is_a_gap(repository, edited, theirs, broken, hiding):
    repository.commit({f"dbt/models/{edited}.sql": "select 2"})
    narrowed = repository.scoped(report(changes=[theirs, change(edited)], nodes=broken))
    assert [id for gap in narrowed.gaps for id in gap.subjects] == hiding


@pytest.mark.parametrize("ref", ["origin/nope", "--all", ""])
def test_an_unknown_ref_is_bad_input(repository, ref):
    with pytest.raises(ReachError, match="fetch-depth: 0"):
        repository.scoped(report(), ref)


PRODUCTION = {
    "orders": "select id, amount, status from {{ source('raw', 'orders') }}",
    "summary": "select id, amount from {{ ref('orders') }}",
    "totals": "select sum(amount) as total from {{ ref('summary') }}",
    "people": "select id, name from {{ source('raw', 'customers') }}",
    "names": "select name from {{ ref('people') }}",
}
NO_STATUS = {"orders": "select id, amount from {{ source('raw', 'orders') }}"}
READS_STATUS = "select status from {{ ref('orders') }}"


def files(models):
    return {f"dbt/models/{name}.sql": spec if isinstance(spec, str) else spec["sql"] for name, spec in models.items()}


def judged(repository, on_main, on_branch, *, merged=True, deployed=False):
    """The report on a branch that left main before `on_main` was merged there."""
    repository.git("switch", "main")
    repository.commit(files(PRODUCTION))
    repository.git("switch", "-C", "feature")
    repository.commit(files(on_branch))
    repository.git("switch", "main")
    repository.commit(files(on_main))
    repository.git("switch", "feature")
    if merged:
        repository.git("merge", "-X", "ours", "main")
    base = project(repository.root / "target", PRODUCTION | (on_main if deployed else {}))
    head = project(repository.root / "dbt/target", PRODUCTION | (on_main if merged else {}) | on_branch)
    return api.impact(base, head, scope_git="main")


def broken(report):
    return [node.name for node in report.nodes if node.effect is BREAKS]


@pytest.mark.parametrize(
    ("on_main", "on_branch", "expected"),
    [
        ({"newer": READS_STATUS}, NO_STATUS, ["newer"]),
        ({"newer": {"sql": READS_STATUS, "resource_type": "test"}}, NO_STATUS, ["newer"]),
        ({"summary": "select id, amount, status from {{ ref('orders') }}"}, NO_STATUS, ["summary"]),
        (
            {"all": "select * from {{ ref('orders') }}", "newer": "select status from {{ ref('all') }}"},
            NO_STATUS,
            ["newer"],
        ),
        (
            {"summary": "select * from {{ ref('orders') }}"},
            {"orders": "select id, status from {{ source('raw', 'orders') }}"},
            ["totals"],
        ),
        (
            {
                "orders": PRODUCTION["orders"].replace("id,", "id, 1 as fee,"),
                "newer": "select fee from {{ ref('orders') }}",
            },
            {"orders": PRODUCTION["orders"] + " "},
            ["newer"],
        ),
        ({"people": "select id from {{ source('raw', 'customers') }}"}, NO_STATUS, []),
        ({"newer": "select nothing from {{ ref('people') }}"}, NO_STATUS, []),
    ],
    ids=[
        "new model",
        "new test",
        "new read",
        "through a star",
        "rewritten to a star",
        "column never deployed",
        "their break",
        "their broken model",
    ],
)
def test_what_this_branch_breaks_of_undeployed_work_is_never_set_aside(repository, on_main, on_branch, expected):
    report = judged(repository, on_main, on_branch)
    assert (broken(report)[:1], report.verdict) == (expected, "block" if expected else "allow")


@pytest.mark.parametrize("deployed", [True, False])
def test_a_branch_that_is_behind_cannot_drop_what_a_newer_model_reads(repository, deployed):
    report = judged(repository, {"newer": READS_STATUS}, NO_STATUS, merged=False, deployed=deployed)
    (gap,) = report.gaps
    assert (gap.kind, gap.blocks, gap.subjects) == ("behind", True, ["dbt/models/newer.sql"])
    assert "Merge main" in gap.message


@pytest.mark.parametrize(
    ("newer", "gaps"), [("select amount from {{ ref('orders') }}", [False]), ("select id from {{ ref('people') }}", [])]
)
def test_being_behind_blocks_nothing_else(repository, newer, gaps):
    report = judged(repository, {"newer": newer}, NO_STATUS, merged=False, deployed=True)
    assert [gap.blocks for gap in report.gaps] == gaps


@pytest.mark.parametrize(
    ("edited", "kept"), [("semantic.yml", ["revenue"]), ("metrics.yml", ["revenue"]), ("a.sql", [])]
)
def test_the_branchs_own_edit_to_a_semantic_model_or_metric_is_kept(repository, edited, kept):
    repository.commit({f"dbt/models/{edited}": "semantic_models: []"})
    repository.project = project(
        repository.root / "dbt/target",
        MODELS,
        semantic_models={"semantic_model.shop.orders": {"original_file_path": "models/semantic.yml"}},
        metrics={"metric.shop.revenue": {"original_file_path": "models/metrics.yml"}},
    )
    redefined = replace(change("revenue", None), unique_id="metric.shop.revenue")
    assert [change.model for change in repository.scoped(report(changes=[redefined])).changes] == kept


def test_a_gap_goes_with_its_changes(repository):
    repository.commit({"dbt/models/orders.sql": "select 2"})
    gaps = [Gap("theirs", "", blocks=True, changes=[0]), Gap("ours", "", blocks=True, changes=[1]), Gap("stale", "")]
    narrowed = repository.scoped(report(changes=[change("visits"), change("orders")], gaps=gaps))
    assert [(gap.kind, gap.changes) for gap in narrowed.gaps] == [("ours", [0]), ("stale", [])]


@pytest.mark.parametrize(
    ("edited", "kept"),
    [("models/unit.yml", {"visits"}), ("tests/fixtures/rows.csv", {"visits"}), ("functions/inner.sql", {"prices"})],
)
def test_an_edit_to_a_unit_test_or_a_function_is_the_edit_of_the_model_that_it_concerns(repository, edited, kept):
    def entry(file, *parents, **keys):
        return {"original_file_path": file, "depends_on": {"nodes": list(parents)}, **keys}

    repository.commit({f"dbt/{edited}": "unit_tests: []"})
    repository.project = project(
        repository.root / "dbt/target",
        MODELS | {"pivot": "select 1", "prices": {"sql": "select 1", "depends_on": {"nodes": ["function.shop.outer"]}}},
        unit_tests={"unit_test.shop.a": entry("models/unit.yml", "model.shop.visits", expect={"fixture": "rows"})},
        functions={
            "function.shop.outer": entry("functions/outer.sql", "function.shop.inner"),
            "function.shop.inner": entry("functions/inner.sql"),
        },
    )
    assert repository.kept() - {"pivot"} == kept
