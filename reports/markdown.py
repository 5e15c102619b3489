"""An audit as GitHub-flavoured Markdown, for a pull request or a job summary."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from harness.reports import wording
from harness.reports.wording import printable
from harness.results.audit import Age, Audit
from harness.results.explanation import Pin
from harness.results.record import Verdict
from harness.results.triage import Finding

# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_MOST_ROWS = 40
_MOST_IN_FULL = 100


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """Outside text goes in a code span, where it cannot become markup, a link or a mention."""
    text = " ".join(printable(text).split())
    ticks = _ticks(text, 1)
    return f"`{text}`" if ticks == "`" else f"{ticks} {text} {ticks}"


def _block(text: str, language: str) -> str:
    return f"{_ticks(text, 3)}{language}\n{printable(text)}\n{_ticks(text, 3)}"


def _codes(texts: Sequence[str], most: int = _MOST_ROWS) -> str:
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(map(_code, texts[:most])) + more


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    lines = [header, ["---"] * len(header), *body[:_MOST_ROWS]]
    table = "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
    return table + (f"\n\nAnd {len(body) - _MOST_ROWS} more." if len(body) > _MOST_ROWS else "")


def _finding(audit: Audit, finding: Finding) -> Iterator[str]:
    outcome, *others = finding
    mutant = outcome.mutant
    # These may hold a path, a test's name or a value.
    has_outside_text = outcome.record.detail or outcome.record.explanation
    told = (
        f"{outcome.verdict}, {_code(wording.account(audit, outcome))}"
        if has_outside_text
        else wording.account(audit, outcome)
    )
    example = f" Smallest example: {_code(outcome.record.witness.example)}." if outcome.record.witness else ""
    step = wording.step_for(audit, finding)
    yield (
        f"{_code(mutant.id)} at {_code(mutant.place)}: {told}.{example} "
        f"Next, {step.purpose}: {_code(step.command)}\n\n{_block(mutant.diff(1), 'diff')}"
    )
    if others:
        rows = ((_code(each.mutant.id), str(each.mutant.line), _code(each.mutant.on_one_line(100))) for each in others)
        yield _table(("In the same finding", "Line", "Edit"), rows)
    if assertion := outcome.record.explanation and outcome.record.explanation.assertion:
        place = _code(wording.place_of(assertion))
        yield f"This assert kills it, {place}:\n\n{_block(assertion.text.strip(), 'python')}"


def _checks(audit: Audit) -> Iterator[str]:
    noun = audit.scope.check_noun
    yield f"### What each {noun} kills"
    rows = (
        (_code(check), str(len(audit.matrix.kills[check])), str(len(audit.matrix.sole_kills[check])))
        for check in audit.matrix.by_worth
    )
    yield _table((noun.title(), "Kills", "Kills alone"), rows)
    if audit.matrix.minimal_set.checks:
        names = _codes(audit.matrix.minimal_set.checks)
        yield f"{wording.minimal_set_title(audit)}: {names}. {wording.MINIMAL_SET_WARNING.format(noun)}"
    if supporting := audit.matrix.advice.supporting:
        yield f"{wording.SUPPORTING}: {_codes(supporting)}."


def _survivors(audit: Audit) -> Iterator[str]:
    for title, groups in wording.survivor_groups(audit):
        yield f"### {title}"
        findings = [finding for group in groups for finding in group.findings]
        is_old = audit.age_of(findings[0][0]) is Age.OLD
        in_full = 0 if is_old else _MOST_IN_FULL
        if not is_old and any(finding[0].record.offers for finding in findings):
            yield wording.PIN_WARNING
        pins: set[Pin] = set()
        for finding in findings[:in_full]:
            outcome = finding[0]
            yield from _finding(audit, finding)
            if (pin := outcome.record.explanation and outcome.record.explanation.pin) and pin in pins:
                yield "A test above kills it too."
            elif pin:
                pins.add(pin)
                test = _block(pin.text.rstrip(), "python")
                yield f"<details><summary>A test that kills it</summary>\n\n{test}\n\n</details>"
        if rest := [each for finding in findings[in_full:] for each in finding]:
            files = Counter(outcome.mutant.source.path for outcome in rest)
            header = "File", "Survivors" if is_old else "More survivors"
            yield _table(header, ((_code(path), str(count)) for path, count in files.most_common()))
    if audit.comparison and (fixed := audit.comparison.fixed):
        yield f"Survivors of the baseline that are now detected or gone: {_codes(fixed)}."


def _sections(audit: Audit) -> Iterator[str]:
    yield f"## Audit of {_code(audit.scope.subject)}"
    yield f"**{audit.gate.state}**: {audit.gate.summary}"
    yield from _survivors(audit)
    yield _block("\n".join([*wording.notes(audit), audit.command]), "text")
    if audit.deliberate:
        yield "### Deliberate mutants"
        killers = audit.matrix.killed_by
        rows = ((_code(each.mutant.id), each.verdict, _codes(killers(each.record), 6)) for each in audit.deliberate)
        yield _table(("Mutant", "Verdict", "Killed by"), rows)
    if audit.scope.checks and not audit.first_kill:
        yield from _checks(audit)
    if audit.matrix.idle:
        yield f"{audit.scope.check_noun.title()}s that kill nothing: {_codes(audit.matrix.idle)}."
    if accepted := audit.with_verdict(Verdict.ACCEPTED):
        yield "### Accepted"
        yield _table(("Mutant", "Reason"), ((_code(each.mutant.id), _code(each.reason or "")) for each in accepted))
    if audit.stale:
        yield "### Accepted entries that no longer apply"
        yield _table(("Mutant", "Why"), ((_code(id), why) for id, why in audit.stale.items()))
    if audit.unmutated:
        yield f"Functions that got no mutants: {_codes(audit.unmutated)}."
    if audit.scope.passed_over:
        yield f"Files that were not mutated: {_codes(audit.scope.passed_over)}."


def render(audit: Audit) -> str:
    text = ""
    for section in _sections(audit):
        if len(text) + len(section) > _MOST_CHARACTERS:
            return text + "The rest does not fit here. The JSON report holds it all.\n"
        text += section + "\n\n"
    return text.removesuffix("\n")
