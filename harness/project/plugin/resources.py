"""What this process has used, with the children that it has waited for, and the descriptors that it keeps."""

import fcntl
import os
import sys
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

_WHOSE = (RUSAGE_SELF, RUSAGE_CHILDREN)
# Ours are kept far from the numbers that tests and mutants close or count on.
_LOWEST_DESCRIPTOR = 200


def cpu_so_far() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(getrusage, _WHOSE))


def peak_memory() -> int:
    return max(usage.ru_maxrss for usage in map(getrusage, _WHOSE)) * (1 if sys.platform == "darwin" else 1024)


def far_copy(descriptor: int) -> int:
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)


def moved_away(descriptor: int) -> int:
    copy = far_copy(descriptor)
    os.close(descriptor)
    return copy
