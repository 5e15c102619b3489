"""Survivors by file and function, worst first: in full while they are few, and within a few screens however many."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from harness.reports import wording
from harness.reports.terminal.page import Page, state
from harness.results.acceptance import Outcome
from harness.results.audit import Age, Audit
from harness.results.explanation import Assertion, Offer, Pin
from harness.results.triage import Concern, Finding, Group
from harness.wording import counted, some

_MOST_IN_FULL = 20
_MOST_GROUPS, _MOST_OF_A_GROUP, _MOST_PINS = 5, 2, 3


def _listed(page: Page, outcome: Outcome, indent: int) -> None:
    """The edit stands beside the id if all of it fits there, and otherwise below it as a diff."""
    start = f"{' ' * indent}{outcome.mutant.id}  line {outcome.mutant.line}:"
    room = 2 * (page.width - indent - 4)
    change, line = outcome.mutant.brief_change(room), f"{start} {outcome.mutant.on_one_line(room)}"
    if len(line) <= page.width and "\n" not in "".join(change):
        page.line(line)
    else:
        page.line(start)
        page.change(change, indent + 2)


def _in_full(page: Page, audit: Audit, finding: Finding) -> None:
    outcome, *others = finding
    record = outcome.record
    page.line()
    page.line(state(outcome.verdict), ": ", (outcome.mutant.id, "bold"), f" at {outcome.mutant.place}")
    page.paragraph(wording.account(audit, outcome), indent=2)
    if outcome.mutant.id in audit.stale:
        page.paragraph(audit.stale[outcome.mutant.id], indent=2)
    if record.witness:
        page.paragraph(f"smallest example: {record.witness.example}", indent=2)
    for line in filter(None, (wording.no_test_because(outcome), wording.run_by(audit, finding))):
        page.paragraph(line, indent=2)
    page.diff(outcome.mutant.diff(context=0))
    if others:
        page.line("  ", "The same test kills:" if outcome.record.offers else "In the same place:")
    for other in others:
        _listed(page, other, 4)
        if (other.record.explanation or other.record.detail or other.record.witness) and not other.record.offers:
            page.paragraph(wording.account(audit, other, is_brief=True), indent=6)
    step = wording.step_for(audit, finding)
    page.paragraph(f"Next, {step.purpose}:", indent=2, style="dim")
    page.command(step.command, style="dim")


def _in_brief(page: Page, audit: Audit, group: Group) -> None:
    if ran := wording.run_by(audit, group.outcomes, most=1):
        page.paragraph(ran, indent=2, style="dim")
    for outcome, *others in group.findings[:_MOST_OF_A_GROUP]:
        _listed(page, outcome, 2)
        if others:
            page.line((f"    and {len(others):,} more in the same finding", "dim"))
        if outcome.record.differs or outcome.record.detail:
            page.paragraph(wording.account(audit, outcome, is_brief=True), indent=4)


def _concern(page: Page, audit: Audit, concern: Concern, groups: Sequence[Group], *, in_full: bool) -> None:
    for group in groups if in_full else groups[:_MOST_GROUPS]:
        if in_full:
            page.line()
        page.line((wording.group_name(group), "bold cyan"), f" ({len(group.outcomes)})")
        if in_full:
            for finding in group.findings:
                _in_full(page, audit, finding)
        else:
            _in_brief(page, audit, group)
    if rest := () if in_full else groups[_MOST_GROUPS:]:
        names = [f"{group.function or group.path} ({len(group.outcomes)})" for group in rest]
        page.paragraph(f"Also in {some(names, 8)}")


def _offers(page: Page, survivors: Sequence[Outcome], kind: type[Offer], most: int | None) -> None:
    killed: dict[Offer, list[str]] = {}
    for outcome in survivors:
        for offer in (each for each in outcome.record.offers if isinstance(each, kind)):
            killed.setdefault(offer, []).append(outcome.mutant.id)
    if not killed:
        return
    if kind is Pin:
        covered = counted(sum(map(len, killed.values())), "survivor")
        page.heading(f"{counted(len(killed), 'test')} to paste, for {covered}")
    else:
        page.heading(f"{counted(len(killed), 'assert')} to add to your tests")
    for offer in sorted(killed, key=lambda each: -len(killed[each]))[:most]:
        ids = some(killed[offer], 4)
        if isinstance(offer, Pin):
            page.heading(f"In {offer.folder}/, this kills {ids}:")
        else:
            page.heading(f"This kills {ids}. It goes {wording.place_of(offer)}:")
        page.verbatim(offer.text.rstrip(), indent=0)
    if most and len(killed) > most:
        page.line()
        page.line(f"--all, --html FILE and --json FILE show the other {len(killed) - most:,}.")


def _by_file(page: Page, title: str, survivors: Sequence[Outcome]) -> None:
    page.heading(f"{title} (--all shows them)")
    files = Counter(outcome.mutant.source.path for outcome in survivors)
    unreached = Counter(outcome.mutant.source.path for outcome in survivors if outcome.record.reached is False)
    rows = [(str(count), str(unreached[path]), path) for path, count in files.most_common()]
    page.table(rows[:_MOST_IN_FULL], header=("survivors", "unreached", "file"), right=(0, 1))
    if rest := rows[_MOST_IN_FULL:]:
        page.line(f"  and {counted(len(rest), 'more file')}")


def show_survivors(page: Page, audit: Audit, title: str, groups: Sequence[Group], every_mutant: bool) -> None:
    survivors = [each for group in groups for each in group.outcomes]
    if audit.age_of(survivors[0]) is Age.OLD and not every_mutant:
        _by_file(page, title, survivors)
        return
    in_full = every_mutant or sum(len(group.findings) for group in groups) <= _MOST_IN_FULL
    page.heading(title)
    if tally := wording.answer_tally(survivors):
        page.paragraph(tally)
    if not in_full:
        page.paragraph("The largest groups follow, each with its first findings. --all and --html FILE show every one.")
    for concern, own in ((concern, list(own)) for concern, own in groupby(groups, lambda group: group.concern)):
        if len(own) < len(groups) or concern is not Concern.OTHER:
            page.heading(f"{wording.CONCERNS[concern]} ({sum(len(group.outcomes) for group in own):,})")
        _concern(page, audit, concern, own, in_full=in_full)
    if any(each.record.offers for each in survivors):
        page.line()
        page.paragraph(wording.PIN_WARNING)
    for kind in (Assertion, Pin):
        _offers(page, survivors, kind, None if in_full else _MOST_PINS)
