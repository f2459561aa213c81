"""The manual agrees with the product: its links lead somewhere, its commands exist, and its first steps run."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from dbt_reach import demo
from dbt_reach.cli import COMMANDS, main
from dbt_reach.demo.metabase import instance
from tests.fake_metabase import API_KEY, FakeMetabase

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])
RECIPES = sorted(DOCS.glob("recipes/*.yml"))
OPTION = re.compile(r"(?<!\S)--?[a-z][a-z-]*")
FROM_SETTINGS = {"database_ids": [2], "location": "store"}


def name(path):
    return path.relative_to(ROOT).as_posix()


def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in [block, *(block.children or [])]]


def anchors(page):
    """As GitHub makes them from headings."""
    found = tokens(page)
    headings = [found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def fences(page, *languages):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in languages]


def command_lines(script):
    """The words after `dbt-reach` on each line that runs it, up to a pipe, a redirection or a comment."""
    joined = re.sub(r"\\\n|\n(?= +--)", " ", script)
    return [shlex.split(line) for line in re.findall(r"^[ $-]*dbt-reach ([^\n|>#]+)", joined, re.MULTILINE)]


def resolve(words):
    """The command that the words name, and its arguments."""
    command = main
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command = command.get_command(click.Context(command), words[0])
        assert command, f"no such command: {words[0]}"
        words = words[1:]
    return command, words


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_relative_links_resolve(page):
    broken = []
    for link in [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]:
        if link and "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(link)
    assert broken == []


@pytest.mark.parametrize("page", PAGES + RECIPES, ids=name)
def test_command_lines_parse(page, monkeypatch):
    monkeypatch.setenv("METABASE_URL", demo.METABASE_URL)
    scripts = [page.read_text(encoding="utf-8")] if page in RECIPES else fences(page, "sh", "console")
    for words in command_lines("\n".join(scripts)):
        command, arguments = resolve(words)
        if not {"--help", "--version"} & set(arguments):
            # It raises on a wrong option or value, or a missing one.
            command.make_context(" ".join(words), arguments, default_map=FROM_SETTINGS)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_commands_in_running_text_have_those_options(page):
    for span in [token.content for token in tokens(page) if token.type == "code_inline"]:
        words = span.removeprefix("dbt-reach ").split()
        if words[0] in COMMANDS and "--help" not in words:
            command, _ = resolve(words)
            assert set(OPTION.findall(span)) <= {option for param in command.params for option in param.opts}, span


def test_the_command_reference_lists_every_command():
    listed = re.findall(r"^\| \[?`([a-z][a-z-]+)`", (DOCS / "cli.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert listed == list(COMMANDS)


@pytest.fixture(scope="module")
def first_steps(tmp_path_factory):
    """Runs the getting-started page on the bundled example, with real dbt, and gives each command's result."""
    folder = tmp_path_factory.mktemp("first_steps") / "shop"
    shutil.copytree(ROOT / "examples/shop", folder)
    script = "\n".join(fences(DOCS / "getting-started.md", "sh"))
    results = {}
    with chdir(folder), FakeMetabase(instance() | {"snippets": [], "segments": []}) as server:
        describe = re.search(r"^dbt (docs .*)", script, re.MULTILINE)[1]
        for arguments in ("build --target prod", describe):
            subprocess.run([Path(sys.executable).with_name("dbt"), *arguments.split()], check=True)
        runner = CliRunner(env={"METABASE_API_KEY": API_KEY})
        for words in command_lines(script.replace(demo.METABASE_URL, server.url)):
            if words[0] == "check":
                shutil.copytree(ROOT / "examples/pull_requests/41", folder, dirs_exist_ok=True)
            if words[0] != "demo":
                results[words[0]] = runner.invoke(main, words, catch_exceptions=False)
    return folder, results


@pytest.mark.slow
def test_getting_started_reaches_the_verdict_that_it_shows(first_steps):
    _, results = first_steps
    assert {step: result.exit_code for step, result in results.items() if result.exit_code} == {"check": 1}
    (shown,) = fences(DOCS / "getting-started.md", "text")
    assert results["check"].stdout.startswith(shown)
    assert "dbt parse" not in results["check"].stderr


@pytest.mark.slow
def test_the_python_example(first_steps, capsys):
    (example,) = fences(DOCS / "cli.md", "python")
    with chdir(first_steps[0]):
        exec(example, {})
    assert "breaks Revenue by month Reads orders.amount" in capsys.readouterr().out


def test_the_readme_shows_a_real_report():
    (shown,) = fences(ROOT / "README.md", "text")
    assert shown in CliRunner().invoke(main, ["demo"], catch_exceptions=False).stdout
