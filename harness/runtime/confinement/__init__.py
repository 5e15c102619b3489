"""Keeping tests and mutants from changing anything that is not theirs.

The `guard` decides, by a `policy`. The `monitor` asks it about the system calls of every process. Where there is no
monitor, an audit hook in the pytest process asks it about Python's own calls. Landlock refuses writes too, but tells
nobody.
"""
