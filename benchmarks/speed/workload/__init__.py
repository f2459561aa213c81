"""A seeded synthetic dbt project of any size, four pull requests, a Metabase on top, and the right answers."""
