"""The manual agrees with the product: its links lead somewhere, its commands exist, and its first steps run."""

import re
import shlex
import shutil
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
            command.make_context(" ".join(words), arguments)  # raises on a wrong option or value, or a missing one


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


@pytest.fixture
def first_steps(tmp_path, monkeypatch):
    """Runs the getting-started page on the bundled example, whose artifacts stand for what dbt writes."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo.PRODUCTION, "prod")
    shutil.copytree(demo.BLOCKED.manifest.parent, "target")
    lines = command_lines("\n".join(fences(DOCS / "getting-started.md", "sh")))
    with FakeMetabase(instance() | {"snippets": [], "segments": []}) as server:
        runner = CliRunner(env={"METABASE_URL": server.url, "METABASE_API_KEY": API_KEY})
        return {words[0]: runner.invoke(main, words, catch_exceptions=False) for words in lines}


def test_getting_started_reaches_the_verdict_that_it_shows(first_steps):
    assert {step: result.exit_code for step, result in first_steps.items() if result.exit_code} == {"impact": 1}
    (shown,) = fences(DOCS / "getting-started.md", "text")
    assert first_steps["impact"].stdout.startswith(shown)


@pytest.mark.usefixtures("first_steps")
def test_the_python_example(capsys):
    (example,) = fences(DOCS / "cli.md", "python")
    exec(example, {})
    assert "breaks Revenue by month Reads orders.amount" in capsys.readouterr().out


def test_the_readme_shows_a_real_report():
    (shown,) = fences(ROOT / "README.md", "text")
    assert shown in CliRunner().invoke(main, ["demo"], catch_exceptions=False).stdout
