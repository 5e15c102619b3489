"""Where tests run: which files, their private copies, and the confined pytest processes in those."""
