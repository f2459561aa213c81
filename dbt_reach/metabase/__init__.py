"""Reads a Metabase into a BI snapshot."""
