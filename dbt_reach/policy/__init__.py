"""Turns a report into a verdict."""
