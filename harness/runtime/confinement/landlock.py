"""Landlock, by which a thread and all that it starts give up writing outside some folders."""

import os
import struct
import sys
from collections.abc import Iterable

from harness.runtime.confinement.libc import give_up_new_privileges, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
# Bits 4 to 13: removing, making and moving each kind of entry.
_CHANGE_ENTRIES = 0b11_1111_1111_0000
_SCOPE_SIGNAL = 1 << 1
# The first version forbids every move between folders, which ordinary tests need.
_LEAST_VERSION, _TRUNCATE_VERSION, _SCOPE_VERSION = 2, 3, 6


def _version() -> int:
    try:
        return syscall(_CREATE_RULESET, None, 0, _ASK_VERSION) if sys.platform == "linux" else 0
    except OSError:
        return 0


def restrict(writable: Iterable[str]) -> bool:
    """Confine the calling thread. False if this kernel cannot."""
    version = _version()
    if version < _LEAST_VERSION:
        return False
    on_files = _WRITE_FILE | (_TRUNCATE if version >= _TRUNCATE_VERSION else 0)
    on_folders = on_files | _CHANGE_ENTRIES
    attributes = struct.pack("=QQQ", on_folders, 0, _SCOPE_SIGNAL if version >= _SCOPE_VERSION else 0)
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path in filter(os.path.exists, writable):
            place = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", on_folders if os.path.isdir(path) else on_files, place)
            syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
            os.close(place)
        give_up_new_privileges()
        syscall(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)
    return True
