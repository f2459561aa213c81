"""From two states of a dbt project to the list of what a pull request edited."""
