"""A mutant's way to its verdict.

`dispatch` hands it to a pool process, as one of the `tasks`. There `judge` decides which tests it meets next, the
`runner` forks a `process` for those from a `checkpoint`, and `records` sums up what came of them.
"""
