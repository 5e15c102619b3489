"""A test or an assert is offered only once pytest has passed it on the original and failed it on the mutant."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Origin, Source
from harness.project.clean_run.plan import Plan
from harness.project.explain.pasting import module_of
from harness.project.explain.search import Finding
from harness.project.plugin.calls.messages import Snapshot
from harness.project.plugin.messages import RunTests
from harness.project.workspace.layout import read_source
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect_order, recorded, serially
from harness.project.workspace.suite_run import COLLECTION, SuiteRun
from harness.results.explanation import Assertion, Pin
from harness.runtime.budget import Budget

_FILE = "test_of_a_survivor.py"
_LONGEST = 3_000
_NEXT_YEAR = 400 * 86_400 + 30_000
# Two strings in a set come in the same order under all of these, one time in 128.
_HASH_SEEDS_FOR_SETS = 7


class NoPin(Exception):
    """The message says why, as a sentence."""


class _Offer(NamedTuple):
    """A new test, or an `edit` to the tests that are `chosen`."""

    chosen: Callable[[str], bool]
    pin: Pin | None = None
    edit: Mutant | None = None


def _of_pin(pin: Pin) -> _Offer:
    return _Offer(lambda test: test.partition("::")[0].endswith(_FILE), pin)


class Pinning:
    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, self._plan = sandbox, plan

    def _budget(self, step: str, run: SuiteRun) -> Budget:
        return self._plan.budget(COLLECTION)

    def _run(
        self, offer: _Offer, mutants: Sequence[Mutant] = (), elsewhere: int = 0, *, is_whole: bool = False
    ) -> SuiteRun:
        """Run it in a new session of plain pytest or, if that `is_whole`, the suite with it. A new test comes first.

        Each `elsewhere`, from 1, is next year in a folder of another depth, and hashes strings in another way.
        """
        sandbox, pin = self._sandbox, offer.pin
        sandbox.workspace.restore(sandbox.workspace.pristine)
        sandbox.workspace.write([*mutants, *filter(None, [offer.edit])])
        if pin:
            sandbox.workspace.add(os.path.join(pin.folder, _FILE), pin.text.encode())
        # Only a call that a test makes already may use the network.
        policy = replace(sandbox.policy, allowed=(), is_offline=True) if pin else None
        with ExitStack() as stack:
            zygote, copy = (
                stack.enter_context(sandbox.moved(1 + elsewhere)) if elsewhere else (sandbox.zygote, sandbox.copy)
            )
            stack.enter_context(serially(sandbox, is_needed=self._plan.footprint.is_shared_by(() if pin else None)))
            recorder = stack.enter_context(recorded(sandbox, zygote, self._budget, policy))
            # The whole suite is collected with it, since plugins decide from all the tests what to set up.
            order = collect_order(sandbox, self._plan.workers)._replace(
                seeds_chance=False,
                later=_NEXT_YEAR if elsewhere else 0,
                added=str(copy / pin.folder / _FILE) if pin else None,
            )
            if collected := recorder.collect(order):
                tests = [test for test in collected.tests if test not in self._plan.left_out]
                tests.sort(key=lambda test: bool(pin) and not offer.chosen(test))
                wanted = tuple(test for test in tests if is_whole or offer.chosen(test))
                recorder.run_tests(RunTests(wanted, first_kill=True))
        return recorder.run

    def _fails(self, run: SuiteRun) -> bool | None:
        """Return None if it neither passed nor failed."""
        is_refused = any(self._plan.footprint.is_new_refusal(event) for _, event in run.events())
        if is_refused or all(step.skipped for step in run.tests) or any(step.lost for step in run.steps):
            return None
        return any(step.failure for step in run.tests) or (None if run.problems else False)

    def _require_harmless(self, offer: _Offer, hash_seeds: int = 1) -> None:
        """Raises NoPin unless the original passes it, and the other tests after it."""
        if self._fails(self._run(offer)) is not False:
            raise NoPin("the generated test did not pass on the original")
        if any(self._fails(self._run(offer, (), 1 + each)) is not False for each in range(hash_seeds)):
            raise NoPin("the generated test failed on the original with a later date, in another folder, or at random")
        if self._fails(self._run(offer, is_whole=True)) is not False:
            raise NoPin("the call changes state that other tests would notice")

    def kills(self, pin: Pin, finding: Finding, mutant: Mutant) -> bool:
        return all(self._fails(self._run(_of_pin(pin), [mutant], each)) for each in range(_hash_seeds(finding)))

    def of(self, finding: Finding, mutant: Mutant) -> Pin:
        if finding.unfitness:
            raise NoPin(finding.unfitness)
        file, layout = finding.scenario.file, self._sandbox.config.layout
        tests = self._source(file).text if file.endswith(".py") else ""
        folder = os.path.dirname(file) if file else os.path.relpath(layout.start, layout.root)
        pin = Pin(module_of(finding, tests), folder or ".")
        if len(pin.text) > _LONGEST:
            raise NoPin("the test would be too long to read")
        self._require_harmless(_of_pin(pin), _hash_seeds(finding))
        if not self.kills(pin, finding, mutant):
            raise NoPin("the generated test did not fail on the mutant every time")
        return pin

    def _source(self, file: str) -> Source:
        """Return it as it was when the audit began."""
        copy = self._sandbox.config.template / self._sandbox.copy.relative_to(self._sandbox.workspace.folder)
        return read_source(copy / file, copy)

    def _with(self, assertion: Assertion) -> _Offer:
        """All cases of its function run, also those of the classes that inherit it."""
        source, name = self._source(assertion.file), _function_of(assertion.test)
        end = source.line_offsets[assertion.line] - 1
        edit = Mutant("", Origin.REGISTRY, "", source, end, end, f"\n{assertion.text}")
        return _Offer(lambda test: _function_of(test) == name, edit=edit)

    def assertion(self, test: str, place: Snapshot, text: str) -> Assertion | None:
        """Return it if the original passes it."""
        heading = self._source(place.file).text.split("\n")[place.first - 1]
        assertion = Assertion(test, place.file, place.line, re.split(r"\S", heading)[0] + text)
        with suppress(NoPin):
            self._require_harmless(self._with(assertion))
            return assertion
        return None

    def is_killed_by(self, assertion: Assertion, mutant: Mutant) -> bool:
        return assertion.file != mutant.source.path and bool(self._fails(self._run(self._with(assertion), [mutant])))


def _function_of(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2]


def _hash_seeds(finding: Finding) -> int:
    return _HASH_SEEDS_FOR_SETS if finding.original.uses_hashes or finding.mutated.uses_hashes else 1
