"""The ready code location."""
