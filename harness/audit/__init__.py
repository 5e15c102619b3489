"""The audit knows mutants, named checks and verdicts. What is audited plugs in as a `Subject`."""
