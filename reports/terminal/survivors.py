"""Survivors by file and function, worst first: in full while they are few, and within a few screens however many."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from harness.reports.terminal.page import Page, state
from harness.reports.wording import (
    CONCERNS,
    PIN_WARNING,
    accepting_command,
    account,
    answer_tally,
    group_name,
    no_test_because,
    run_by,
)
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.explanation import Pin
from harness.results.triage import Concern, Group, triaged
from harness.wording import counted, some

_MOST_IN_FULL = 20
_MOST_GROUPS, _MOST_OF_A_GROUP, _MOST_PINS = 5, 2, 3


def _in_full(page: Page, audit: Audit, outcome: Outcome) -> None:
    record = outcome.record
    page.line()
    page.line(state(outcome.verdict), ": ", (outcome.mutant.id, "bold"), f" at {outcome.mutant.place}")
    page.paragraph(account(audit, outcome), indent=2)
    if outcome.mutant.id in audit.stale:
        page.paragraph(audit.stale[outcome.mutant.id], indent=2)
    if record.witness:
        page.paragraph(f"smallest example: {record.witness.example}", indent=2)
    for line in filter(None, (no_test_because(outcome), run_by(audit, [outcome]))):
        page.paragraph(line, indent=2)
    page.diff(outcome.mutant.diff(context=0))
    page.line("  ", (accepting_command(audit, outcome), "dim"))


def _in_brief(page: Page, audit: Audit, group: Group) -> None:
    if ran := run_by(audit, group.outcomes, most=1):
        page.line("  ", (ran, "dim"))
    for outcome in group.outcomes[:_MOST_OF_A_GROUP]:
        start = f"  {outcome.mutant.id}  line {outcome.mutant.line}: "
        page.line(start, outcome.mutant.on_one_line(page.width - len(start)))
        if outcome.record.differs or outcome.record.detail:
            page.paragraph(account(audit, outcome, is_brief=True), indent=4)


def _concern(page: Page, audit: Audit, concern: Concern, groups: Sequence[Group], *, in_full: bool) -> None:
    for group in groups if in_full else groups[:_MOST_GROUPS]:
        if in_full:
            page.line()
        page.line((group_name(group), "bold cyan"), f" ({len(group.outcomes)})")
        if in_full:
            for outcome in group.outcomes:
                _in_full(page, audit, outcome)
        else:
            _in_brief(page, audit, group)
    if rest := () if in_full else groups[_MOST_GROUPS:]:
        names = [f"{group.function or group.path} ({len(group.outcomes)})" for group in rest]
        page.paragraph(f"Also in {some(names, 8)}")


def _pins(page: Page, survivors: Sequence[Outcome], most: int | None) -> None:
    killed: dict[Pin, list[str]] = {}
    for outcome in survivors:
        if outcome.record.explanation and (pin := outcome.record.explanation.pin):
            killed.setdefault(pin, []).append(outcome.mutant.id)
    if killed:
        page.heading(
            f"{counted(len(killed), 'test')} to paste, for {counted(sum(map(len, killed.values())), 'survivor')}"
        )
        page.paragraph(PIN_WARNING)
    for pin in sorted(killed, key=lambda pin: -len(killed[pin]))[:most]:
        page.line()
        page.paragraph(f"In {pin.folder}/, this kills {some(killed[pin], 4)}:", style="bold")
        page.verbatim(pin.text.rstrip(), indent=0)
    if most and len(killed) > most:
        page.line()
        page.line(f"{len(killed) - most:,} more are in --html FILE, --json FILE and --all.")


def _by_file(page: Page, title: str, survivors: Sequence[Outcome]) -> None:
    page.heading(f"{title} (--all shows them)")
    files = Counter(outcome.mutant.source.path for outcome in survivors)
    unreached = Counter(outcome.mutant.source.path for outcome in survivors if outcome.record.reached is False)
    rows = [(str(count), str(unreached[path]), path) for path, count in files.most_common()]
    page.table(rows[:_MOST_IN_FULL], header=("survivors", "unreached", "file"), right=(0, 1))
    if rest := rows[_MOST_IN_FULL:]:
        page.line(f"  and {counted(len(rest), 'more file')}")


def show_survivors(page: Page, audit: Audit, title: str, survivors: Sequence[Outcome], every_mutant: bool) -> None:
    if audit.is_new(survivors[0]) is False and not every_mutant:
        _by_file(page, title, survivors)
        return
    in_full = every_mutant or len(survivors) <= _MOST_IN_FULL
    page.heading(title)
    if tally := answer_tally(survivors):
        page.paragraph(tally)
    if in_full:
        page.paragraph(
            f"Strengthen the {audit.scope.check_noun}s or, if one is harmless, run its last line with the reason."
        )
    else:
        page.paragraph(
            "The largest groups follow, each with its first survivors. --all and --html FILE show every one."
        )
    groups = triaged(survivors)
    for concern, own in ((concern, list(own)) for concern, own in groupby(groups, lambda group: group.concern)):
        if len(own) < len(groups) or concern is not Concern.OTHER:
            page.heading(f"{CONCERNS[concern]} ({sum(len(group.outcomes) for group in own):,})")
        _concern(page, audit, concern, own, in_full=in_full)
    _pins(page, [each for group in groups for each in group.outcomes], None if in_full else _MOST_PINS)
