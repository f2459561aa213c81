"""`dbt-reach init`: the files that a project needs, and what is left to do."""

import json
import shlex
from pathlib import Path

import click

from dbt_reach.cli.output import echo_lines
from dbt_reach.cli.settings import NAMES as SETTINGS_NAMES
from dbt_reach.cli.settings import up_to_the_root
from dbt_reach.core.errors import ReachError
from dbt_reach.policy.default_file import NAMES as POLICY_NAMES

_LOCAL_SNAPSHOTS = ".dbt-reach"
_WORKFLOWS = {
    "github": {
        ".github/workflows/dbt-reach.yml": "github-pull-request.yml",
        ".github/workflows/dbt-reach-snapshots.yml": "github-snapshots.yml",
    },
    "gitlab": {"dbt-reach.gitlab-ci.yml": "gitlab-ci.yml"},
    "none": {},
}
_SETTINGS = """\
# What every dbt-reach command would repeat. Each key is named after an option, and a flag wins.
# Paths start at this file. A snapshot may be at an https://, s3:// or gs:// URL.
project_dir: .
base_snapshot: {base_snapshot}
metabase: {metabase}

# The name of production's dbt target. No artifact records it, and Jinja may ask for it.
{target_name}

# For metabase-extract, measure and migrate. The API key comes from METABASE_API_KEY, never from this file.
{metabase_url}
{database_id}
"""


@click.command("init")
@click.option("--project-dir", default=".", metavar="PATH", help="The dbt project.  [default: the working directory]")
@click.option("--metabase-url", metavar="URL", help="Your Metabase.")
@click.option("--database-id", type=int, multiple=True, metavar="N", help="The warehouse's id in Metabase. Repeatable.")
@click.option("--target-name", metavar="NAME", help="The name of production's dbt target.")
@click.option(
    "--snapshots",
    default=_LOCAL_SNAPSHOTS,
    show_default=True,
    metavar="PATH",
    help="The folder or URL where the snapshots are kept.",
)
@click.option(
    "--ci",
    type=click.Choice(list(_WORKFLOWS)),
    help="Whose workflows to write.  [default: github, or gitlab if there is a .gitlab-ci.yml]",
)
def command(
    project_dir: str,
    metabase_url: str | None,
    database_id: tuple[int, ...],
    target_name: str | None,
    snapshots: str,
    ci: str | None,
) -> None:
    """Write the settings, a starter policy and the CI workflows.

    A file that exists already is left as it is.
    """
    from dbt_reach.files import store

    project = Path(project_dir)
    if not (project / "dbt_project.yml").is_file():
        raise ReachError(
            f"{project.resolve()} has no dbt_project.yml. Run this in a dbt project, or pass --project-dir."
        )
    if any(store.shown(url) != url for url in (snapshots, metabase_url or "")):
        raise ReachError("that URL holds a password or a signature, which would end up in a file. Give it without.")
    root = up_to_the_root(project)[-1]
    ci = ci or ("gitlab" if (root / ".gitlab-ci.yml").exists() else "github")
    files = {
        _existing(project, SETTINGS_NAMES): _settings(snapshots, target_name, metabase_url, list(database_id)),
        _existing(project, POLICY_NAMES): _starter_policy(project),
        **{root / path: _workflow(name, target_name, database_id) for path, name in _WORKFLOWS[ci].items()},
    }
    if snapshots == _LOCAL_SNAPSHOTS:
        files[project / _LOCAL_SNAPSHOTS / ".gitignore"] = "*\n"
    new = {path: text for path, text in files.items() if not path.exists()}
    store.publish_all([(path, text.encode()) for path, text in new.items()])
    echo_lines(f"Wrote {path}" if path in new else f"Kept  {path}, which exists" for path in files)

    unset = {"target_name": target_name, "metabase_url": metabase_url, "database_id": database_id}
    settings_file = _existing(project, SETTINGS_NAMES)
    missing = [key for key, value in unset.items() if not value] if settings_file in new else []
    echo_lines(["", "Left to do:"])
    for number, step in enumerate(
        _steps(settings_file, missing, target_name or "prod", ci, root.resolve() != project.resolve()), 1
    ):
        echo_lines([f"  {number}. {step[0]}", *(f"       {line}" for line in step[1:])])


def _existing(folder: Path, names: tuple[str, ...]) -> Path:
    """The first of these names that exists, else the first."""
    return next((folder / name for name in names if (folder / name).exists()), folder / names[0])


def _settings(snapshots: str, target_name: str | None, metabase_url: str | None, database_ids: list[int]) -> str:
    def line(key: str, value: object, example: str) -> str:
        return f"{key}: {json.dumps(value)}" if value else f"# {key}: {example}"

    folder = snapshots.rstrip("/")
    return _SETTINGS.format(
        base_snapshot=json.dumps(f"{folder}/dbt_snapshot.json"),
        metabase=json.dumps(f"{folder}/metabase_lineage.json"),
        target_name=line("target_name", target_name, "prod"),
        metabase_url=line("metabase_url", metabase_url, "https://metabase.example.com"),
        database_id=line("database_id", database_ids, "[2]"),
    )


def _workflow(name: str, target_name: str | None, database_ids: tuple[int, ...]) -> str:
    from dbt_reach.ci.recipes import recipe

    databases = " ".join(f"--database-id {id}" for id in database_ids or [2])
    target = shlex.quote(target_name or "prod")
    text = recipe(name).replace("--database-id 2", databases)
    return text.replace("--target prod", f"--target {target}").replace("--target-name prod", f"--target-name {target}")


def _starter_policy(project: Path) -> str:
    """With a manifest at hand, it suggests a rule for each meta key in use."""
    from dbt_reach import api
    from dbt_reach.policy.starter import STARTER, starter_policy

    try:
        return starter_policy(api.load_project(project / "target"), [])
    except ReachError:
        return STARTER


def _steps(settings_file: Path, missing: list[str], target_name: str, ci: str, in_subfolder: bool) -> list[list[str]]:
    from dbt_reach.core.phrases import series

    steps = [[f"Fill in {series(missing)} in {settings_file}."]] if missing else []
    steps += [
        [
            "Snapshot production, on the main branch and with its credentials:",
            f"dbt docs generate --target {shlex.quote(target_name)}",
            "dbt-reach dbt-extract --manifest target --catalog target",
            "METABASE_API_KEY=... dbt-reach metabase-extract",
        ],
        ["Edit a model, and ask what that does. This needs no login:", "dbt-reach check"],
    ]
    folder = " Point them at the dbt project's folder." if in_subfolder else ""
    if ci == "github":
        steps.append([f"In the two workflows, replace OWNER and follow the comments. Then commit.{folder}"])
    elif ci == "gitlab":
        steps.append([f"Include dbt-reach.gitlab-ci.yml from .gitlab-ci.yml, follow its comments, and commit.{folder}"])
    return steps
