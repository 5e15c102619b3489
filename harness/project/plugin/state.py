"""Whether a test has left state behind that a later one could find: in objects, the interpreter or files."""

from collections.abc import Iterable
from typing import Any

import pytest

from .interpreter_state import interpreter_state
from .messages import Setup
from .object_state import ObjectState
from .outcomes import Wrapper
from .written_files import WrittenFiles


def _node_sizes(item: pytest.Item) -> list[int]:
    """Hooks keep notes on a test's class, its module and the session, such as that a test has failed."""
    parents = item.listchain()[:-1]
    return [len(vars(item.config)), *(len(vars(each)) + len(each.own_markers) for each in parents)]


class LeakedState:
    """A pytest plugin. It watches from `start` on.

    A process `is_spent` once it can no longer stand in for a new one. `sets_up` says that the current test has set up
    one of the project's fixtures that other tests share. Where it `trusts_libraries`, it looks neither into their
    objects nor at files, since a database driver or a web framework changes those in every test.
    """

    def __init__(self, setup: Setup, *, trusts_libraries: bool) -> None:
        self._setup, self._trusts_libraries = setup, trusts_libraries
        self._objects: ObjectState | None = None
        self._files = WrittenFiles(setup.roots, setup.lasting, setup.basetemp)
        self._interpreter: object = None
        self._sizes: tuple[list[int], int] = [], 0
        # How many tests had left something behind when each shared fixture was set up.
        self._leaks, self._leaks_at_setup = 0, dict[object, int]()
        self._inherited: set[object] = set()
        self.is_spent = self.sets_up = self._has_new_fixtures = self._has_changed_fixture = False

    def start(self, items: Iterable[pytest.Item]) -> None:
        if not self._objects:
            parameters = [item.callspec.params for item in items if hasattr(item, "callspec")]
            values = [value for each in parameters for value in each.values()]
            self._objects = ObjectState(self._setup.copy, values, trusts_libraries=self._trusts_libraries)
            self._interpreter = interpreter_state(trusts_libraries=self._trusts_libraries)
            if not self._trusts_libraries:
                self._files.start()

    def accept(self) -> None:
        """Take the present state for the one that each mutant is to start from."""
        self.is_spent, self._inherited = False, set(self._leaks_at_setup)
        self._files.is_paused = True

    def take_has_new_fixtures(self) -> bool:
        """Return whether a shared fixture was set up since the last call."""
        found, self._has_new_fixtures = self._has_new_fixtures, False
        return found

    def before(self, item: pytest.Item) -> None:
        self._files.is_paused = self._has_changed_fixture = False
        self.sets_up, self._sizes = False, (_node_sizes(item), len(item.own_markers))

    def _has_changed(self) -> bool:
        assert self._objects
        before, self._interpreter = self._interpreter, interpreter_state(trusts_libraries=self._trusts_libraries)
        return self._objects.has_changed() | self._files.have_changed() | (before != self._interpreter)

    def after(self, item: pytest.Item, *, looks: bool) -> bool:
        """Return whether something was left behind. Unless it `looks`, it sees only the notes on pytest's nodes."""
        has_leaked = self._has_changed_fixture or self._sizes[0] != _node_sizes(item)
        if looks:
            has_leaked |= self._has_changed()
        self._leaks += has_leaked
        self.is_spent |= has_leaked or self._sizes[1] != len(item.own_markers)
        return has_leaked

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function" or not self._objects:
            return (yield)
        self._leaks_at_setup[fixturedef], self._has_new_fixtures = self._leaks, True
        try:
            value = yield
        except BaseException:
            # pytest remembers the error for the fixture's other tests.
            self.is_spent = True
            raise
        self._files.accept_new_folders()
        if self._trusts_libraries:
            # A test that runs again finds this set-up just as it did the first time.
            self._has_changed()
        if self._objects.is_own(fixturedef.func):
            self.sets_up = True
            self._objects.watch(fixturedef, [value])
        return value

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        # A shared fixture may go now, and its teardown will see what this test has done to it.
        if self._objects and not (nextitem and nextitem.parent is item.parent):
            self._has_changed_fixture = self._objects.have_fixtures_changed()

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if self._objects and fixturedef in self._leaks_at_setup:
            # Set up again, it would not be as the tests so far have left it.
            has_aged = self._leaks_at_setup.pop(fixturedef) != self._leaks
            self.is_spent |= has_aged and fixturedef in self._inherited
            self._objects.forget(fixturedef)
