"""dbt-reach.yml, `init`, and reading the files that decide a verdict from the base branch."""

import gzip
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml
from click.testing import CliRunner

from dbt_reach.bi.snapshot import dump_snapshot
from dbt_reach.cli import main
from dbt_reach.files.cache import cached
from dbt_reach.files.store import read
from tests.policy import shop

BLOCKING = yaml.safe_dump({"version": 1, "rules": [shop.rule(shop.fact("touches_exposure"))]})
LENIENT = yaml.safe_dump({"version": 1, "rules": [shop.rule({"any": []})]})
SETTINGS = "base_snapshot: made/dbt.json\nmetabase: made/bi.json\nstale_after: 1000000\n"


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def impact(*options):
    return run("impact", "--manifest", "head", "--format", "json", *options)


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], check=True)


def commit(**files):
    for name, text in files.items():
        Path(name).unlink(missing_ok=True)
        if text is not None:
            Path(name).write_text(text)
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message", "edit")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A pull request that changes a dashboard, with settings that name the snapshots."""
    monkeypatch.chdir(tmp_path)
    shop.write_sides(tmp_path, shop.NEW_GROSS)
    Path("dbt-reach.yml").write_text(SETTINGS)
    assert run("dbt-extract", "--manifest", "base", "--catalog", "base").exit_code == 0
    Path("made/bi.json").write_bytes(dump_snapshot(shop.snapshot()))
    return tmp_path


@pytest.fixture
def branch(folder):
    git("init", "--quiet", "--initial-branch", "main")
    commit(**{"dbt-reach.policy.yaml": BLOCKING})
    git("checkout", "--quiet", "-b", "pull-request")


def test_the_settings_serve_every_command_and_flags_win(folder):
    assert len(json.loads(impact().stdout)["cards"]) == 2
    assert "Card 1" in run("uses", "orders.gross").stdout
    assert run("lineage", "--node", "orders.gross", "--manifest", "head").exit_code == 0
    assert json.loads(impact("--base-manifest", "head", "--base-catalog", "head").stdout)["changes"] == []
    Path("dbt-reach.yml").write_text(SETTINGS + "fail_on: warn")
    assert (impact().exit_code, impact("--fail-on", "none").exit_code) == (1, 0)


def test_they_are_found_from_a_subfolder_of_the_repository(branch, monkeypatch):
    monkeypatch.chdir("head")
    assert json.loads(run("impact", "--manifest", ".", "--format", "json").stdout)["verdict"] == "block"


def test_and_from_the_root_for_a_project_in_a_subfolder(branch, folder):
    (folder / "analytics").mkdir()
    (folder / "analytics/dbt_project.yml").write_text("name: shop")
    Path("dbt-reach.yml").unlink()
    Path("analytics/dbt-reach.yml").write_text(SETTINGS.replace("made/", "../made/"))
    Path("dbt-reach.policy.yaml").rename("analytics/dbt-reach.policy.yaml")
    assert json.loads(impact().stdout)["verdict"] == "block"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fail_on: blok", "dbt-reach.yml, fail_on: 'blok' is not a valid value"),
        ("exposures:", "line 4, exposures: it has no value"),
        ("polcy: p.yml", "dbt-reach.yml, line 4, polcy: unknown key. Did you mean `policy`?"),
        ("metabase_api_key: mb_secret", "line 4, metabase_api_key: unknown key"),
    ],
)
def test_a_mistake_names_its_place(folder, line, message):
    Path("dbt-reach.yml").write_text(SETTINGS + line)
    result = impact()
    assert (result.exit_code, message in result.stderr, "mb_secret" in result.stderr) == (2, True, False)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"dbt-reach.policy.yaml": None}, "deletes dbt-reach.policy.yaml"),
        ({"dbt-reach.policy.yaml": LENIENT}, "edits dbt-reach.policy.yaml"),
        ({"dbt-reach.policy.yml": LENIENT}, "adds dbt-reach.policy.yml"),
        ({"dbt-reach.yml": SETTINGS + "fail_on: none"}, "edits dbt-reach.yml"),
        ({"dbt-reach.yml": SETTINGS + "policy: p.yml", "p.yml": LENIENT}, "edits dbt-reach.yml"),
    ],
)
def test_a_pull_request_cannot_rewrite_its_own_rules(branch, files, said):
    commit(**files)
    assert impact().exit_code == 0
    result = impact("--trusted-ref", "main")
    assert result.exit_code == 1
    assert said in " ".join(json.loads(result.stdout)["gate_files"])


def test_nor_point_them_elsewhere_with_a_link(branch):
    Path("dbt-reach.policy.yaml").unlink()
    Path("dbt-reach.policy.yaml").symlink_to("other.yml")
    commit(**{"other.yml": LENIENT})
    assert impact("--trusted-ref", "main", "--policy", "dbt-reach.policy.yaml").exit_code == 1


