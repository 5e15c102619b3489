"""Tests run one by one on a mutant, in a worker."""

import signal
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, pairwise

import pytest

from harness.audit.budget import Budget, CpuTimer
from harness.audit.subject import Report
from harness.audit.verdict import Observation, Trouble, Verdict
from harness.project.baseline import PLAIN, Baseline
from harness.project.failure import Failure
from harness.project.session import Session


def _items_by_name(session: Session, baseline: Baseline) -> Mapping[str, list[pytest.Item]]:
    """A mutant may change a test's parameters, and so its id. It then stands in for the test that is gone."""
    known = baseline.surveys[PLAIN].tests
    found = defaultdict(list, {name: [item] for name, item in session.items.items() if name in known})
    strangers, columns = defaultdict(list), defaultdict(list)
    for name, item in session.items.items():
        if name not in known:
            strangers[name.partition("[")[0]].append(item)
    for name in baseline.tests if strangers else ():
        columns[name.partition("[")[0]].append(name)
    for function, items in strangers.items():
        if places := [name for name in columns[function] if name not in found] or columns[function][-1:]:
            for index, item in enumerate(items):
                found[places[min(index, len(places) - 1)]].append(item)
    return found


def crash_from(failure: Failure) -> Trouble:
    return Trouble(Verdict.CRASHED, f"failed at import with {failure.summary}")


def run_steps(
    session: Session,
    baseline: Baseline,
    steps: Sequence[int],
    budget: Callable[[int], Budget],
    report: Report,
    *,
    evidence: Callable[[Failure], str],
    stop_on_failure: bool,
) -> None:
    # An exception would be caught by pytest or by the test, and could leave either in any state. This ends the worker.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    items = _items_by_name(session, baseline)
    following = dict(pairwise(chain.from_iterable(items[baseline.tests[step]] for step in steps)))
    for step in steps:
        name = baseline.tests[step]
        with CpuTimer(budget(step).cpu):
            runs = [session.run(item, following.get(item), stop_on_failure=stop_on_failure) for item in items[name]]
        failures = [ran.failure for ran in runs if ran.failure]
        # After a lost worker, a dependent test fails for want of the tests before it.
        if failures and not (step in baseline.dependent and steps[0] > 0):
            report(Observation(step, ((name, evidence(failures[0])),)))
        elif not runs and session.errors:
            errors = session.errors
            error = next((errors[node] for node in errors if name.startswith(node)), next(iter(errors.values())))
            report(Observation(step, trouble=crash_from(error)))
        else:
            report(Observation(step))
