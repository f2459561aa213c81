"""An edit to a var that git shows, and two manifests compiled in full do not."""

import pytest

from tests.impact.pull_request import review
from tests.impact.runs import ORDERS

COMPILED = 'select id from "warehouse"."raw"."orders"'
FILTER = "{% if is_incremental() %} where id > {{ var('lookback') }}{% endif %}"


def facts(template):
    return {"facts": {"sql": template, "compiled_code": COMPILED, "config": {"materialized": "incremental"}}}


@pytest.mark.parametrize(("edited", "expected"), [({"lookback"}, ["model.shop.facts"]), ({"other"}, []), (set(), [])])
def test_a_var_that_only_an_uncompiled_branch_reads(tmp_path, edited, expected):
    report = review(tmp_path, facts(f"select id from {ORDERS}{FILTER}"), {}, edited_vars=edited)
    assert [id for gap in report.gaps for id in gap.subjects] == expected
    assert report.verdict == ("warn" if expected else "allow")
