"""Keeping tests and mutants from changing anything that is not theirs.

`policy` decides. Landlock makes the kernel refuse writes, but tells nobody. The `monitor` sees every process's
system calls, so it can name what was refused, and it covers `chmod`, connections and signals too. Where there is
no monitor, the `audit_hook` does its work for Python's own calls.
"""
