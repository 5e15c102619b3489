"""Why the unmutated tests cannot judge a mutant, told with what to do about it."""

import shlex
from collections.abc import Callable, Iterable, Sequence, Set
from pathlib import Path
from textwrap import indent
from typing import NoReturn

from harness.errors import BaselineError, IncompleteError, UsageError
from harness.project.clean_run.footprint import NEVER_TOLERATED, steady_target
from harness.project.workspace.layout import is_environment
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, SuiteRun, during
from harness.runtime.confinement.journal import Access, Event

_MOST_NAMED = 20


class RefusedError(UsageError):
    """The unmutated tests need what they may not have. The message holds none of their own text."""


def _listing(lines: Sequence[str]) -> str:
    more = [f"  and {len(lines) - _MOST_NAMED} more"] if len(lines) > _MOST_NAMED else []
    return "\n".join([*lines[:_MOST_NAMED], *more])


def _why_not_to_allow(target: str, kept: Sequence[Path]) -> str | None:
    """Return why mutants must not be let write there. `kept` are the user's project and the tests' Python."""
    path = Path(target)
    if any(map(is_environment, (path, *path.parents))) or path.is_relative_to(kept[-1]):
        return "is part of an environment, which a mutant could break. Install what the tests need before the audit"
    if path.is_relative_to(kept[0]):
        return "is part of your own files, which a mutant could destroy. Have the tests use a relative path"
    if any(each.is_relative_to(path) for each in (*kept, Path.home().resolve())):
        return "holds your own files, which a mutant could destroy. Have the tests write in tmp_path"
    return None


def _refusals(runs: Sequence[SuiteRun], steps: Callable[[str], bool], kept: Sequence[Path]) -> str:
    """What those steps were refused in the first run, and what to do about it."""
    found = [(step, event) for step, event in runs[0].events() if event.is_refusal and steps(step)]
    lines, options, warnings = [f"  {during(step)}, it {event}" for step, event in found], list[str](), dict[str, str]()
    for _, event in found[:_MOST_NAMED]:
        if event.access is not Access.REFUSED_WRITE:
            options += _connecting_options([event])
        elif reason := _why_not_to_allow(target := steady_target(event, runs), kept):
            warnings.setdefault(reason, f"\n{target} {reason}, or leave them out with `-- --deselect TEST`.")
        else:
            options.append(f"--allow-write {shlex.quote(target)}")
    advice = f"\nIf they need that, and you can let mutants do it too, add {' '.join(dict.fromkeys(options))}"
    return _listing(lines) + "".join(warnings.values()) + (advice if options else "")


def _connecting_options(events: Iterable[Event]) -> list[str]:
    refused = (each for each in events if each.access in (Access.REFUSED_CONNECTION, Access.REFUSED_ROUTE))
    return [f"--allow-connect {shlex.quote(each.target)}" for each in refused]


def require_no_servers(runs: Sequence[SuiteRun]) -> None:
    """Stop if the unmutated tests were refused a server, or something that the guard could not check."""
    first_steps: dict[Event, str] = {}
    for step, event in (pair for run in runs for pair in run.events()):
        if event.access in NEVER_TOLERATED:
            first_steps.setdefault(event, step)
    lines = _listing([f"  {during(step)}, it {event}" for event, step in first_steps.items()])
    if options := _connecting_options(first_steps):
        raise RefusedError(
            f"the tests use a server that they did not start, so no mutant was tried:\n{lines}\n"
            f"Mutants may destroy anything on that server, in any of its databases.\n"
            f"If you can afford to lose it all, add {' '.join(options[:_MOST_NAMED])}"
        )
    if drivers := [event.target for event in first_steps if event.access is Access.REFUSED_DRIVER]:
        raise RefusedError(
            f"the tests load {' and '.join(drivers)}, whose connections cannot be confined on this system, so no "
            f"mutant was tried.\nMutants could reach any server that you can, and destroy anything on it.\n"
            f"If you can afford that, name the server that the tests use with --allow-connect HOST:PORT"
        )
    if first_steps:
        raise UsageError(
            f"the tests run a program that cannot be confined, so no mutant was tried:\n{lines}\n"
            f"That happens if we may not read the program's file, if it is for another processor, or if it changes "
            f"its user. Leave such tests out, as with `-- --deselect TEST`."
        )


