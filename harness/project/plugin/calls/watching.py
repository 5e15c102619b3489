"""What the tests' own calls of some functions were given, and what came of them."""

import inspect
import sys
from collections.abc import Collection, Mapping
from types import FrameType

from .callee import Callee
from .clock import StillClock
from .facts import Describer
from .literals import literal
from .messages import CUT, RESULT, SLEPT, Call, Target
from .project import Project
from .qualnames import qualname_of
from .tracing import Following, around

_MOST_CALLS = 100
_MOST_YIELDS = 30
_UNCHANGING = (str, bytes, int, float, bool, type(None))


def _brief(value: object) -> str:
    if type(value) is tuple and len(value) < 6 and not literal(value, 80):
        return f"({', '.join(map(_brief, value))},)"
    return literal(value, 80) or f"<{type(value).__name__}>"


def _told(callee: Callee, variables: Mapping[str, object]) -> str:
    """The call, for a reader."""
    texts = {name: _brief(value) for name, value in callee.given(variables).items()}
    if callee.takes_object:
        return callee.call(_brief(callee.receiver(variables)), texts)
    return callee.call(callee.owner.__name__ if callee.owner else callee.name, texts)


class _Watched(Following):
    def __init__(self, watcher: "Watcher", call: Call, arguments: Mapping[str, object]) -> None:
        self._watcher, self._describer, self.call, self._after = watcher, watcher.describer, call, call.after
        self._changeable = {name: value for name, value in arguments.items() if type(value) not in _UNCHANGING}
        self._yields, self._slept = 0, watcher.clock.slept

    def yielded(self, value: object) -> None:
        if self._yields < _MOST_YIELDS:
            self._after.update(self._describer.facts({f"list({RESULT})[{self._yields}]": value}))
        else:
            self._after[CUT] = f"yields more than the {_MOST_YIELDS} values that are compared"
        self._yields += 1
        self._after[f"len(list({RESULT}))"] = str(self._yields)

    def ended(self, result: object, error: BaseException | None) -> None:
        values = {**({} if error is not None or self._yields else {RESULT: result}), **self._changeable}
        self._after.update(self._describer.of_error(error) | self._describer.facts(values))
        self._after[SLEPT] = repr(round(self._watcher.clock.slept - self._slept, 9))


class Watcher:
    """A call that a watched one makes is part of that one."""

    def __init__(self, project: Project, targets: Collection[Target], clock: StillClock) -> None:
        self.describer, self._targets, self.clock = Describer(project, asks=False), targets, clock
        self._found: list[_Watched] = []

    def on_call(self, frame: FrameType, target: Target) -> Following | None:
        if len(self._found) >= _MOST_CALLS:
            sys.settrace(lambda *_: None)
        elif target in self._targets and not next(around(frame), None):
            return self._watch(frame)
        return None

    def _watch(self, frame: FrameType) -> Following:
        code, variables = frame.f_code, dict(frame.f_locals)
        if callee := Callee.named(frame.f_globals, qualname_of(code), code.co_argcount):
            omitted = {each.name for each in callee.parameters}.difference(callee.given(variables))
            arguments = {name: value for name, value in variables.items() if name not in {*omitted, "__class__"}}
            text = _told(callee, variables)
        else:
            arguments = {name: value for name, value in variables.items() if name != "__class__"}
            own = [value for name, value in arguments.items() if name not in code.co_freevars]
            text = f"{code.co_name}({', '.join(map(_brief, own))})"
        # The function may change its own `**options` as it likes, for no caller sees that.
        if (spread := inspect.getargs(code).varkw or "") in arguments:
            arguments[spread] = dict(variables[spread])
        # The result goes by this name.
        arguments = {f"{name}_" if name == RESULT else name: value for name, value in arguments.items()}
        call = Call(qualname_of(code), text, self.describer.facts(arguments), {})
        self._found.append(watched := _Watched(self, call, arguments))
        return watched

    def finish(self) -> tuple[Call, ...]:
        return tuple(each.call for each in self._found)
