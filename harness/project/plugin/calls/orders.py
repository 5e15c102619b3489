"""The orders about calls, as a fork of a collected session carries them out."""

import inspect
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

from ..messages import RunTests, Setup
from ..pytest_internals import move_temporary_paths
from ..server import Server
from ..suite import Suite
from .callee import Callee
from .carving import Carver, Sampler
from .isolation import Seal
from .messages import CALLS, SCENARIOS_ON_FIXTURES, SNAPSHOTS, Observed, Probe, Scenario, SealOff, Target, Watch
from .probing import Prober
from .project import Names, Project
from .script import Script
from .stand_ins import Chance, StillClock
from .watching import Snapshots, Watcher, tracing

_PLAIN = (str, bytes, int, float, bool, type(None))
_MOST_RECEIVERS = 4


class Fixtures:
    """A pytest plugin. It calls `on_test` once a test's fixtures are set up, and skips the test if that says so."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._definitions: dict[str, Any] = {}
        self.on_test: Callable[[pytest.Function], bool] = lambda item: False

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        self._definitions[fixturedef.argname] = fixturedef

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        return self.on_test(pyfuncitem) or None

    def _function(self, name: str) -> Any:
        """Return the function of a fixture that a test in another module could have too."""
        function: Any = getattr(self._definitions.get(name), "func", None)
        is_own = inspect.isfunction(function) and self._project.is_of_tests(function.__module__)
        return function if is_own and "." not in function.__qualname__ else None

    def values_of(self, item: pytest.Function) -> dict[str, object]:
        names = [name for name in inspect.signature(item.function).parameters if self._function(name)]
        return {name: item.funcargs[name] for name in names if type(item.funcargs.get(name)) not in _PLAIN}

    def imports_for(self, name: str) -> Iterator[str]:
        """Yield the statements that bring it, and the fixtures that it uses, into another module of its folder."""
        if function := self._function(name):
            if os.path.basename(inspect.unwrap(function).__code__.co_filename) != "conftest.py":
                yield f"from {function.__module__} import {function.__name__}"
            for other in set(self._definitions[name].argnames) - {name}:
                yield from self.imports_for(other)


class CallOrders:
    def __init__(
        self, setup: Setup, server: Server, config: pytest.Config, suite: Suite, run_tests: Callable[[RunTests], None]
    ) -> None:
        self._project, self._server, self._suite = Project(setup), server, suite
        self._run_tests = run_tests
        self._prober: Prober | None = None
        self._config, self._fixtures = config, Fixtures(self._project)
        config.pluginmanager.register(self._fixtures)

    def carry_out(self, order: Watch | SealOff | Probe) -> None:
        if isinstance(order, Watch):
            self._watch(order)
        elif isinstance(order, SealOff):
            self._seal_off(order)
        elif self._prober:
            self._server.answer(self._probe(self._prober, order))

    def _probe(self, prober: Prober, order: Probe) -> Observed:
        prober.reset(order)
        if not order.scenario.fixtures:
            return prober.observe(order, {})
        found = [Observed({}, "needs fixtures that cannot be set up without a server, a program or a lasting file")]

        def in_place_of_test(item: pytest.Function) -> bool:
            found.append(prober.observe(order, item.funcargs))
            return True

        self._fixtures.on_test = in_place_of_test
        self._run_tests(RunTests((order.scenario.host,), is_last=False))
        return found[-1]

    def _origin(self, source: str, item: pytest.Item | None = None) -> tuple[Names, Scenario]:
        """That of the item's module or, for a doctest or no item, of the first test module that uses this source."""
        package = getattr(self._project.module_of(source), "__name__", "").partition(".")[0]
        items = [item] if getattr(item, "module", None) else [item for _, item in self._suite.tests]
        modules = dict.fromkeys(filter(None, (getattr(each, "module", None) for each in items)))
        using = (module for module in modules if Names(self._project, vars(module)).uses(package))
        if not (module := next(using, None) or next(iter(modules), None)):
            return Names(self._project, {}), Scenario("")
        return Names(self._project, vars(module)), Scenario("", file=self._project.relative(module.__file__) or "")

    def _member(self, target: Target) -> Iterator[Callee | type]:
        """If its module is imported, and it has a name there."""
        path, qualname, _ = target
        if module := self._project.module_of(path):
            if isinstance(kind := vars(module).get(qualname), type):
                yield kind
            elif callee := Callee.named(vars(module), target):
                yield callee

    def _carver(self, order: Watch, test: str, item: pytest.Item) -> Carver:
        members = [member for target in order.sampled for member in self._member(target)]
        methods = [each for each in members if isinstance(each, Callee) and each.takes_object]
        names, origin = self._origin(order.sampled[0][0], item)
        carver = Carver(names, origin._replace(test=test, host=test), order.targets, methods)

        def start_from_fixtures(item: pytest.Function) -> bool:
            values, imports_for = self._fixtures.values_of(item), self._fixtures.imports_for
            carver.start_from({name: (value, tuple(imports_for(name))) for name, value in values.items()})
            return not values

        if order.wanted == SCENARIOS_ON_FIXTURES:
            carver.is_on, self._fixtures.on_test = False, start_from_fixtures
        return carver

    def _watch(self, order: Watch) -> None:
        # A mutant may have taken one of a test's cases away.
        tests, clock, chance = self._suite.named(order.order.tests), StillClock(), Chance()
        listener: Watcher | Carver | Snapshots
        if tests and order.wanted == SNAPSHOTS:
            listener = Snapshots(self._project, tests[0][1])
            following = listener.following()
        else:
            is_carving = tests and order.wanted != CALLS
            listener = self._carver(order, *tests[0]) if is_carving else Watcher(self._project, order.targets, clock)
            following = tracing(self._project, listener.on_call)
        chance.seed(order.seed)
        with clock.installed(self._project.modules()), chance.installed(), following:
            self._run_tests(order.order)
        self._server.answer(listener.finish())

    def _sampled(self, member: Callee | type, source: str) -> Iterator[Scenario]:
        sampler = Sampler(script := Script(*self._origin(source)))
        if isinstance(member, type):
            yield from (script.alone(text) for text in sampler.instances(member))
        elif member.takes_object:
            for receiver in sampler.instances(member.owner)[:_MOST_RECEIVERS]:
                yield from sampler.scenarios(member, receiver, {})
        else:
            yield from sampler.scenarios(member, script.name_of(member, None), {})

    def _seal_off(self, order: SealOff) -> None:
        seal = Seal(self._server.descriptor)
        tempfile.tempdir = os.environ["TMPDIR"] = order.folder
        move_temporary_paths(self._config, Path(order.folder, "pytest"))
        for path, name in order.modules:
            if not self._project.module_of(path) and name not in sys.modules:
                # A scenario that needs it will fail, and say so.
                with suppress(BaseException):
                    import_module(name)
        modules = filter(None, (self._project.module_of(path) for path, _ in order.modules))
        self._prober = Prober(self._project, seal, list(modules))
        found: list[Scenario] = []
        for target in order.sampled:
            # Reading hints and classes runs the user's code, which may raise anything.
            with suppress(Exception):
                found += (each for member in self._member(target) for each in self._sampled(member, target[0]))
        self._server.answer(tuple(found))
