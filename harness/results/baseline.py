"""An earlier report's survivors, which do not count against the gate."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.errors import UsageError
from harness.results.acceptance import Outcome
from harness.results.verdict import DETECTED, UNDETECTED


@dataclass(frozen=True)
class Listed:
    """A mutant as the JSON report has it."""

    id: str
    verdict: str
    file: str
    description: str
    diff: str


@dataclass(frozen=True)
class Comparison:
    """`old` holds the ids of today's survivors that survived before. `mended` ones are now detected, or gone."""

    old: frozenset[str]
    mended: tuple[Listed, ...]


def read_baseline(path: Path) -> list[Listed]:
    try:
        report = json.loads(path.read_bytes())
        if report["format"] != 1:
            raise ValueError(f"its format is {report['format']!r}")
        return msgspec.convert(report["mutants"], list[Listed])
    except OSError as error:
        raise UsageError(f"cannot read the baseline {path}: {error.strerror}; make one with --json {path}") from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UsageError(f"the baseline {path} is not the JSON report of an audit: {problem}") from None


def _edit(description: str, diff: str) -> tuple[str, ...]:
    """The changed lines without their spacing and comments."""
    lines = (line.partition("  #")[0] for line in diff.split("\n") if line.startswith(("+", "-")))
    return description, *("".join(line.split()) for line in lines)


def compare(listed: Sequence[Listed], outcomes: Sequence[Outcome], *, is_whole: bool) -> Comparison:
    """An id changes when its file or its function is renamed, so one that is gone may go by its edit instead.

    Only an audit that `is_whole` can tell that one is gone.
    """
    now, verdicts = {outcome.mutant.id: outcome for outcome in outcomes}, {each.id: each.verdict for each in listed}
    earlier = [each for each in listed if each.verdict in UNDETECTED]
    gone: defaultdict[tuple[str, ...], list[Listed]] = defaultdict(list)
    for each in earlier:
        if is_whole and each.id not in now:
            gone[_edit(each.description, each.diff)].append(each)
    old = set()
    for id, outcome in now.items():
        if outcome.verdict in UNDETECTED:
            twins = [] if id in verdicts else gone[_edit(outcome.mutant.description, outcome.mutant.diff())]
            if verdicts.get(id) in UNDETECTED or (twins and twins.pop()):
                old.add(id)
    unmatched = {each for twins in gone.values() for each in twins}
    mended = (each for each in earlier if each in unmatched or (each.id in now and now[each.id].verdict in DETECTED))
    return Comparison(frozenset(old), tuple(mended))
