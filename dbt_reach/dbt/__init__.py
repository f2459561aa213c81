"""dbt artifacts as graph values."""