def test_a_branch_that_is_only_behind_gets_the_new_rules_and_no_blame(branch):
    git("checkout", "--quiet", "main")
    commit(**{"dbt-reach.policy.yaml": LENIENT})
    git("checkout", "--quiet", "pull-request")
    result = impact("--trusted-ref", "main")
    assert (result.exit_code, json.loads(result.stdout)["gate_files"]) == (0, [])


def test_a_policy_with_no_rules_cannot_decide_alone(folder):
    Path("dbt-reach.policy.yml").write_text("version: 1\npolicies: []")
    result = impact("--fail-on", "policy")
    assert (result.exit_code, "there are no `rules`" in result.stderr) == (2, True)


def test_a_pattern_that_would_never_end_names_its_rule(folder):
    slow = shop.rule(shop.reach("card", shop.meta("name", "matches", r"(?:\w|\w\w| |\w )+\d\d")), id="slow")
    Path("dbt-reach.policy.yml").write_text(yaml.safe_dump({"version": 1, "rules": [slow]}))
    snapshot = shop.snapshot()
    snapshot.cards[0].name = "Monthly recurring revenue by customer segment and acquisition channel " * 3
    Path("made/bi.json").write_bytes(dump_snapshot(snapshot))
    result = impact()
    assert (result.exit_code, "rule `slow`" in result.stderr) == (2, True)


def test_every_bi_snapshot_is_read(folder):
    other = shop.snapshot()
    other.base_url, other.cards, other.dashboards = "https://other.example", other.cards[2:], []
    Path("other.json").write_bytes(dump_snapshot(other))
    shop.write_sides(folder, shop.NEW_ROWS)
    cards = json.loads(impact("--metabase", "made/bi.json", "--metabase", "other.json").stdout)["cards"]
    assert sorted((card["snapshot"], card["id"]) for card in cards) == [(0, 1), (0, 2), (0, 3), (1, 3)]
    both = run("lineage", "--metabase", "made/bi.json", "--metabase", "other.json", "--node", "metabase-2.card.3")
    assert "paid.id" in both.stdout


def test_a_gzipped_manifest_gives_the_same_report(folder):
    plain = impact().stdout
    Path("head/manifest.json.gz").write_bytes(gzip.compress(Path("head/manifest.json").read_bytes()))
    Path("head/manifest.json").unlink()
    assert json.loads(impact().stdout)["cards"] == json.loads(plain)["cards"] != []


def test_saving_is_all_or_nothing_and_keeps_a_file_private(folder):
    saved = Path("report.json")
    saved.write_text("old")
    saved.chmod(0o600)
    assert impact("--save", "json", "report.json", "--save", "text", "report.json/under-a-file").exit_code == 2
    assert impact("--save", "json", "made/bi.json").exit_code == 2
    assert saved.read_text() == "old"
    assert impact("--save", "json", "report.json").exit_code == 0
    assert (saved.read_text()[0], saved.stat().st_mode & 0o777) == ("{", 0o600)


def test_a_url_is_downloaded_only_when_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    content, downloads, warnings = [b"first"], [], []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("ETag", content[-1].decode())
            self.end_headers()

        def do_GET(self):
            downloads.append(self.path)
            self.do_HEAD()
            self.wfile.write(content[-1])

    def fetch():
        return read(cached(url, warnings.append))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/snapshot.json?signature=secret"
        serving = threading.Thread(target=server.serve_forever, args=[0.01])
        serving.start()
        try:
            assert (fetch(), fetch(), len(downloads)) == (b"first", b"first", 1)
            content.append(b"second")
            assert fetch() == b"second"
        finally:
            server.shutdown()
            serving.join()
        with monkeypatch.context() as offline:
            offline.setattr("urllib.request.urlopen", Mock(side_effect=OSError))
            assert fetch() == b"second"
    assert len(warnings) == 1
    assert "secret" not in warnings[0]


def test_init_writes_files_that_load_and_keeps_those_that_exist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "has no dbt_project.yml" in run("init").stderr
    Path("dbt_project.yml").write_text("name: shop")
    first = run("init", "--metabase-url", "https://bi.example", "--database-id", "2")
    assert "Fill in target_name in dbt-reach.yml" in first.stdout
    assert run("policy", "check").exit_code == 0
    assert yaml.safe_load(Path("dbt-reach.yml").read_text())["database_id"] == [2]
    assert "pull_request" in Path(".github/workflows/dbt-reach.yml").read_text()
    Path("dbt-reach.yml").write_text("policy: mine.yml")
    assert "Wrote" not in run("init").stdout
    assert Path("dbt-reach.yml").read_text() == "policy: mine.yml"
