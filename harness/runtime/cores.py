"""How many processes can run at once. It stands alone so that `--help` need not load the pool."""

import os


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
