"""The report of the reference's audit, on one screen, and that of one invariant."""

from collections.abc import Sequence

from harness.mutants.mutant import Origin
from harness.reports.terminal.matrix import show_matrix
from harness.reports.terminal.page import Page
from harness.reports.terminal.sections import show_accepted, show_fixed, show_properties, show_stale
from harness.reports.terminal.survivors import show_survivors
from harness.reports.wording import (
    MINIMAL_SET_WARNING,
    minimal_set_title,
    need_of,
    next_step,
    notes,
    survivor_groups,
)
from harness.results.acceptance import Outcome
from harness.results.audit import Age, Audit
from harness.results.record import Verdict
from harness.wording import counted

# The registry begins with them.
_CLASSIC = 6
_MOST_SURVIVORS, _MOST_EDITS = 5, 8
# With another seed, a kill on fewer cases may not happen at all.
_FEW = 5
_EDIT_WIDTH = 100


def show(page: Page, audit: Audit, *, every_mutant: bool = False) -> None:
    page.paragraph(f"Audit of {audit.scope.subject}", style="bold")
    if every_mutant:
        _in_full(page, audit)
    else:
        _in_brief(page, audit)
    show_stale(page, audit)
    page.line()
    if not every_mutant:
        _summary(page, audit)
    step = next_step(audit)
    if every_mutant or not step:
        page.command(audit.command, label="Repeat with:")
    if step:
        page.paragraph(f"Next, {step.purpose}:")
        page.command(step.command)
    page.verdict(audit.gate.state, audit.gate.summary)


def _summary(page: Page, audit: Audit) -> None:
    for note in notes(audit, is_brief=True):
        page.paragraph(f"{note}.")
    page.paragraph("--all shows every mutant, and what each invariant is worth.", style="dim")


def _example(outcome: Outcome) -> str:
    return outcome.record.witness.example if outcome.record.witness else "-"


def _in_brief(page: Page, audit: Audit) -> None:
    survivors = [each for finding in audit.findings for each in finding]
    deliberate = [each for each in survivors if each.mutant.origin is Origin.REGISTRY]
    # A few mutants were picked by id, and a summary of them would say less than their rows.
    shown = audit.outcomes if len(audit.outcomes) <= _CLASSIC else audit.deliberate
    if listed := deliberate or survivors[:_MOST_SURVIVORS]:
        _lead(page, audit, listed, len(survivors))
    show_fixed(page, audit, every_mutant=False)
    show_matrix(page, audit, [each for each in shown if each not in listed])
    own = [each for each in shown[_CLASSIC:] if not each.mutant.intended]
    _faults(page, audit, [*shown[:_CLASSIC], *own])


def _lead(page: Page, audit: Audit, listed: Sequence[Outcome], survivors: int) -> None:
    kind = "deliberate survivor" if listed[0].mutant.origin is Origin.REGISTRY else "survivor"
    more = f", of {survivors:,} in all" if survivors > len(listed) else ""
    page.heading(f"{counted(len(listed), kind)}{more}, and a lattice that shows each")
    page.table(
        (
            (each.mutant.id + " (old)" * (audit.age_of(each) is Age.OLD), "bold red"),
            _example(each),
            need_of(audit, each),
        )
        for each in listed
    )


def _fate(audit: Audit, outcome: Outcome) -> str:
    if killers := audit.matrix.killed_by(outcome.record):
        return "killed by " + ", ".join(sorted(killers, key=lambda check: check not in outcome.mutant.intended))
    if outcome.reason:
        return f"{outcome.verdict}: {outcome.reason}"
    return f"{outcome.verdict}: it {outcome.record.detail}" if outcome.record.detail else outcome.verdict


