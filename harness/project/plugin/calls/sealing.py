"""A process made safe for calls that no test has made. The guard refuses its writes and new connections."""

import errno
import os
import stat
import sys
from contextlib import suppress
from fcntl import F_GETFL, fcntl

_STARTING = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
_SIGNALLING = {"os.kill", "os.killpg"}


def _leads_outside(descriptor: int) -> bool:
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode):
        return bool(status.st_nlink and fcntl(descriptor, F_GETFL) & os.O_ACCMODE != os.O_RDONLY)
    return not stat.S_ISDIR(status.st_mode)


class Seal:
    """`channel` is the one descriptor that is kept. `refused` says what was last tried, and completes "it ..."."""

    def __init__(self, channel: int) -> None:
        self.refused = ""
        # An import may have opened a connection, or a file, that the guard would not see used.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in {*map(int, os.listdir("/dev/fd"))} - {channel, nowhere}:
            with suppress(OSError):
                if _leads_outside(descriptor):
                    os.dup2(nowhere, descriptor)
        sys.addaudithook(self._refuse_programs)

    def _refuse_programs(self, event: str, arguments: object) -> None:
        if event in _STARTING or event in _SIGNALLING:
            self.refused = "tried to start a program" if event in _STARTING else "tried to signal a process"
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
