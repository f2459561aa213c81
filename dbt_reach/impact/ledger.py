"""Moved to `listing`."""

from dbt_reach.impact.listing import worst_first as worst_first
