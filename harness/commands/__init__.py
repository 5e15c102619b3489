"""One module a command. Each parses, calls one function and renders, and imports its work only when run."""
