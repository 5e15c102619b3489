"""Processes: pools, workers, their budgets and their confinement. Nothing here knows what a mutant is."""
