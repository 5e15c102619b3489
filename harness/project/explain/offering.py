"""What is offered for one function's survivors, once plain pytest has tried it: one assert, or else one test."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Origin, Source
from harness.project.clean_run.plan import Plan
from harness.project.explain.pasting import Example, example_of, module_of
from harness.project.explain.search import Finding
from harness.project.plugin.calls.messages import Scenario
from harness.project.plugin.messages import Offered, RunTests
from harness.project.plugin.node_ids import function_of
from harness.project.workspace.layout import read_source
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect_order, recorded, serially
from harness.project.workspace.suite_run import COLLECTION, SuiteRun
from harness.results.explanation import Assertion, Explanation, Offer, Pin

_FILE = "test_of_a_survivor_"
_NEXT_YEAR = 400 * 86_400 + 30_000
# Two strings in a set come in the same order under all of these and the two of the search, one time in 128.
_HASH_SEEDS_FOR_SETS = 6
_MOST_WHOLE_RUNS = 16
_LONGEST_EXAMPLE = 1_200


class Case(NamedTuple):
    """A survivor that has been compared. Its `asserts` have not been tried."""

    mutant: Mutant
    explanation: Explanation
    finding: Finding | None = None
    asserts: Sequence[Assertion] = ()


def pristine_source(sandbox: Sandbox, file: str) -> Source:
    """Return it as it was when the audit began."""
    copy = sandbox.config.template / sandbox.copy.relative_to(sandbox.workspace.folder)
    return read_source(copy / file, copy)


def _name(test: str) -> str:
    return function_of(test).rpartition("::")[2]


class _Trying:
    """Runs offered tests and asserts under plain pytest."""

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
            offered = Offered(
                tuple(str(copy / file) for file in files),
                are_alone=sandbox.config.may_select and not known,
                later=_NEXT_YEAR if elsewhere else 0,
            )
            order = collect_order(sandbox, plan.workers)._replace(
                seeds_chance=False,
                offered=offered,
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

    def suite_passes(self, offers: Sequence[Offer]) -> bool:
        return self._fails(self._run(offers, is_whole=True)) is False


def harmless_among(plan: Plan, sandbox: Sandbox, offers: Sequence[Offer]) -> list[Offer]:
    """Return those with which the whole suite passes. If it fails, they are halved."""
    trying, waiting = _Trying(sandbox, plan), [offers]
    passed: list[Offer] = []
    for _ in range(_MOST_WHOLE_RUNS):
        if not waiting:
            break
        if trying.suite_passes([*passed, *(some := waiting.pop())]):
            passed += some
        elif half := len(some) // 2:
            waiting += some[half:], some[:half]
    return passed


class Offering:
    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, trying = sandbox, _Trying(sandbox, plan)
        self._holds, self._kills = cache(trying.holds), cache(trying.kills)

    def _holding_pin(self, examples: Sequence[Example], name: str, *, are_joined: bool) -> Pin | None:
        layout, file = self._sandbox.config.layout, max(examples, key=lambda each: bool(each.fixtures)).scenario.file
        tests = pristine_source(self._sandbox, file).text if file.endswith(".py") else ""
        folder = os.path.dirname(file) if file else os.path.relpath(layout.start, layout.root)
        pin = Pin(module_of(examples, name, tests, are_joined=are_joined), folder or ".")
        return pin if self._holds(pin, uses_hashes=any(each.uses_hashes for each in examples)) else None

    def _pin_of_all(self, examples: Sequence[Example], name: str) -> Pin | None:
        """In one test, each may upset the next."""
        pins = (self._holding_pin(examples, name, are_joined=each) for each in (True, False) if examples)
        return next(filter(None, pins), None)

    def _with_pin(self, cases: Sequence[Case], name: str) -> dict[str, Explanation]:
        by_scenario: defaultdict[Scenario, list[Finding]] = defaultdict(list)
        for fit in (case.finding for case in cases if case.finding and not case.finding.unfitness):
            by_scenario[fit.scenario].append(fit)
        written = {scenario: example_of(findings) for scenario, findings in by_scenario.items()}
        examples = list({each.body: each for each in written.values() if len(each.body) <= _LONGEST_EXAMPLE}.values())
        if not (pin := self._pin_of_all(examples, name)):
            examples = [each for each in examples if self._pin_of_all([each], name)]
            pin = self._pin_of_all(examples, name)

        def why_none(finding: Finding) -> str:
            if len(body := written[finding.scenario].body) > _LONGEST_EXAMPLE:
                return "the test would be too long to read"
            if pin and any(each.body == body for each in examples):
                return "the generated test did not fail on the mutant"
            return "the generated test failed on the original with a later date, in another folder, or at random"

        found = {}
        for mutant, explanation, finding, _ in cases:
            if finding and pin and not finding.unfitness and self._kills(pin, mutant):
                explanation = replace(explanation, pin=pin, obstacle=None)
            elif finding:
                explanation = replace(explanation, obstacle=finding.unfitness or why_none(finding))
            found[mutant.id] = explanation
        return found

    def _assert_for(self, cases: Sequence[Case]) -> Assertion | None:
        shared = (each for case in cases[:1] for each in case.asserts if all(each in other.asserts for other in cases))
        killing = (each for each in shared if self._holds(each) and all(self._kills(each, c.mutant) for c in cases))
        return next(killing, None)

    def explanations(self, cases: Sequence[Case], name: str) -> dict[str, Explanation]:
        """Return each one's by its id. A test gets the `name`."""
        showable = [case for case in cases if case.asserts or (case.finding and not case.finding.unfitness)]
        if assertion := self._assert_for(showable):
            found = self._with_pin([case for case in cases if case not in showable], name)
            return found | {c.mutant.id: replace(c.explanation, assertion=assertion, obstacle=None) for c in showable}
        found = self._with_pin(cases, name)
        for case in showable:
            if not found[case.mutant.id].pin and (assertion := self._assert_for([case])):
                found[case.mutant.id] = replace(case.explanation, assertion=assertion, obstacle=None)
        return found
