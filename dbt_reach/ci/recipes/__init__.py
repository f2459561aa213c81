"""The CI workflows that the manual shows and `dbt-reach init` writes. The first line of each names its place."""

from importlib.resources import files


def recipe(name: str) -> str:
    """The text of a file in this folder, such as `github-pull-request.yml`."""
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
