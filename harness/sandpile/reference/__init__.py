"""The reference stabilizer as a subject of the audit: its steps are cases, its checks the invariants."""
