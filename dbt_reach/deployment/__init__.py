"""The store that `dbt-reach submit` and the Dagster assets share. It is plain files, and needs no Dagster."""
