"""Messages between a pytest process and its supervisor, which know our modules by different names."""

import io
import os
import struct
from pickle import Unpickler, dumps
from socket import recv_fds, send_fds
from typing import Any

from . import messages
from .calls import messages as call_messages

_LENGTH = struct.Struct("!Q")


class _Unpickler(Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return vars(call_messages if module.endswith(".calls.messages") else messages)[name]


class Channel:
    def __init__(self, connection: Any) -> None:
        self._socket = connection
        self._passed: list[int] = []
        self._unread = bytearray()

    def fileno(self) -> int:
        return int(self._socket.fileno())

    def close(self) -> None:
        self._socket.close()

    def send(self, message: object, descriptor: int | None = None) -> None:
        body = b"" if message is None else dumps(message)
        frame = _LENGTH.pack(len(body)) + body
        sent = 0 if descriptor is None else send_fds(self._socket, [frame], [descriptor])
        self._socket.sendall(frame[sent:])

    @property
    def has_unread(self) -> bool:
        """Whether a message has come along with an earlier one."""
        return bool(self._unread)

    def _read(self, size: int) -> bytearray:
        while len(self._unread) < size:
            part, descriptors, _, _ = recv_fds(self._socket, 1 << 16, 1)
            if not part:
                raise EOFError
            self._passed += descriptors
            self._unread += part
        taken = self._unread[:size]
        del self._unread[:size]
        return taken

    def recv(self) -> Any:
        [length] = _LENGTH.unpack(self._read(_LENGTH.size))
        return _Unpickler(io.BytesIO(self._read(length))).load() if length else None

    def drop_passed(self) -> None:
        os.close(self._passed.pop())

    def switch_to_passed(self) -> None:
        """Go on over the descriptor that came with the last message."""
        os.dup2(self._passed[-1], self.fileno(), inheritable=False)
        self.drop_passed()
