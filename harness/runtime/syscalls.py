"""Linux's system calls: the numbers of those that we watch, from the kernel's headers, and a way to make any."""

import ctypes
import os
import platform
import sys

# fmt: off
_EVERYWHERE = {
    "io_uring_setup": 425, "openat2": 437, "epoll_pwait2": 441, "futex_waitv": 449, "fchmodat2": 452,
    "setxattrat": 463, "removexattrat": 466,
}
_X86_64 = {
    "open": 2, "poll": 7, "select": 23, "nanosleep": 35, "connect": 42, "sendto": 44, "sendmsg": 46, "bind": 49,
    "kill": 62, "truncate": 76, "rename": 82, "mkdir": 83, "rmdir": 84, "creat": 85, "link": 86, "unlink": 87,
    "symlink": 88, "chmod": 90, "fchmod": 91, "chown": 92, "fchown": 93, "lchown": 94, "rt_sigtimedwait": 128,
    "utime": 132, "mknod": 133, "setxattr": 188, "lsetxattr": 189, "fsetxattr": 190, "removexattr": 197,
    "lremovexattr": 198, "fremovexattr": 199, "futex": 202, "restart_syscall": 219, "clock_nanosleep": 230,
    "epoll_wait": 232, "utimes": 235, "openat": 257, "mkdirat": 258, "mknodat": 259, "fchownat": 260,
    "futimesat": 261, "unlinkat": 263, "renameat": 264, "linkat": 265, "symlinkat": 266, "fchmodat": 268,
    "pselect6": 270, "ppoll": 271, "utimensat": 280, "epoll_pwait": 281, "sendmmsg": 307, "renameat2": 316,
    "seccomp": 317, "pause": 34, "rt_sigsuspend": 130, "readlink": 89, "prctl": 157, "readlinkat": 267,
}
_AARCH64 = {
    "setxattr": 5, "lsetxattr": 6, "fsetxattr": 7, "removexattr": 14, "lremovexattr": 15, "fremovexattr": 16,
    "epoll_pwait": 22, "mknodat": 33, "mkdirat": 34, "unlinkat": 35, "symlinkat": 36, "linkat": 37, "renameat": 38,
    "truncate": 45, "fchmod": 52, "fchmodat": 53, "fchownat": 54, "fchown": 55, "openat": 56, "pselect6": 72,
    "ppoll": 73, "utimensat": 88, "futex": 98, "nanosleep": 101, "clock_nanosleep": 115, "restart_syscall": 128,
    "kill": 129, "rt_sigtimedwait": 137, "bind": 200, "connect": 203, "sendto": 206, "sendmsg": 211,
    "sendmmsg": 269, "renameat2": 276, "seccomp": 277, "rt_sigsuspend": 133, "readlinkat": 78, "prctl": 167,
}
# fmt: on
_MACHINES = {"x86_64": (0xC000003E, _X86_64 | _EVERYWHERE), "aarch64": (0xC00000B7, _AARCH64 | _EVERYWHERE)}
_IS_64_BIT_LINUX = sys.platform == "linux" and sys.maxsize > 2**32

# Empty on any other system.
AUDIT_ARCH, NUMBERS = _MACHINES.get(platform.machine() if _IS_64_BIT_LINUX else "", (0, {}))
NAMES = {number: name for name, number in NUMBERS.items()}
_PR_SET_NO_NEW_PRIVS = 38
_libc = ctypes.CDLL(None, use_errno=True)


def as_int(argument: int) -> int:
    """A C `int`, from the 64-bit register that it was passed in."""
    return int.from_bytes(argument.to_bytes(8, "little")[:4], "little", signed=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def syscall(*arguments: int | bytes | None) -> int:
    return _checked(_libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))


def give_up_new_privileges() -> None:
    """The kernel lets a thread confine itself only after this. It also means that `sudo` does not work."""
    _checked(_libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
