"""Phrases that every report format shares."""

import shlex
from itertools import groupby, pairwise

from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.verdict import Verdict
from harness.wording import counted

# The options that decide which mutants there are, and their ids.
_NAME_MUTANTS = ("--source", "--tests", "--operators")


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot steer a terminal or break a document."""
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)


def account(audit: Audit, outcome: Outcome) -> str:
    """Why the mutant got its verdict, claiming no more than was searched."""
    tried = counted(outcome.record.tried, audit.scope.step_noun)
    share = f"{outcome.record.shown_on} of {tried}"
    if outcome.verdict is Verdict.KILLED:
        return f"{share} failed"
    if outcome.record.detail:
        return f"on {share}; it {outcome.record.detail}" if outcome.record.shown_on else f"it {outcome.record.detail}"
    if outcome.record.differs:
        return f"differs from the original on {share}, and no {audit.scope.check_noun} notices"
    if outcome.record.differs is None:
        if outcome.record.reached is False:
            return "no test reaches this line"
        is_selection = 0 < outcome.record.tried < len(audit.scope.checks)
        return (
            f"passed the {tried} that may reach it, and the whole suite" if is_selection else "passed the whole suite"
        )
    return f"no difference seen on {tried}"


def notes(audit: Audit) -> list[str]:
    """What the reader must know of the audit's scope."""
    told = list(audit.scope.notes)
    if audit.left_out:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in audit.left_out.items())
        told.append(f"{counted(sum(audit.left_out.values()), 'mutant')} left out: {reasons}")
    if reused := sum(outcome.record.reused for outcome in audit.outcomes):
        told.append(f"{reused:,} of {counted(len(audit.outcomes), 'result')} reused from the cache")
    if audit.first_kill and audit.outcomes:
        told.append("Each mutant was stopped at its first kill, so the matrix is not full")
    if audit.shard:
        share = f"{len(audit.outcomes):,} of {counted(audit.shard.total, 'mutant')}"
        told.append(f"Shard {audit.shard}, with {share}; `audit --merge` gates the whole")
    if audit.is_partial and audit.outcomes and not audit.first_kill:
        told.append(f"Not every mutant was tried, so no {audit.scope.check_noun} is called needless")
    return told


def accepting_command(audit: Audit, outcome: Outcome) -> str:
    """Its empty reason is refused until someone writes one."""
    words = shlex.split(audit.command)
    pairs = pairwise(words[: words.index("--")] if "--" in words else words)
    naming = [word for pair in pairs if pair[0] in _NAME_MUTANTS for word in pair]
    return f'harness accept {shlex.quote(outcome.mutant.id)} "" {shlex.join(naming)}'.rstrip()


def survivor_groups(audit: Audit) -> list[tuple[str, list[Outcome]]]:
    """Each with its title."""
    groups = [(is_new, list(group)) for is_new, group in groupby(audit.survivors, audit.is_new)]
    nouns = {None: "survivor", True: "new survivor", False: "old survivor"}
    return [(counted(len(group), nouns[is_new]), group) for is_new, group in groups]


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
