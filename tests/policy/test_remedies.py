"""A block says how to go on, and doing just that lifts it."""

import subprocess

import pytest

from dbt_reach.edits.branch_edits import read_branch_edits
from dbt_reach.policy.remedies import OVERRIDES_FILE
from tests.policy.shop import EXECUTIVE, MODELS, NEW_GROSS, NO_BUYER, NO_GROSS, edit, review

RENAME = edit("orders", "as gross", "as total")
SEED = {"rates": {"resource_type": "seed", "config": {"materialized": "seed"}}}
PYTHON = {"language": "python", "sql": "def model(dbt, session):\n    return 1"}


def pasted(edits, report):
    """The pull request once the pragmas have been pasted where the report says."""
    edits = dict(edits)
    for remedy in report.remedies:
        text = "\n".join(remedy.paste) + "\n"
        if "lineage:" not in text:
            continue
        if remedy.file == OVERRIDES_FILE:
            edits["overrides"] = {"resource_type": "analysis", "sql": text}
        else:
            name = remedy.file.removeprefix("models/").rpartition(".")[0]
            edits |= edit(name, header=text, models=MODELS | edits)
    return edits


@pytest.mark.parametrize(
    ("edits", "base"),
    [
        (NO_GROSS, None),
        (NO_BUYER, None),
        (RENAME, None),
        (edit("staging", "  amount,\n", ""), None),
        ({"paid_count": None, "paid": None}, None),
        ({"rates": None}, SEED | {"priced": "select * from warehouse.analytics.rates"}),
    ],
)
def test_the_pragmas_that_a_block_prints_lift_it(tmp_path, edits, base):
    blocked = review(tmp_path, edits, base=base)
    assert blocked.verdict == "block"
    lifted = review(tmp_path, pasted(edits, blocked), base=base)
    assert (lifted.verdict, lifted.remedies, lifted.stale_overrides) == ("warn", [], [])


def test_a_rule_that_blocks_a_change_gets_the_milder_pragma(tmp_path):
    blocked = review(tmp_path, NEW_GROSS, EXECUTIVE)
    (remedy,) = blocked.remedies
    assert remedy.paste == ['-- lineage:allow-change column=gross reason="why this is meant"']
    assert review(tmp_path, pasted(NEW_GROSS, blocked), EXECUTIVE).verdict == "allow"


def test_a_python_model_holds_its_pragma_in_a_comment(tmp_path):
    base = {"paid": PYTHON | {"original_file_path": "models/paid.py"}}
    edits = edit("paid", "return 1", "return 2", models=base)
    protect = EXECUTIVE | {"predicate": {"structural": {"fact": "touches_exposure"}}}
    blocked = review(tmp_path, edits, protect, base=base)
    assert blocked.remedies[0].paste[0].startswith("# lineage:allow-")
    assert review(tmp_path, pasted(edits, blocked), protect, base=base).verdict == "warn"


def test_a_merged_pragma_in_an_analysis_excuses_nothing_more(tmp_path):
    merged = {"overrides": {"resource_type": "analysis", "sql": '-- lineage:allow-break model=orders reason="old"'}}
    assert review(tmp_path, NO_GROSS | merged).verdict == "warn"
    assert review(tmp_path, NO_GROSS, base=merged).verdict == "block"
    more = edit("overrides", header="-- a note\n", models=merged)
    assert review(tmp_path, NO_GROSS | more, base=merged).verdict == "block"


@pytest.mark.parametrize(
    ("pragma", "verdict"),
    [('-- lineage:allow-break reason="old"', "block"), ('-- lineage:allow-break column=gross reason="old"', "warn")],
)
def test_a_merged_pragma_that_production_lacks_covers_only_the_removal_that_it_names(tmp_path, pragma, verdict):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], cwd=tmp_path, check=True
        )

    file = tmp_path / "models/orders.sql"
    file.parent.mkdir()
    file.write_text(f"{pragma}\nselect 1")
    git("init", "--quiet")
    git("add", "models")
    git("commit", "--quiet", "--message", "an earlier pull request")
    file.write_text(f"{pragma}\nselect 2")
    edits = edit("orders", header=f"{pragma}\n", models=NO_GROSS)
    assert review(tmp_path, edits).verdict == "warn"
    assert review(tmp_path, edits, scope_git=read_branch_edits(tmp_path, "HEAD")).verdict == verdict


def test_a_pragma_in_a_jinja_comment_is_reported(tmp_path):
    compiled = {"compiled_code": "select 1 as id"}
    report = review(tmp_path, edit("orders", header='{# lineage:allow-break reason="x" #}', **compiled))
    assert "it is in a Jinja comment" in report.override_warnings[0]


def test_a_rename_gets_the_route_with_no_outage(tmp_path):
    keep, migrate, drop, _ = review(tmp_path, RENAME).remedies
    assert (keep.file, keep.paste) == ("models/orders.sql", ["amount * 2 as gross,"])
    assert migrate.paste == ["dbt-reach migrate --rename orders.gross=total"]
    assert drop.paste == ["dbt-reach uses orders.gross"]
    kept = edit("orders", "  id,", f"  id,\n  {keep.paste[0]}", models=RENAME)
    assert review(tmp_path, kept).verdict == "allow"


def test_with_pragmas_off_none_is_offered(tmp_path):
    (remedy,) = review(tmp_path, NO_GROSS, overrides=False).remedies
    assert remedy.paste == []


def test_a_pragma_on_a_line_of_a_cte_covers_what_that_line_feeds(tmp_path):
    def orders(net, buyer="customer_id", pragma=""):
        lines = [
            "with priced as (select id, amount, customer_id, status,",
            f"  {net} as net {pragma}",
            "from {{ ref('staging') }})",
            f"select id, amount, net * 2 as gross, {buyer} as buyer, status from priced",
        ]
        return {"orders": "\n".join(lines)}

    pragma, base = '-- lineage:allow-change reason="agreed"', orders("amount")
    assert review(tmp_path, orders("amount - 1"), base=base).verdict == "warn"
    assert review(tmp_path, orders("amount - 1", pragma=pragma), base=base).verdict == "allow"
    assert review(tmp_path, orders("amount - 1", "customer_id + 1", pragma), base=base).verdict == "warn"
