"""Times are compared in UTC."""

from datetime import UTC, datetime


def aware(moment: datetime) -> datetime:
    """A time that names no zone is in UTC, as dbt and Metabase write them."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
