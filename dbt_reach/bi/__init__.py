"""What consumes a dbt project: BI snapshots and declared exposures."""
