"""What every report format says alike: its phrases, and what the reader should do next."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from harness.mutants.ids import name_of
from harness.mutants.mutant import Origin
from harness.results.acceptance import Outcome
from harness.results.audit import Age, Audit
from harness.results.explanation import Answer, Assertion, Difference, Explanation
from harness.results.record import Verdict
from harness.results.triage import Concern, Finding, Group
from harness.wording import counted, some

ANSWERS = {
    Answer.UNCHECKED: "seen by the tests but not checked",
    Answer.UNTRIED: "shown by a generated call",
    Answer.NO_DIFFERENCE: "with no difference found",
    Answer.NOT_COMPARED: "not compared",
}
CONCERNS = {
    Concern.DELIBERATE: "Deliberate mutants",
    Concern.UNREACHED: "In code that no test reaches",
    Concern.EMPTIED: "In functions whose whole body can be removed unnoticed",
    Concern.DIFFERS: "Shown to differ from the original",
    Concern.OTHER: "The rest",
}
_LEFT_OUT = {"same-code": "with the same compiled code"}
IDLE_WARNING = "This speaks only of these mutants. Such a test may catch a fault that none of them has."
SUPPORTING = "In that set only because the others need them"
MINIMAL_SET_WARNING = "This speaks only of these mutants. Any other {} may catch a fault that none of them has."
PIN_WARNING = (
    "What is offered passes on the original and fails on the mutant. It records what the code does today, "
    "and you must judge whether that is right."
)


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot steer a terminal or break a document."""
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)


def _contrast(difference: Difference) -> str:
    told = f"{difference.call} {difference.original}, but with the mutant it {difference.mutant}"
    remarks = [f"{', '.join(difference.copied)}: copied from a test"] if difference.copied else []
    if difference.is_private:
        remarks.append("only private state differs")
    return f"{told} ({'; '.join(remarks)})" if remarks else told


def _explained(explanation: Explanation, *, is_brief: bool) -> str:
    seen, found = explanation.seen, explanation.found
    if is_brief and explanation.difference:
        return _contrast(explanation.difference)
    if explanation.answer is Answer.UNCHECKED and seen:
        is_other = found and not explanation.offers and (found.call, found.original) != (seen.call, seen.original)
        smallest = f". Simplest: {_contrast(found)}" if found and is_other else ""
        return f"your tests saw it and did not look: in {seen.test}, {_contrast(seen)}{smallest}"
    if found:
        return f"a generated call shows it: {_contrast(found)}"
    if explanation.answer is Answer.NOT_COMPARED:
        return f"not compared: {explanation.obstacle}"
    others = f"; others were not compared: {explanation.obstacle}" if explanation.obstacle else ""
    return f"no difference on {counted(explanation.calls, 'call')} {explanation.tried}".rstrip() + others


def account(audit: Audit, outcome: Outcome, *, is_brief: bool = False) -> str:
    """Why the mutant got its verdict, claiming no more than was searched."""
    record = outcome.record
    if record.explanation:
        doubt = f"it {record.detail}; " if record.detail else ""
        unreached = "no test reaches this line; " if record.reached is False and not is_brief else ""
        return doubt + unreached + _explained(record.explanation, is_brief=is_brief)
    tried = counted(record.tried, audit.scope.step_noun)
    share = f"{record.shown_on} of {tried}"
    if outcome.verdict is Verdict.KILLED:
        late = f"; {late_kill(outcome)}, so another seed may miss it" if audit.matrix.is_late(record) else ""
        return f"{share} failed{late}"
    if record.detail:
        return f"on {share}; it {record.detail}" if record.shown_on else f"it {record.detail}"
    if record.differs:
        return f"differs from the original on {share}, and no {audit.scope.check_noun} notices"
    if record.differs is False:
        return f"no difference seen on {tried}"
    if record.reached is False:
        return "no test reaches this line"
    if 0 < record.tried < len(audit.scope.checks):
        return f"passed the {tried} that may reach it, and the whole suite"
    return "passed the whole suite"


def no_test_because(outcome: Outcome) -> str | None:
    explanation = outcome.record.explanation
    if explanation and explanation.differs and explanation.obstacle and not explanation.offers:
        return f"no test is offered: {explanation.obstacle}"
    return None


def place_of(assertion: Assertion) -> str:
    return f"after line {assertion.line} of {assertion.file}, in {assertion.test.partition('::')[2].partition('[')[0]}"


