"""A seed's edit reaches only what reads the values that differ."""

import subprocess

import pytest

from dbt_reach import api
from dbt_reach.dbt.checkout import checksum_of
from tests.impact.runs import effects
from tests.projects import artifacts, catalog_entry, write

CSV = "code,name,rate\nEUR,Euro,1\nUSD,Dollar,2\n"
READERS = {
    "names": "select code, name from {{ ref('rates') }}",
    "total": "select sum(rate) as rate from {{ ref('rates') }}",
}
EVERYTHING = {"rates": "changes", "names": "changes", "total": "changes"}


def check_out(folder, text, adapter, large=False, **config):
    data = text.encode()
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    (folder / "dbt_project.yml").write_text("name: shop")
    (folder / "seeds/rates.csv").write_bytes(data)
    checksum = (
        {"name": "path", "checksum": "seeds/rates.csv"} if large else {"name": "sha256", "checksum": checksum_of(data)}
    )
    seed = {"resource_type": "seed", "original_file_path": "seeds/rates.csv", "checksum": checksum}
    manifest, catalog = artifacts(
        {"rates": seed | {"config": {"materialized": "seed"} | config}} | READERS, adapter=adapter
    )
    catalog["nodes"] = {"seed.shop.rates": catalog_entry("code text, name text, rate integer")}
    return write(folder / "target", manifest, catalog)


def assess(folder, text, source="snapshot", adapter="postgres", large=False, head_config=None, **config):
    """`source` says where production's rows can come from."""
    checkout = folder / "checkout"
    target = check_out(checkout, CSV, adapter, large, **config)
    (folder / "snapshot.json").write_bytes(api.dump_dbt_snapshot(api.load_project(target, target)))
    state = target.rename(folder / "state")
    base = api.load_dbt_snapshot(folder / "snapshot.json") if source == "snapshot" else api.load_project(state, state)
    if source == "git":
        for command in ("init", "add .", "-c user.name=t -c user.email=t@example.com commit -m base"):
            subprocess.run(["git", *command.split()], cwd=checkout, check=True, capture_output=True)
    return api.impact(base, api.load_project(check_out(checkout, text, adapter, large, **config | (head_config or {}))))


@pytest.mark.parametrize(("source", "large"), [("snapshot", False), ("snapshot", True), ("git", False)])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CSV.replace("Euro", "Euros"), {"rates": "changes", "names": "changes"}),
        (CSV.replace(",2", ",3"), {"rates": "changes", "total": "changes"}),
        (CSV + "GBP,Pound,3\n", EVERYTHING),
        ("code,name,rate\nUSD,Dollar,2\nEUR,Euro,1\n", {}),
        ("\ufeff" + CSV.replace("\n", "\r\n").replace("Euro", '"Euro"'), {}),
    ],
)
def test_other_values(tmp_path, text, expected, source, large):
    assert effects(assess(tmp_path, text, source, large=large)) == expected


def test_values_that_trade_rows_are_a_change(tmp_path):
    assert "names" in effects(assess(tmp_path, "code,name,rate\nEUR,Dollar,1\nUSD,Euro,2\n"))


def test_without_productions_rows_all_of_it_differs(tmp_path):
    assert effects(assess(tmp_path, CSV.replace("Euro", "Euros"), "nowhere")) == EVERYTHING


def test_the_snapshot_holds_no_value(tmp_path):
    assess(tmp_path, CSV)
    assert b"Dollar" not in (tmp_path / "snapshot.json").read_bytes()


@pytest.mark.parametrize(("source", "large"), [("snapshot", False), ("nowhere", False), ("nowhere", True)])
def test_a_renamed_header_breaks_its_readers(tmp_path, source, large):
    report = assess(tmp_path, CSV.replace("rate", "ratio"), source, large=large, full_refresh=True)
    assert effects(report)["total"] == "breaks"


@pytest.mark.parametrize(
    ("text", "adapter", "config", "fails"),
    [
        ("code,name,rate,sign\nEUR,Euro,1,E\nUSD,Dollar,2,D\n", "postgres", {}, True),
        ("code,name,rate,sign\nEUR,Euro,1,E\nUSD,Dollar,2,D\n", "postgres", {"full_refresh": True}, False),
        ("code,name,rate,sign\nEUR,Euro,1,E\nUSD,Dollar,2,D\n", "bigquery", {}, False),
        (CSV.replace(",2", ",unknown"), "postgres", {}, True),
        (CSV.replace("Dollar", "Dollar, US"), "bigquery", {}, True),
    ],
)
def test_a_file_that_its_table_does_not_take(tmp_path, text, adapter, config, fails):
    found = effects(assess(tmp_path, text, adapter=adapter, **config))
    assert found["rates"] == "breaks" if fails else found == {}


def test_a_large_seed_that_cannot_be_compared_is_named(tmp_path):
    assert any("rates" in note for note in assess(tmp_path / "a", CSV, "nowhere", large=True).notes)
    assert assess(tmp_path / "b", CSV, large=True).notes == []


def test_an_edited_seed_whose_file_is_not_at_hand_warns(tmp_path):
    base, head = (
        api.load_project(check_out(tmp_path / "checkout", text, "postgres").rename(tmp_path / name))
        for name, text in (("base", CSV), ("head", CSV.replace("rate", "ratio")))
    )
    report = api.impact(base, head)
    assert (report.verdict, effects(report)) == ("warn", EVERYTHING)


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        ({"rate": "int"}, None),
        ({"rate": "numeric"}, "changes"),
        ({"code": "integer"}, "breaks"),
        ({"rate": "intger"}, "breaks"),
    ],
)
def test_column_types(tmp_path, types, expected):
    report = assess(tmp_path, CSV, head_config={"column_types": types}, full_refresh=True)
    assert effects(report).get("rates") == expected
