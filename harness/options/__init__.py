"""The audit's options: one table, which the command line, pyproject.toml and "Repeat with" all read."""
