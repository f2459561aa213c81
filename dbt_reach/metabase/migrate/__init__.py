"""Carries renamed columns and moved tables through Metabase: plan, apply, undo."""
