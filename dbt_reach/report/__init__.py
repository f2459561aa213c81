"""A report, written out for people."""
