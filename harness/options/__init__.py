"""The audit's options: one table, which the command line, `[tool.harness]` and "Repeat with" all read."""
