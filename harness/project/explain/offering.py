"""What is offered for one function's survivors: one assert if that kills them all, or else one test."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from harness.mutants.mutant import Mutant
from harness.project.clean_run.plan import Plan
from harness.project.explain.pasting import Example, example_of, module_of
from harness.project.explain.search import Finding
from harness.project.explain.trying import Trying, pristine_source
from harness.project.plugin.calls.messages import Scenario
from harness.project.workspace.sandbox import Sandbox
from harness.results.explanation import Assertion, Explanation, Pin

_LONGEST_EXAMPLE = 1_200


class Case(NamedTuple):
    """A survivor that has been compared. Its `asserts` have not been tried."""

    mutant: Mutant
    explanation: Explanation
    finding: Finding | None = None
    asserts: Sequence[Assertion] = ()


class Offering:
    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, trying = sandbox, Trying(sandbox, plan)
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
