"""Real dbt as the judge, and as the parser of what `check` cannot parse itself."""

import json

import pytest

from dbt_reach import api
from dbt_reach.dbt.checkout import fqn
from dbt_reach.edits.placement import Placement
from dbt_reach.edits.render import Pairs
from dbt_reach.edits.tree.head import head_of
from dbt_reach.jinja.render import is_compiled_sql
from dbt_reach.jinja.side import Side

pytestmark = pytest.mark.slow


def test_the_tree_is_parsed_and_rendered_as_dbt_does_it(tree_with_dbt):
    tree = tree_with_dbt
    tree.edit("models/stg.sql", "status, note", "status, note, tax")
    tree.edit("models/paid.sql", "'paid'", "'{{ var('region') }}'")
    tree.edit("models/marts/facts.sql", "unique_key='id'", "unique_key=['id'], on_schema_change='fail'")
    tree.edit("models/marts/revenue.sql", "where", "cross join {{ ref('rates') }} where")
    tree.edit("macros/helpers.sql", "* 100", "* {{ dbt.safe_cast(100, dbt.type_int()) }}")
    tree.edit("dbt_project.yml", "lookback: 3", "lookback: 9")
    tree.write("models/marts/sizes.sql", "with a as (select * from {{ ref('paid') }}) select amount from a")
    base = api.load_dbt_snapshot(tree.snapshot)
    head = head_of(base, tree.folder, announce=pytest.fail)
    tree.dbt("run", "--target", "prod", "--vars", "{region: eu}")
    real = api.load_project(tree.folder / "target")

    pairs, rendered = Pairs(Placement(base, head)), []
    assert head.nodes.keys() == real.nodes.keys()
    for id, node in head.nodes.items():
        judge = real.nodes[id]
        assert (set(node.parents), node.config) == (set(judge.parents), judge.config)
        assert (fqn(node), node.relation_name) == (fqn(judge), judge.relation_name)
        if pair := pairs.pair(base.nodes.get(id), node):
            assert not node.template or is_compiled_sql(Side(real, base.inputs), judge, pair.new_sql)
            rendered += [node.name] if node.template else []
    assert sorted(rendered) == ["facts", "listed", "paid", "revenue", "sizes", "stg"]


def test_check_runs_dbt_parse_into_its_own_folder(tree_with_dbt):
    """The default target is not production's, and its warehouse does not exist."""
    tree = tree_with_dbt
    own_manifest = (tree.folder / "target/manifest.json").read_bytes()
    tree.edit("models/schema.yml", "[unique]", "[unique, not_null]")
    tree.edit("models/marts/revenue.sql", "select id,", "select id, amount,")
    assert tree.effects() == {}
    assert (tree.folder / "target/manifest.json").read_bytes() == own_manifest

    tree.edit("models/marts/notes.sql", "listed", "lsited")
    result = tree.check()
    assert (result.exit_code, result.stdout) == (2, "")
    assert "lsited" in result.stderr


def test_impact_takes_a_head_from_dbt_parse(tree_with_dbt, production):
    tree = tree_with_dbt
    tree.edit("models/stg.sql", ", note", "")
    tree.edit("dbt_project.yml", "floor: 0", "floor: 1")
    tree.dbt("parse")
    expected = {"stg": "changes", "listed": "changes", "notes": "breaks", "revenue": "changes"}
    assert tree.effects("--manifest", tree.folder / "target", command="impact") == expected

    raw = ["--base-manifest", production.folder / "target", "--base-catalog", production.folder / "target"]
    report = json.loads(tree.run("impact", "--manifest", tree.folder / "target", *raw, "--format", "json").stdout)
    assert {node["name"]: node["effect"] for node in report["nodes"]}.items() >= expected.items()
