"""The health of production today, with no pull request: what is broken, what is unread, and what is misdeclared."""

from dbt_reach.audit.broken import BrokenCard, broken_cards
from dbt_reach.audit.findings import Audit, audit

__all__ = ["Audit", "BrokenCard", "audit", "broken_cards"]
