"""Renders a dbt template as production would, or declines with a reason. The only reader of Jinja's syntax tree."""
