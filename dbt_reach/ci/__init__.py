"""What CI does with a finished report: comments, Slack, workflow outputs and the selector."""
