"""Where the policy is when no option names it."""

from pathlib import Path

_STEMS = ("dbt-reach.policy", "parrant.policy", "dbt-col-lineage.policy")
NAMES = tuple(f"{stem}.{suffix}" for stem in _STEMS for suffix in ("yml", "yaml"))


def default_policy() -> Path | None:
    """The first of the usual names in the working directory. A broken link counts, so that it is an error."""
    return next((path for path in map(Path, NAMES) if path.exists() or path.is_symlink()), None)
