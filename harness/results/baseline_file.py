"""A baseline as it is stored: a sorted line for each survivor, or an audit's whole JSON report."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.errors import UsageError
from harness.mutants.identity import Identity, identity_of
from harness.mutants.mutant import Mutant
from harness.results.verdict import UNDETECTED

_TITLE = "# Surviving mutants, format 1."
_HEADING = f"""{_TITLE} `harness audit --save-baseline` writes this file, and `--baseline` reads it.
# A blank line follows each function, also one without survivors, so that branches merge without a conflict.
"""
_LINE = re.compile(r"(.+?\.py): (\S+): (.*?) +# (\w{8}) (\w{8})")
_EDIT_WIDTH = 140


class Entry(NamedTuple):
    """A survivor. `edit` is only for the reader. Its `id` is known if it comes from a JSON report."""

    path: str
    edit: str
    identity: Identity
    id: str = ""

    @classmethod
    def of(cls, mutant: Mutant) -> "Entry":
        return cls(mutant.source.path, mutant.on_one_line(_EDIT_WIDTH), identity_of(mutant), mutant.id)

    @property
    def place(self) -> tuple[str, str]:
        return self.path, self.identity.part

    @property
    def label(self) -> str:
        return f"{self.path}: {self.identity.part}: {self.edit}"

    @property
    def line(self) -> str:
        return f"{self.label}  # {' '.join(self.identity[1:])}"


@dataclass(frozen=True)
class Listed:
    """A mutant as the JSON report has it. A survivor's `baseline` is its line, which early reports lack."""

    id: str
    verdict: str
    file: str
    description: str
    diff: str
    baseline: str | None = None


class Baseline(NamedTuple):
    """It has `entries`, or else the `listed` mutants of an early report."""

    entries: Sequence[Entry] = ()
    listed: Sequence[Listed] = ()


def _entry(line: str, id: str = "") -> Entry:
    if not (found := _LINE.fullmatch(line)):
        raise ValueError(f"{line[:60]!r} names no survivor")
    return Entry(found[1], found[3], Identity(found[2], *found.groups()[3:]), id)


def _from_lines(text: str) -> Baseline:
    entries = []
    for number, line in enumerate(map(str.strip, re.split("\r\n?|\n", text)), 1):
        try:
            entries += [_entry(line)] if line and not line.startswith("#") else []
        except ValueError as error:
            raise ValueError(f"on line {number}, {error}") from None
    return Baseline(entries)


def _from_report(text: str) -> Baseline:
    report = json.loads(text)
    if report["format"] != 1:
        raise ValueError(f"its format is {report['format']!r}")
    listed = msgspec.convert(report["mutants"], list[Listed])
    survivors = [each for each in listed if each.verdict in UNDETECTED]
    if all(each.baseline for each in survivors):
        return Baseline([_entry(each.baseline or "", each.id) for each in survivors])
    return Baseline(listed=listed)


def read_baseline(path: Path, *, may_be_report: bool = True) -> Baseline:
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        if text.lstrip().startswith(_TITLE):
            return _from_lines(text)
        if may_be_report and text.lstrip().startswith(("{", "[")):
            return _from_report(text)
        raise ValueError(f"it does not begin with {_TITLE!r}")
    except OSError as error:
        raise UsageError(
            f"cannot read the baseline {path}: {error.strerror}; make one with --save-baseline {path}"
        ) from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        forms = "a baseline or the JSON report of an audit" if may_be_report else "a baseline, and is not overwritten"
        raise UsageError(f"{path} is not {forms}: {problem}") from None


def baseline_text(entries: Iterable[Entry], places: Iterable[tuple[str, str]]) -> str:
    """Each of the `places` gets its blank line. git merges two changes only if an unchanged line lies between them."""
    lines: defaultdict[str, list[str]] = defaultdict(list, {"{}: {}: ".format(*place): [] for place in places})
    for entry in entries:
        lines["{}: {}: ".format(*entry.place)].append(f"{entry.line}\n")
    return f"{_HEADING}\n" + "".join("".join(sorted(lines[place])) + "\n" for place in sorted(lines)) + "# End\n"
