"""The ways in which an audit saves time. `HARNESS_WITHOUT=a,b` turns some off, to measure what they are worth."""

import os
from enum import StrEnum


class Shortcut(StrEnum):
    IMPORT_CHECKPOINT = "import-checkpoint"
    SWAPPING = "swapping"
    NEIGHBOURS_KILLERS = "neighbours-killers"
    MIGRATED_COPY = "migrated-copy"
    SHARED_SURVIVORS = "shared-survivors"
    REPLAY = "replay"
    SHORT_REPORTS = "short-reports"
    PLAIN_PLUGIN_ASSERTS = "plain-plugin-asserts"
    KEPT_BYTECODE = "kept-bytecode"
    PARTIAL_RESTORE = "partial-restore"

    @property
    def is_on(self) -> bool:
        return self not in os.environ.get("HARNESS_WITHOUT", "").split(",")