def with_others(audit: Audit, outcome: Outcome) -> str:
    """Return its account, and the other survivors of its finding."""
    others = [each.mutant.id for each in audit.finding_of.get(outcome.mutant.id, ()) if each is not outcome]
    return account(audit, outcome) + (f"; one finding with {some(others, 8)}" if others else "")


def run_by(audit: Audit, outcomes: Sequence[Outcome], most: int = 3) -> str | None:
    """None where no test did, where the checks are no tests, or where a command of the user's hides which did."""
    ran = [each.record.ran for each in outcomes if each.record.reached is not False]
    if not ran or not audit.scope.steps_are_checks or audit.scope.is_command:
        return None
    if None in ran and len(audit.scope.checks) > most:
        return "run by the whole suite"
    tests = list(dict.fromkeys(test for each in ran for test in (audit.scope.checks if each is None else each)))
    return f"run by {some(tests, most)}" if tests else None


def answer_tally(survivors: Sequence[Outcome]) -> str:
    """Empty unless they were explained."""
    counts = Counter(each.record.explanation.answer for each in survivors if each.record.explanation)
    return ", ".join(f"{counts[answer]:,} {words}" for answer, words in ANSWERS.items() if counts[answer])


def group_name(group: Group) -> str:
    return f"{group.path}: {group.function or 'outside any function'}"


def late_kill(outcome: Outcome) -> str:
    [(test, kill)] = outcome.record.kills.items()
    return "only {} kills it, on example {} of {}".format(test, *kill.examples or ())


def need_of(audit: Audit, outcome: Outcome) -> str:
    """Return what would kill a survivor of the reference."""
    record, intended = outcome.record, outcome.mutant.intended
    missing = " or ".join(check for check in intended if check not in audit.scope.checks)
    if record.differs and (missing or not intended):
        return f"needs {missing or 'another invariant'}"
    if record.differs or (audit.scope.strategy and (record.witness or outcome.mutant.origin is Origin.GENERATED)):
        lacks_all = intended and set(intended).isdisjoint(audit.scope.checks)
        return "needs a strategy that draws more" + (f", and {missing}" if lacks_all else "")
    return "no difference was seen"


def results_given(audit: Audit) -> str:
    """A crash is detected whatever the invariants are, so it says nothing of them."""
    counts = audit.gate.counts
    results = counts[Verdict.KILLED] + counts[Verdict.SURVIVED]
    told = f"{counted(results, 'mutant')} gave a result, and an invariant killed {counts[Verdict.KILLED]:,} of those"
    rest = [f"{counts[each]:,} {each}" for each in (Verdict.CRASHED, Verdict.HUNG, Verdict.ACCEPTED) if counts[each]]
    return told + (f". Not among them: {', '.join(rest)}" if rest else "")


def notes(audit: Audit, *, is_brief: bool = False) -> list[str]:
    """What the reader must know of the audit's scope."""
    told = [*audit.scope.notes, *(() if is_brief else audit.scope.details)]
    if not audit.scope.steps_are_checks:
        told.append(results_given(audit))
    if audit.left_out and not is_brief:
        reasons = ", ".join(f"{count:,} {_LEFT_OUT.get(reason, reason)}" for reason, count in audit.left_out.items())
        told.append(f"{counted(sum(audit.left_out.values()), 'mutant')} left out: {reasons}")
    if reused := sum(outcome.record.reused for outcome in audit.outcomes):
        told.append(f"{reused:,} of {counted(len(audit.outcomes), 'result')} reused from the cache")
    if partly := audit.not_tried_in_full:
        told.append(
            f"Not tried in full: {counted(partly, 'old survivor')}, which met only the test files that changed. "
            f"--save-baseline tries them all"
        )
    if audit.first_kill and audit.outcomes and not audit.scope.is_command:
        told.append("Each mutant was stopped at its first kill, so the matrix is not full")
    if audit.matrix.advice.has_given_up:
        told.append("Finding the tests that kill nothing would take too long, so none is named; --full-matrix does it")
    if audit.shard:
        share = f"{len(audit.outcomes):,} of {counted(audit.shard.total, 'mutant')}"
        told.append(f"Shard {audit.shard}, with {share}; `audit --merge` gives the verdict on all of them")
    if not (audit.is_whole or is_brief) and audit.outcomes and (audit.scope.steps_are_checks or not audit.first_kill):
        told.append(f"Not every mutant was tried, so no {audit.scope.check_noun} is called redundant")
    return told


