"""The values and small helpers that every other package shares."""
