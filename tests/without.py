"""`python without.py landlock,seccomp COMMAND...` runs a command as on a kernel that lacks those."""

import ctypes
import errno
import os
import struct
import sys

from harness.runtime.syscalls import NUMBERS, give_up_new_privileges, syscall

numbers = [{"landlock": 444, "seccomp": NUMBERS["seccomp"]}[name] for name in sys.argv[1].split(",") if name]
load_number, refuse, allow = (0x20, 0, 0, 0), (0x06, 0, 0, 0x5_0000 | errno.ENOSYS), (0x06, 0, 0, 0x7FFF_0000)
steps = [load_number, *(step for number in numbers for step in ((0x15, 0, 1, number), refuse)), allow]
code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
give_up_new_privileges()
syscall(NUMBERS["seccomp"], 1, 0, struct.pack("HP", len(steps), ctypes.addressof(code)))
os.execvp(sys.argv[2], sys.argv[2:])
