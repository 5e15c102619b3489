"""Mutants: named edits to source text, written by hand or generated."""
