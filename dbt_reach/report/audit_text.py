"""An audit for a terminal."""

from collections.abc import Iterator

from dbt_reach.core.escape import terminal
from dbt_reach.core.phrases import some
from dbt_reach.explore.audit.health import Audit

_READERS_NAMED = 3


def render(audit: Audit) -> str:
    return "\n".join(map(terminal, _lines(audit)))


def _lines(audit: Audit) -> Iterator[str]:
    yield f"Models that are already broken: {len(audit.broken_models) or 'none'}"
    for broken in audit.broken_models:
        yield from _entry(broken.name, broken.file, broken.message)
    yield ""
    if audit.snapshot is None:
        yield "No cards were looked at. Give their snapshot with --metabase."
        return
    yield f"Cards that are already broken: {len(audit.broken_cards) or 'none'}"
    for card in audit.broken_cards:
        yield from _entry(card.name, card.url, card.message)
    if audit.broken_controls:
        yield from ("", f"Filters, actions and transforms that are already broken: {len(audit.broken_controls)}")
    for control in audit.broken_controls:
        yield from _entry(f"{control.name} on {control.dashboard}", control.url, control.message)
    if audit.rotten_exposures:
        yield from ("", f"Exposures that no longer match their dashboard: {len(audit.rotten_exposures)}")
    for rot in audit.rotten_exposures:
        yield from _entry(rot.name, rot.url, rot.message)
    yield from ("", f"Models that nothing reads: {len(audit.unread_models) or 'none'}")
    yield from (f"  {model.name}" for model in audit.unread_models)
    if audit.dead_weight:
        heading = f"Models that lead only to those, or to cards unused for {audit.unused_days:,} days"
        yield from ("", f"{heading}: {len(audit.dead_weight)}")
    for dead in audit.dead_weight:
        yield f"  {dead.name}, read by {some(dead.read_by, _READERS_NAMED)}"
    count = sum(len(model.columns or ()) for model in audit.unread_columns)
    yield from ("", f"Columns of other models that nothing reads: {count or 'none'}")
    yield from (f"  {model.name}: {', '.join(model.columns or ())}" for model in audit.unread_columns)
    basis = audit.snapshot
    yield ""
    yield (
        f"This rests on the snapshot of {basis.generated_at:%Y-%m-%d %H:%M %Z}, which resolves "
        f"{basis.cards - basis.unresolved_cards:,} of {basis.cards:,} cards ({basis.table_only_cards:,} only by table)."
    )
    yield from basis.blind_spots
    yield "Unsaved questions, and tools that no exposure declares, may read more. Tests do not count as readers."


def _entry(name: str, url: str | None, message: str) -> Iterator[str]:
    yield f"  {name}  {url or ''}".rstrip()
    yield f"    {message}"
