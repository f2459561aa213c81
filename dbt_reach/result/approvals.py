"""Who has approved a pull request. `dbt-reach reviews` writes this file, and the offline gate reads it."""

from zlib import crc32

import msgspec

from dbt_reach.core.graph import Effect
from dbt_reach.files import store
from dbt_reach.result.report import Assessment

FORMAT = "dbt-reach/approvals"
VERSION = 1


class Approval(msgspec.Struct, kw_only=True):
    reviewer: str
    """A handle, with or without its `@`."""
    commit: str
    reason: str | None = None
    covers: list[str] | None = None
    """`stakes` of the report that the reviewer saw. Null when that is unknown: then only a new commit ends it."""


class Approvals(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    commit: str
    """The commit that is assessed."""
    author: str | None = None
    approvals: list[Approval] = []


def load_approvals(location: store.Location) -> Approvals:
    return store.load(location, Approvals, FORMAT, VERSION, "Write it with `dbt-reach reviews`.")


def plain_handle(handle: str) -> str:
    """The form in which two handles are compared."""
    return handle.strip().removeprefix("@").casefold()


def stakes(report: Assessment) -> list[str]:
    """A short code for each thing that is reached, and one more if it breaks. An approval lapses with a new code."""
    named = [(f"node {node.unique_id}", node.effect) for node in report.nodes]
    named += [(f"card {card.id} {card.url}", card.effect) for card in report.cards]
    named += [(f"{item.source} {item.kind} {item.id} {item.url}", item.effect) for item in report.exposures]
    names = [name for name, _ in named]
    names += [f"{name} breaks" for name, effect in named if effect is Effect.BREAKS]
    return sorted({f"{crc32(name.encode()):08x}" for name in names})
