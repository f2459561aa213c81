"""Inputs that cannot answer are refused, and views beside the models are found."""

import pytest

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.checkout import checksum_of
from dbt_reach.dbt.project import in_folder, load_project
from dbt_reach.dbt.views import side_views
from dbt_reach.edits.answerable import require_answerable
from tests.projects import artifacts, project, write

SQL = "select 1 as one\nfrom {{ source('raw', 'orders') }}"


def compiled(folder, sql=SQL, invocation="a", **node):
    checksum = {"name": "sha256", "checksum": checksum_of(sql.encode())}
    manifest, _ = artifacts({"m": {"sql": sql, "checksum": checksum} | node})
    manifest["metadata"]["invocation_id"] = invocation
    return load_project(write(folder, manifest))


def test_a_base_with_no_sql(tmp_path):
    with pytest.raises(ReachError, match="none of its models has compiled SQL"):
        require_answerable(compiled(tmp_path / "base", compiled_code=None), compiled(tmp_path / "head", invocation="b"))


def test_one_run_given_twice(tmp_path):
    base = compiled(tmp_path / "base")
    with pytest.raises(ReachError, match="the same run"):
        require_answerable(base, compiled(tmp_path / "head"))
    require_answerable(base, compiled(tmp_path / "head", invocation="b"))
    require_answerable(base, compiled(tmp_path / "head", "select 2"))


@pytest.mark.parametrize(
    ("text", "is_current"), [(SQL + "\n", True), (SQL.replace("\n", "\r\n"), True), ("select 2", False)]
)
def test_a_head_that_is_not_of_its_checkout(tmp_path, text, is_current):
    (tmp_path / "checkout/models").mkdir(parents=True)
    (tmp_path / "checkout/dbt_project.yml").write_text("name: shop")
    (tmp_path / "checkout/models/m.sql").write_bytes(text.encode())
    base, head = compiled(tmp_path / "base"), compiled(tmp_path / "checkout/target", invocation="b")
    if is_current:
        require_answerable(base, head)
    else:
        with pytest.raises(ReachError, match=r"models/m\.sql was edited"):
            require_answerable(base, head)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("s3://b/prod", "s3://b/prod/manifest.json"),
        ("s3://b/prod/", "s3://b/prod/manifest.json"),
        ("s3://b/prod/m.json.gz", "s3://b/prod/m.json.gz"),
        ("https://example.com/1234?signature=x", "https://example.com/1234?signature=x"),
    ],
)
def test_a_url_may_be_a_folder(given, meant):
    assert in_folder(given, "manifest.json") == meant


def test_views_beside_the_models(tmp_path):
    def version(number, **config):
        return {"sql": SQL, "name": "dim", "version": number, "latest_version": 2, "config": config}

    models = {
        "dim_v1": version(1),
        "dim_v2": version(2),
        "sales": {
            "sql": SQL,
            "config": {"post-hook": "create or replace view bi.{{ this.name }} as select * from {{ this }}"},
        },
        "paid": {"sql": SQL, "config": {"post-hook": "create view bi.paid as select * from {{ this }} where one > 0"}},
    }
    assert side_views(project(tmp_path, models)) == {
        ("warehouse", "analytics", "dim"): "model.shop.dim_v2",
        ("warehouse", "bi", "sales"): "model.shop.sales",
    }
    assert side_views(project(tmp_path, {"dim_v2": version(2, latest_version_pointer={"enabled": False})})) == {}
