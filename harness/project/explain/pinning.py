"""A test is offered only once pytest has passed it on the original and failed it on the mutant."""

import os
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from harness.mutants.mutant import Mutant
from harness.project.clean_run.plan import Plan
from harness.project.explain.pasting import module_of
from harness.project.explain.search import Finding
from harness.project.plugin.messages import RunTests
from harness.project.workspace.processes import PytestProcess
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect_order, recorded, serially
from harness.project.workspace.suite_run import COLLECTION, SuiteRun
from harness.results.explanation import Pin
from harness.runtime.budget import Budget

_FILE = "test_of_a_survivor.py"
_LONGEST = 3_000
_NEXT_YEAR = 400 * 86_400 + 30_000
# Two strings in a set come in the same order under all of these, one time in 128.
_HASH_SEEDS_FOR_SETS = 7


class NoPin(Exception):
    """The message says why, as a sentence."""


class Pinning:
    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, self._plan = sandbox, plan

    def _budget(self, step: str, run: SuiteRun) -> Budget:
        return self._plan.budget(COLLECTION, run)

    def _fails(self, pin: Pin, mutants: Sequence[Mutant], zygote: PytestProcess, later: int = 0) -> bool | None:
        """In a new session of plain pytest, with no network. None if it neither passes nor fails."""
        sandbox, file = self._sandbox, os.path.join(pin.folder, _FILE)
        sandbox.workspace.restore(sandbox.workspace.pristine)
        sandbox.workspace.write(mutants)
        sandbox.workspace.add(file, pin.text.encode())
        # The whole suite is collected with it, since plugins decide from all the tests what to set up.
        order = collect_order(sandbox, self._plan.workers)._replace(
            seeds_chance=False, later=later, added=str(sandbox.copy / file)
        )
        offline = replace(sandbox.policy, allowed=(), is_offline=True)
        with (
            serially(sandbox, is_needed=self._plan.footprint.is_shared_by(())),
            recorded(sandbox, zygote, self._budget, offline) as recorder,
        ):
            if collected := recorder.collect(order):
                own = [
                    test for test in collected.tests if test.partition("::")[0].endswith(_FILE) and "::test_" in test
                ]
                recorder.run_tests(RunTests(tuple(own[:1])))
        run = recorder.run
        is_refused = any(self._plan.footprint.is_new_refusal(event) for _, event in run.events())
        if is_refused or not run.tests or any(step.lost or step.skipped for step in run.steps):
            return None
        return any(step.failure for step in run.tests) or (None if run.problems else False)

    def _zygotes(self, finding: Finding) -> list[PytestProcess]:
        """The search has used the first, and so may have found what only looks steady under that."""
        uses_hashes = finding.original.uses_hashes or finding.mutated.uses_hashes
        return [self._sandbox.other_zygote(2 + each) for each in range(_HASH_SEEDS_FOR_SETS if uses_hashes else 1)]

    def kills(self, pin: Pin, finding: Finding, mutant: Mutant) -> bool:
        return all(self._fails(pin, [mutant], zygote) for zygote in self._zygotes(finding))

    def of(self, finding: Finding, mutant: Mutant) -> Pin:
        if finding.unfitness:
            raise NoPin(finding.unfitness)
        file, layout, tests = finding.scenario.file, self._sandbox.config.layout, ""
        with suppress(OSError, SyntaxError, ValueError), tokenize.open(layout.root / file) as opened:
            tests = opened.read() if file.endswith(".py") else ""
        folder = os.path.dirname(file) if file else os.path.relpath(layout.start, layout.root)
        pin = Pin(module_of(finding, mutant.id, tests), folder or ".")
        if len(pin.text) > _LONGEST:
            raise NoPin("the test would be too long to read")
        if any(self._fails(pin, (), zygote) is not False for zygote in self._zygotes(finding)):
            raise NoPin("the test that was written did not pass on the original every time")
        # A module may read the date as it is imported.
        if self._fails(pin, (), self._sandbox.zygote, _NEXT_YEAR) is not False:
            raise NoPin("the test that was written would not pass next year")
        if not self.kills(pin, finding, mutant):
            raise NoPin("the test that was written did not fail on the mutant every time")
        return pin
