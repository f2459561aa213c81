"""Runs production's SQL and the pull request's over the same rows. The only holder of a warehouse connection."""