def repeating_command(audit: Audit, outcome: Outcome) -> str | None:
    """Return the command that fails with the mutant's edit, and passes without it."""
    pytest, ids = audit.scope.pytest, outcome.record.shown_by
    return pytest.for_tests(ids) if pytest and ids is not None else None


def survivor_groups(audit: Audit) -> Iterator[tuple[str, list[Group]]]:
    """Yield those of each age, with their title."""
    nouns = {None: "survivor", Age.NEW: "new survivor", Age.SAVED: "newly saved survivor", Age.OLD: "old survivor"}
    for age, own in groupby(audit.groups, lambda group: audit.age_of(group.outcomes[0])):
        groups = list(own)
        survivors, findings = sum(len(each.outcomes) for each in groups), sum(len(each.findings) for each in groups)
        in_findings = f", in {counted(findings, 'finding')}" if findings < survivors else ""
        yield counted(survivors, nouns[age]) + in_findings, groups


def minimal_set_title(audit: Audit) -> str:
    cover = audit.matrix.minimal_set
    size = counted(len(cover.checks), audit.scope.check_noun)
    # An invariant is never credited with a crash or a hang. A test is what brings one about.
    if audit.scope.steps_are_checks:
        killed = f"catches all {audit.gate.detected} detected mutants"
    else:
        killed = f"kills all {audit.gate.counts[Verdict.KILLED]} killed mutants"
    if cover.exact:
        return f"A smallest set that {killed} ({size})"
    return f"A small set that {killed} ({size}; approximate, a smaller one may exist)"


class Step(NamedTuple):
    """`purpose` completes "Next, ..."."""

    purpose: str
    command: str


def _command(audit: Audit, *words: str) -> str:
    return shlex.join(["harness", *words, *audit.subject_options])


def _accepting(audit: Audit, finding: Finding) -> Step:
    """Its empty reason is refused until someone writes one."""
    options = shlex.join(takewhile("--".__ne__, audit.subject_options))
    return Step(
        "read the edit. If it cannot change anything that matters, put your reason between the quotes, "
        "and it no longer counts against the kill rate",
        f'harness accept {shlex.join(each.mutant.id for each in finding)} "" {options}'.rstrip(),
    )


def step_for(audit: Audit, finding: Finding, *, is_explained: bool = False) -> Step:
    """If it `is_explained`, the reader has just run `explain`."""
    mutant, record, has_tests = finding[0].mutant, finding[0].record, audit.scope.steps_are_checks
    of_function = f"{name_of(mutant.id)}-*" if mutant.origin is Origin.GENERATED else mutant.id
    again = _command(audit, "audit", "--only", of_function)
    if all(each.record.differs is False for each in finding):
        if audit.scope.strategy and (record.witness or not is_explained):
            return Step("have your strategy draw lattices that show it, and try again", again)
        return _accepting(audit, finding)
    if record.offers:
        kind = "assert" if record.explanation and record.explanation.assertion else "test"
        return Step(f"add the offered {kind} if what it checks is right, and try these mutants again", again)
    if record.verdict is Verdict.BLOCKED and has_tests:
        return Step("see what it is refused", _command(audit, "run", mutant.id))
    if not (record.explanation or is_explained or audit.scope.is_command):
        return Step("compare it with the original", _command(audit, "explain", mutant.id))
    if has_tests:
        return Step("write a test for it, and run that on the mutant", _command(audit, "run", mutant.id))
    return Step("add an invariant that notices it, and try again", again)


def next_step(audit: Audit) -> Step | None:
    survivors = [each for each in audit.survivors if audit.age_of(each) is not Age.OLD]
    if not survivors:
        return None
    if audit.scope.is_command:
        return Step("add a test for each survivor, and audit again", audit.command)
    first = audit.findings[0][0]
    if first.record.explanation:
        return Step("add the tests that are right, and audit again", audit.command)
    if first.record.differs is False and not first.record.witness:
        return step_for(audit, audit.findings[0])
    more = "; `audit --explain` does so for all" if audit.scope.steps_are_checks and survivors[1:] else ""
    return Step(f"compare a survivor with the original{more}", _command(audit, "explain", first.mutant.id))
