"""Whom to tell of an effect."""

from typing import Any

from dbt_reach.core.phrases import series
from dbt_reach.result.report import AffectedExposure


def owner(exposure: AffectedExposure) -> str | None:
    """Whom dbt or a declaration names, else the `owner` in its meta."""
    return owner_text(exposure.owner or exposure.meta.get("owner"))


def owner_text(named: Any) -> str | None:
    """From one name, a list, or a name and an email."""
    if isinstance(named, dict):
        name, email = named.get("name"), named.get("email")
        named = f"{name} ({email})" if name and email and name != email else name or email
    return series([str(one) for one in (named if isinstance(named, list) else [named]) if one]) or None
