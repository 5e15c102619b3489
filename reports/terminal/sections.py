"""The sections of an audit's report on what each check is worth, and on baselines and acceptances. Lists stay short."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from harness.reports.terminal.page import Page
from harness.reports.wording import IDLE_WARNING, MINIMAL_SET_WARNING, SUPPORTING, account, late_kill, minimal_set_title
from harness.results.audit import Audit
from harness.results.record import Verdict
from harness.wording import counted

_MOST_LISTED, _MOST_FIXED = 15, 8


def _function(test: str) -> str:
    return test.partition("[")[0]


def _folded(audit: Audit, tests: Sequence[str]) -> list[str]:
    """Node ids, with the cases of one parametrized test on one line."""
    cases, chosen = Counter(map(_function, audit.matrix.checks)), Counter(map(_function, tests))
    lines = (
        f"{_function(test)} ({chosen[_function(test)]} of its {cases[_function(test)]} cases)"
        if chosen[_function(test)] > 3
        else test
        for test in tests
    )
    return list(dict.fromkeys(lines))


def _rest(page: Page, count: int, most: int | None) -> None:
    if most and count > most:
        page.line(f"  and {count - most:,} more (--all lists them)")


def _listing(page: Page, audit: Audit, title: str, tests: Sequence[str], most: int | None) -> None:
    if tests:
        page.heading(title)
        lines = _folded(audit, tests) if most else tests
        for line in lines[:most]:
            page.line("  ", line)
        _rest(page, len(lines), most)


def show_tests(page: Page, audit: Audit, in_full: bool) -> None:
    most = None if in_full else _MOST_LISTED
    kills, sole_kills = audit.matrix.kills, audit.matrix.sole_kills
    ranked, title = [test for test in audit.matrix.by_worth if kills[test]], "What each test kills"
    if most and len(ranked) > most:
        ranked = [test for test in ranked if sole_kills[test]]
        title = f"Tests that kill a mutant which no other test kills ({len(ranked):,})"
    if ranked:
        page.heading(title)
        rows = ((str(len(kills[test])), str(len(sole_kills[test])), test) for test in ranked[:most])
        page.table(rows, header=("kills", "alone", "test"), right=(0, 1))
        _rest(page, len(ranked), most)
    show_idle(page, audit, in_full)
    supporting = audit.matrix.advice.supporting
    killing = [test for test in audit.matrix.minimal_set.checks if test not in supporting]
    _listing(page, audit, minimal_set_title(audit), killing, most)
    _listing(page, audit, f"{SUPPORTING} ({len(supporting):,})", supporting, most)
    if audit.matrix.minimal_set.checks:
        page.paragraph(MINIMAL_SET_WARNING.format(audit.scope.check_noun), indent=2, style="dim")


def show_idle(page: Page, audit: Audit, in_full: bool) -> None:
    idle = audit.matrix.idle
    _listing(page, audit, f"Tests that kill nothing ({len(idle):,})", idle, None if in_full else _MOST_LISTED)
    if idle and audit.first_kill:
        page.paragraph(IDLE_WARNING, indent=2, style="dim")


def show_properties(page: Page, audit: Audit, in_full: bool) -> None:
    most, examples = None if in_full else _MOST_LISTED, audit.matrix.examples_to_kill
    if examples:
        page.heading("How many examples each property takes to kill")
        ranked = sorted(examples.items(), key=lambda pair: median(pair[1]))
        rows = ((str(len(each)), f"{median(each):g}", str(max(each)), test) for test, each in ranked[:most])
        page.table(rows, header=("kills", "median", "most", "property"), right=(0, 1, 2))
        _rest(page, len(ranked), most)
    if late := [outcome for outcome in audit.outcomes if audit.matrix.is_late(outcome.record)]:
        page.heading(f"Killed only after many examples, so another seed may miss them ({len(late):,})")
        page.table((each.mutant.id, late_kill(each)) for each in late[:most])
        _rest(page, len(late), most)


def show_fixed(page: Page, audit: Audit, every_mutant: bool) -> None:
    if audit.comparison and (fixed := audit.comparison.fixed):
        page.heading(f"{counted(len(fixed), 'survivor')} of the baseline now detected or gone")
        for name in fixed if every_mutant else fixed[:_MOST_FIXED]:
            page.code(f"  {name}")
        if not every_mutant and len(fixed) > _MOST_FIXED:
            page.line(f"  and {len(fixed) - _MOST_FIXED:,} more")


def show_accepted(page: Page, audit: Audit) -> None:
    if accepted := audit.with_verdict(Verdict.ACCEPTED):
        page.heading("Accepted survivors")
        page.table((each.mutant.id, f"{each.reason} ({account(audit, each)})") for each in accepted)


def show_stale(page: Page, audit: Audit) -> None:
    if audit.stale:
        page.heading("Accepted entries that no longer apply")
        page.table(audit.stale.items())
