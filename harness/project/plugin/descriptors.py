"""Our descriptors, kept far from the numbers that tests and mutants close or count on."""

import fcntl
import os

_LOWEST = 200


def far_copy(descriptor: int) -> int:
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _LOWEST)


def moved_away(descriptor: int) -> int:
    copy = far_copy(descriptor)
    os.close(descriptor)
    return copy
