"""Offered tests and asserts, tried under plain pytest."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from harness.mutants.mutant import Mutant, Origin, Source
from harness.project.clean_run.plan import Plan
from harness.project.plugin.messages import RunTests
from harness.project.plugin.node_ids import function_of
from harness.project.workspace.layout import read_source
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect_order, recorded, serially
from harness.project.workspace.suite_run import COLLECTION, SuiteRun
from harness.results.explanation import Assertion, Offer, Pin

_FILE = "test_of_a_survivor_"
_NEXT_YEAR = 400 * 86_400 + 30_000
# Two strings in a set come in the same order under all of these and the two of the search, one time in 128.
_HASH_SEEDS_FOR_SETS = 6
_MOST_WHOLE_RUNS = 16


def pristine_source(sandbox: Sandbox, file: str) -> Source:
    """Return it as it was when the audit began."""
    copy = sandbox.config.template / sandbox.copy.relative_to(sandbox.workspace.folder)
    return read_source(copy / file, copy)


def _name(test: str) -> str:
    return function_of(test).rpartition("::")[2]


class Trying:
    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, self._plan = sandbox, plan

    def _edit(self, assertion: Assertion) -> Mutant:
        source = pristine_source(self._sandbox, assertion.file)
        end = source.line_offsets[assertion.line] - 1
        return Mutant("", Origin.REGISTRY, "", source, end, end, f"\n{assertion.text}")

    def _write(self, offers: Sequence[Offer], mutants: Sequence[Mutant]) -> list[str]:
        """Return the new files."""
        workspace = self._sandbox.workspace
        workspace.restore(workspace.pristine)
        workspace.write([*mutants, *(self._edit(each) for each in offers if isinstance(each, Assertion))])
        pins = [each for each in offers if isinstance(each, Pin)]
        files = [os.path.join(pin.folder, f"{_FILE}{number}.py") for number, pin in enumerate(pins)]
        for file, pin in zip(files, pins, strict=True):
            workspace.add(file, pin.text.encode())
        return files

    def _run(
        self, offers: Sequence[Offer], mutants: Sequence[Mutant] = (), *, elsewhere: int = 0, is_whole: bool = False
    ) -> SuiteRun:
        """Run them in a new session or, if that `is_whole`, the suite with them. New tests come first.

        Each `elsewhere`, from 1, is next year in a folder of another depth, and hashes strings in another way.
        """
        sandbox, plan, files = self._sandbox, self._plan, self._write(offers, mutants)
        # An assert runs in all cases of its function, also those of the classes that inherit it.
        names = {_name(each.test) for each in offers if isinstance(each, Assertion)}
        known = tuple(test for test in plan.suite if is_whole or _name(test) in names)
        # Only a call that a test makes already may use the network.
        policy = None if known else replace(sandbox.policy, allowed=(), is_offline=True)
        with ExitStack() as stack:
            zygote, copy = (
                stack.enter_context(sandbox.moved(1 + elsewhere)) if elsewhere else (sandbox.zygote, sandbox.copy)
            )
            stack.enter_context(serially(sandbox, is_needed=plan.footprint.is_shared_by(known)))
            recorder = stack.enter_context(recorded(sandbox, zygote, lambda *_: plan.budget(COLLECTION), policy))
            order = collect_order(sandbox, plan.workers)._replace(
                seeds_chance=False,
                later=_NEXT_YEAR if elsewhere else 0,
                added=tuple(str(copy / file) for file in files),
                has_added_alone=sandbox.config.may_select and not known,
                only=known if sandbox.config.may_select and not is_whole else (),
                shortens_reports=True,
            )
            if collected := recorder.collect(order):
                tests = [test for test in collected.tests if is_whole or _FILE in test or _name(test) in names]
                tests.sort(key=lambda test: _FILE not in test)
                recorder.run_tests(
                    RunTests(tuple(test for test in tests if test not in plan.left_out), first_kill=True)
                )
        return recorder.run

    def _fails(self, run: SuiteRun) -> bool | None:
        """Return None if it neither passed nor failed."""
        # An import may be refused something and do without, as urllib3's does when it looks for IPv6.
        is_refused = any(self._plan.footprint.is_new_refusal(event) for step in run.tests for event in step.events)
        if is_refused or all(step.skipped for step in run.tests) or any(step.lost for step in run.steps):
            return None
        return any(step.failure for step in run.tests) or (None if run.problems else False)

    def holds(self, offer: Offer, *, uses_hashes: bool = False) -> bool:
        """Return whether the original passes it on another date, in another folder and with other string hashes."""
        places = range(1, 1 + (_HASH_SEEDS_FOR_SETS if uses_hashes else 1))
        return all(self._fails(self._run([offer], elsewhere=each)) is False for each in places)

    def kills(self, offer: Offer, mutant: Mutant) -> bool:
        is_same_file = isinstance(offer, Assertion) and offer.file == mutant.source.path
        return not is_same_file and bool(self._fails(self._run([offer], [mutant])))

    def harmless(self, offers: Sequence[Offer]) -> list[Offer]:
        """Return those with which the whole suite passes. If it fails, they are halved."""
        passed: list[Offer] = []
        waiting = [offers]
        for _ in range(_MOST_WHOLE_RUNS):
            if not waiting:
                break
            if self._fails(self._run([*passed, *(some := waiting.pop())], is_whole=True)) is False:
                passed += some
            elif half := len(some) // 2:
                waiting += some[half:], some[:half]
        return passed
