"""Will this dbt pull request break that dashboard? The Python interface is `dbt_reach.api`."""

__version__ = "0.1.0"
