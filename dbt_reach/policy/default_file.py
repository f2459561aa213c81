"""Where the policy is when no option names it."""

from pathlib import Path

NAMES = ("dbt-reach.policy.yml", "parrant.policy.yml", "dbt-col-lineage.policy.yml")


def default_policy() -> Path | None:
    """The first of the usual names in the working directory. A broken link counts, so that it is an error."""
    return next((path for path in map(Path, NAMES) if path.exists() or path.is_symlink()), None)
