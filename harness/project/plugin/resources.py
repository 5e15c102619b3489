"""What this process has used, with the children that it has waited for."""

import sys
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

_WHOSE = (RUSAGE_SELF, RUSAGE_CHILDREN)


def cpu_so_far() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(getrusage, _WHOSE))


def peak_memory() -> int:
    return max(usage.ru_maxrss for usage in map(getrusage, _WHOSE)) * (1 if sys.platform == "darwin" else 1024)