def _faults(page: Page, audit: Audit, outcomes: Sequence[Outcome]) -> None:
    if not outcomes:
        return
    page.heading("Each fault, the smallest lattice that shows it, and what kills it")
    width = min(max(len(_example(each)) for each in outcomes), 14)
    for each in outcomes:
        is_deliberate = each.mutant.origin is Origin.REGISTRY
        fault = each.mutant.description if is_deliberate else each.mutant.on_one_line(_EDIT_WIDTH)
        page.entry(f"{each.mutant.id}:", fault, style="bold")
        page.entry(f"  {_example(each):{width}} ", _fate(audit, each), style="cyan")


def _in_full(page: Page, audit: Audit) -> None:
    for title, groups in survivor_groups(audit):
        show_survivors(page, audit, title, groups, every_mutant=True)
    show_fixed(page, audit, every_mutant=True)
    page.heading("What was audited")
    for note in notes(audit):
        page.paragraph(note, indent=2, hanging=2)
    show_matrix(page, audit, audit.outcomes)
    _faults(page, audit, audit.outcomes)
    if not audit.first_kill:
        _worth(page, audit)
        show_properties(page, audit, in_full=True)
    show_accepted(page, audit)


def _worth(page: Page, audit: Audit) -> None:
    page.heading("What each invariant kills")
    deliberate = {outcome.mutant.id for outcome in audit.deliberate}
    rows = []
    for check, ids in audit.matrix.kills.items():
        sole = audit.matrix.sole_kills[check]
        named = [id for id in sole if id in deliberate]
        if len(sole) > len(named):
            named.append(f"{len(sole) - len(named)} generated")
        chosen = sum(id in deliberate for id in ids)
        rows.append((check, str(chosen), str(len(ids) - chosen), ", ".join(named) or "-"))
    page.table(rows, header=("invariant", "deliberate", "generated", "it alone kills"), right=(1, 2))
    if audit.matrix.minimal_set.checks:
        page.heading(minimal_set_title(audit))
        page.paragraph(", ".join(audit.matrix.minimal_set.checks), indent=2)
        page.paragraph(MINIMAL_SET_WARNING.format("invariant"), indent=2, style="dim")


def _edits(page: Page, outcomes: Sequence[Outcome]) -> None:
    for mutant in (each.mutant for each in outcomes[:_MOST_EDITS]):
        page.line("  ", (mutant.id, "bold"), f" at {mutant.place}")
        if mutant.origin is Origin.REGISTRY:
            page.paragraph(mutant.description, indent=4)
        else:
            page.change(mutant.brief_change(2 * (page.width - 8)), indent=4)
    if rest := [each.mutant.id for each in outcomes[_MOST_EDITS:]]:
        page.paragraph(f"And {', '.join(rest)}", indent=2)


def show_invariant(page: Page, audit: Audit, name: str, meaning: str) -> None:
    page.line((name, "bold"), ", an invariant of the reference stabilizer")
    page.paragraph(meaning)
    killed = [each for each in audit.outcomes if name in each.record.kills]
    if deliberate := [each.mutant.id for each in killed if each.mutant.origin is Origin.REGISTRY]:
        page.heading(f"It kills {counted(len(deliberate), 'deliberate mutant')}")
        page.paragraph(", ".join(deliberate), indent=2)
    sole = [each for each in killed if audit.matrix.sole_killer(each.record)]
    page.heading(f"It alone kills {counted(len(sole), 'mutant')}" if sole else "It kills no mutant alone")
    _edits(page, sole)
    rare = [
        each
        for each in killed
        if 0 < max((kill.count for check, kill in each.record.kills.items() if check != name), default=0) < _FEW
        and each.record.kills[name].count >= _FEW
    ]
    if rare:
        page.heading(f"It kills {counted(len(rare), 'mutant')} that no other kills on as many as {_FEW} cases")
        _edits(page, rare)
    page.line()
    total, used = audit.gate.counts[Verdict.KILLED], len(audit.scope.checks)
    told = f"It kills {counted(len(killed), 'mutant')}, and the {used} in use kill {total:,} between them."
    page.paragraph(told, style="bold")
