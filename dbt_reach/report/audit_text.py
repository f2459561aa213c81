"""An audit for a terminal."""

from collections.abc import Iterator

from dbt_reach.core.escape import terminal
from dbt_reach.explore.audit.health import Audit


def render(audit: Audit) -> str:
    return "\n".join(map(terminal, _lines(audit)))


def _lines(audit: Audit) -> Iterator[str]:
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
