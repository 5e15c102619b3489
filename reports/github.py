"""Findings as GitHub Actions annotations, which a pull request shows on their lines."""

import os
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from harness.reports.wording import printable, with_others
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.triage import Group
from harness.wording import counted

# GitHub shows no more of one level for a step.
_MOST_ANNOTATIONS = 10


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(char):02X}" if char in f"%\r\n{also}" else char for char in printable(text))


def _in_repository(path: str, sources: Sequence[str]) -> str:
    """A mutant's path starts from the project, which may lie deeper in the repository."""
    starts = [Path(source).resolve() for source in (*sources, ".")]
    files = ((start, folder / path) for start in starts for folder in (start, *start.parents))
    file = next((file for start, file in files if file.is_file() and file.is_relative_to(start)), None)
    return os.path.relpath(file, os.path.realpath(os.environ.get("GITHUB_WORKSPACE", "."))) if file else path


def _most_useful_first(groups: Sequence[Group]) -> list[Outcome]:
    """Return the first of each finding. Functions alternate, and no line comes twice before all have come once."""
    by_function: defaultdict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for group in groups:
        by_function[group.path, group.function] += (finding[0] for finding in group.findings)
    ranked, on_line = [], Counter[str]()
    for outcomes in by_function.values():
        lines: dict[int, int] = {}
        for outcome in outcomes:
            ranked.append((on_line[outcome.mutant.place], lines.setdefault(outcome.mutant.line, len(lines)), outcome))
            on_line[outcome.mutant.place] += 1
    return [outcome for *_, outcome in sorted(ranked, key=lambda each: each[:2])]


def annotate(show_report: Callable[[], None], audit: Audit, sources: Sequence[str]) -> None:
    """`sources` are the paths that the user named."""
    # The report holds users' text, of which a line that starts with `::` would be a command.
    print(f"::stop-commands::{(token := secrets.token_hex(8))}", flush=True)
    show_report()
    print(f"::{token}::")
    # A shard with its gate turned off leaves the verdict, and so the annotations, to the merge.
    if audit.shard and not audit.min_kill_rate:
        return
    level = "warning" if audit.gate.passed else "error"
    survivors = _most_useful_first([each for each in audit.groups if audit.is_new(each.outcomes[0]) is not False])
    for outcome in survivors[:_MOST_ANNOTATIONS]:
        mutant = outcome.mutant
        file, title = _in_repository(mutant.source.path, sources), f"Mutant {mutant.id} {outcome.verdict}"
        place = f"file={_escaped(file, ':,')},line={mutant.line},title={_escaped(title, ':,')}"
        diff = mutant.diff(context=0).partition("\n")[2]
        print(f"::{level} {place}::{_escaped(with_others(audit, outcome))}%0A{_escaped(diff)}")
    if (more := len(survivors) - _MOST_ANNOTATIONS) > 0:
        print(f"::notice title=More findings::{counted(more, 'more finding')} than GitHub can show; see the report")
