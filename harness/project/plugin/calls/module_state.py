"""What modules and their classes hold, put back after a call so that the next one starts as it did."""

from collections.abc import Iterable
from operator import is_
from types import ModuleType
from typing import Any

_CONTAINERS = (list, dict, set)


def _is_unchanged(container: Any, copy: Any) -> bool:
    """By identity, so that none of the user's code runs."""
    now, then = (each.values() if type(each) is dict else each for each in (container, copy))
    return len(container) == len(copy) and (type(container) is set or all(map(is_, now, then)))


class ModuleState:
    """It goes one level deep."""

    def __init__(self, modules: Iterable[ModuleType]) -> None:
        containers: list[Any] = []
        for module in modules:
            classes = [each for each in vars(module).values() if issubclass(type(each), type)]
            owners = [module, *(each for each in classes if each.__module__ == module.__name__)]
            named = [pair for owner in owners for pair in vars(owner).items() if not pair[0].startswith("__")]
            containers += [vars(module), *(value for _, value in named if type(value) in _CONTAINERS)]
        self._copies = [(each, each.copy()) for each in containers]

    @property
    def has_changed(self) -> bool:
        return not all(_is_unchanged(*pair) for pair in self._copies)

    def put_back(self) -> None:
        for container, copy in self._copies:
            if not _is_unchanged(container, copy):
                container.clear()
                (container.extend if type(container) is list else container.update)(copy)
