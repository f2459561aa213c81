"""dbt-reach as a code location, set up by the variables in docs/dagster.md. With none set, the bundled example."""

from dbt_reach.dagster import environment

if environment.is_configured():
    defs = environment.build_defs_from_environment()
else:
    from dbt_reach.dagster.example import build_example_defs

    defs = build_example_defs()