def stopped_by_refusals(run: SuiteRun) -> set[str]:
    return {step.name for step in run.steps if step.refusals and (step.problem or step.skipped)}


def _how_it_fails(step: str, runs: Sequence[SuiteRun]) -> str:
    passing = [
        run for run in runs if step not in run.problems and (step in run.planned or run.planned == runs[0].planned)
    ]
    return f"{'flaky' if passing else 'fails'}: {step}"


def refuse(runs: Sequence[SuiteRun], kept: Sequence[Path]) -> NoReturn:
    """Say why the unmutated tests cannot judge a mutant. The first of these runs did not pass."""
    first, start = runs[0], runs[0].steps[0]
    if stopped := stopped_by_refusals(first):
        raise RefusedError(
            f"the tests may change only their own copy of the project, HOME and temporary folder, "
            f"but the unmutated code needs more:\n{_refusals(runs, stopped.__contains__, kept)}"
        )
    if start.failure and start.failure.summary == "pytest refused to start":
        raise UsageError(f"{start.failure.summary}:\n{start.failure.message}")
    if start.failure:
        errors = first.collected.errors if first.collected else {"": start.failure}
        shown = [f"{name}\n{each.message or each.summary}".strip() for name, each in list(errors.items())[:5]]
        shown += [] if first.collected else filter(None, [first.errors])
        raise BaselineError("the unmutated tests cannot be collected, so no mutant was judged:\n" + "\n".join(shown))
    if lost := next((step for step in first.steps if step.lost), None):
        told = f"the unmutated code fails {during(lost.name)}, so no mutant was judged: {lost.problem}"
        raise BaselineError(f"{told}\n{first.errors}".strip())
    if not first.planned:
        raise UsageError(
            "no tests were collected; check --tests, and that pytest finds tests there. "
            "If you run them with unittest or manage.py, `harness init` finds the settings that they need."
        )
    problems = {name: problem for run in runs for name, problem in run.problems.items()}
    if not (problems or first.tests):
        raise UsageError("pytest collected the tests but ran none; take out an option such as --collect-only")
    lines = [f"  {_how_it_fails(name, runs)}\n    {problem}" for name, problem in problems.items()]
    refusals = _refusals(runs, lambda _: True, kept)
    lines += [indent(first.errors, "    ")] if first.is_command else []
    overridden = first.collected.overridden if first.collected else ()
    lacking = f", without {' or '.join(overridden)}" if overridden else ""
    hint = f"\nThey ran in a copy of the project{lacking}, with a private HOME that links to your own."
    if any(event.is_lasting for _, event in first.events()):
        hint += " If an earlier run has left data on their throwaway server, --reset COMMAND can clear that away."
    hint += "" if first.is_command else " To go on without them, add `-- --deselect TEST` for each."
    if refusals:
        hint += f" This was refused, which may be why:\n{refusals}"
    raise BaselineError(f"these tests fail on the unmutated code, so no mutant was judged:\n{_listing(lines)}{hint}")


def tests_that_can_judge(first: SuiteRun, reformatted: SuiteRun, textual: Set[str]) -> tuple[str, ...]:
    """Return those that are neither skipped nor `textual`. Stop if none is left, or the session is textual too."""
    for step in reformatted.steps:
        if step.problem and (step.lost or step.name in (COLLECTION, SESSION_END)):
            raise IncompleteError(
                f"the suite fails {during(step.name)} when the source is only reformatted ({step.problem}), "
                f"so it would fail for every mutant; turn that check off for the audit"
            )
    if tests := tuple(
        dict.fromkeys(step.name for step in first.tests if not step.skipped and step.name not in textual)
    ):
        return tests
    if first.is_command:
        raise UsageError(
            "the test command fails when the source is only reformatted, so it would fail for every mutant; "
            "take linters and formatters out of it"
        )
    which = "are skipped or check only the source's text" if textual else "are skipped"
    raise UsageError(f"all {len(first.planned)} tests {which}, so none can judge a mutant")
