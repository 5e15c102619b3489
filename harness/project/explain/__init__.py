"""Survivors explained by running them beside the original: on the tests' own calls, and then on calls near those."""
