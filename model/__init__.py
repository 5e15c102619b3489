"""The sandpile itself. Nothing here imports from the rest of the harness."""
