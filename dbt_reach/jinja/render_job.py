"""What one render is asked to be, and what it is found to rest on."""

from dataclasses import dataclass, field

from dbt_reach.dbt.artifacts import Json


@dataclass(frozen=True)
class Mode:
    incremental: bool = False
    """Whether an incremental model's table exists already."""
    command: str = "run"
    """What `flags.WHICH` says."""
    full_refresh: bool = False
    execute: bool = True
    """False for dbt's first pass, which only collects refs and config."""


PARSING = Mode(execute=False)


@dataclass
class Trace:
    """Filled in while a template renders."""

    refs: dict[str, None] = field(default_factory=dict)
    """The ids that `ref` and `source` gave, in order."""
    functions: set[str] = field(default_factory=set)
    macros: dict[str, None] = field(default_factory=dict)
    """The ids of the macros that the template itself called."""
    config: list[Json] = field(default_factory=list)
    """The arguments of each `config()`."""
    vars: set[tuple[str, str]] = field(default_factory=set)
    """Each var that was read, with the package that it was read for."""
    guesses: set[str] = field(default_factory=set)
    """What was answered without proof, each as a clause. Reproducing production's SQL is what bears a guess out."""
    flags: set[str] = field(default_factory=set)
    """Which of `WHICH` and `FULL_REFRESH` it read."""
