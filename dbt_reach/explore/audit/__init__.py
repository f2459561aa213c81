"""The health of production today, with no pull request: what is broken, what is unread, and what is misdeclared."""

from dbt_reach.explore.audit.broken import BrokenCard, broken_cards
from dbt_reach.explore.audit.health import Audit, audit

__all__ = ["Audit", "BrokenCard", "audit", "broken_cards"]
