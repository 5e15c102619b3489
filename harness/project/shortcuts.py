"""The ways in which an audit saves time. `HARNESS_WITHOUT=a,b` turns some off, to measure what they are worth."""

import os
from enum import StrEnum


class Shortcut(StrEnum):
    IMPORT_CHECKPOINT = "import-checkpoint"
    SWAPPING = "swapping"
    SWAPPED_DEFAULTS = "swapped-defaults"
    LATE_CHECKPOINTS = "late-checkpoints"
    LATE_REPEATS = "late-repeats"
    SKIPPING = "skipping"
    PROCESS_REUSE = "process-reuse"
    SHARED_SESSION = "shared-session"
    MIGRATED_COPY = "migrated-copy"
    SPARSE_LOOKS = "sparse-looks"
    SHORT_WAITS = "short-waits"
    SHARED_CONTROLS = "shared-controls"
    SHARED_SURVIVORS = "shared-survivors"
    REPLAY = "replay"
    SHORT_REPORTS = "short-reports"
    PLAIN_PLUGIN_ASSERTS = "plain-plugin-asserts"
    KEPT_BYTECODE = "kept-bytecode"
    PARTIAL_RESTORE = "partial-restore"

    @property
    def is_on(self) -> bool:
        return self not in os.environ.get("HARNESS_WITHOUT", "").split(",")
