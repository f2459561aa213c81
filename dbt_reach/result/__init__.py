"""The report's types, and the verdict."""
