"""What a call does on its way, as a profiler sees it. That decides whether a test may repeat it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from opcode import opname
from types import FrameType
from typing import Any

from ..secrets import SECRET_NAME
from .messages import Target
from .project import Project

_MAKES_SETS = {"BUILD_SET", "SET_ADD"}
_NAMES_OF_SETS = {"set", "frozenset", "keys", "hash"}
_LOOKS_AT_FILES = {"stat", "lstat", "access", "listdir", "scandir", "open"}
_CHANGES_FILES = {"remove", "rename", "replace", "move", "open", "write", "mkdir", "makedirs", "touch", "chmod"}
_CHANGES_FILES |= {"write_text", "write_bytes"}
_REACHES_OUT = {"rmtree", "unlink", "rmdir", "subprocess", "system", "kill"}
_REACHES_OUT |= {"socket", "urlopen", "requests", "httpx", "aiohttp", "smtplib"}


def _reads_a_variable(frame: FrameType) -> bool:
    return frame.f_code.co_name == "__getitem__" and frame.f_globals is vars(os)


class Activity:
    """It has run these `lines` of the targets. `secret` names a variable that it has read, and that may hold one."""

    def __init__(self, project: Project, targets: frozenset[Target]) -> None:
        self._project, self._targets = project, targets
        self.lines: set[tuple[str, int]] = set()
        self._looks_at_files = False
        self.secret = ""
        self._frames: dict[object, FrameType] = {}

    def _note(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":
            caller = frame.f_globals.get("__name__", "")
            self._looks_at_files |= called.__name__ in _LOOKS_AT_FILES and "importlib" not in caller
        elif event == "call" and self._project.target_of(frame.f_code):
            self._frames[frame.f_code] = frame
        elif event == "return" and _reads_a_variable(frame) and called:
            name = str(frame.f_locals["key"])
            self.secret = name if SECRET_NAME.search(name) else self.secret

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        if (target := self._project.target_of(frame.f_code)) and target in self._targets:
            self.lines.add((target[0], frame.f_lineno))
            return self._trace
        return None

    @property
    def _names(self) -> set[str]:
        return {name for frame in self._frames.values() for name in frame.f_code.co_names}

    def may_reach_out(self, *, has_fixtures: bool) -> bool:
        """Whether it might write or connect on a machine with other files, though here it did not."""
        may_change_files = self._looks_at_files and not has_fixtures and self._names & _CHANGES_FILES
        return bool(may_change_files or self._names & _REACHES_OUT)

    @property
    def uses_hashes(self) -> bool:
        """Whether the order of a set may have had a part."""
        for frame in self._frames.values():
            named = [*map(frame.f_globals.get, frame.f_code.co_names), *frame.f_locals.values()]
            instructions = {opname[each] for each in frame.f_code.co_code[::2]}
            if instructions & _MAKES_SETS or any(type(each) in (set, frozenset) for each in named):
                return True
        return bool(self._names & _NAMES_OF_SETS)

    @contextmanager
    def noted(self) -> Iterator[None]:
        sys.settrace(self._trace)
        sys.setprofile(self._note)
        try:
            yield
        finally:
            sys.setprofile(None)
            sys.settrace(None)
