"""Delivers a finished report: a comment on a pull request, messages in Slack."""
