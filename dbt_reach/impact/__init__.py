"""What a pull request changes, how far that reaches, and why."""
