"""The page's frame, and the data from which its script draws the rest. Only `lines` are markup, escaped by Pygments."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from statistics import median
from typing import Any

from jinja2 import Environment, StrictUndefined
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from harness.mutants.change import Change
from harness.mutants.mutant import Mutant, Origin
from harness.reports import wording
from harness.reports.wording import printable
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.explanation import Pin
from harness.results.record import UNDETECTED, Verdict, Witness
from harness.results.triage import function_of

_SCRIPTS = (
    *("common.js", "address.js", "edits.js", "mutant.js"),
    *("overview.js", "survivors.js", "source.js", "column_names.js", "minimap.js", "matrix.js", "worth.js", "views.js"),
)
_RESULTS = {"pass": "Passed", "mismatch": "Failed", "incomplete": "Incomplete"}
_MOST_EVIDENCE = 3
_ROOM_FOR_A_LISTED_EDIT = 220


def _lines(code: str) -> list[str]:
    marked: str = highlight(printable(code), PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return marked.removesuffix("\n").split("\n")


class _Sets:
    """Sets of checks, each kept once, with a bit for each check: a full matrix may have millions of cells."""

    def __init__(self, checks: Iterable[str]) -> None:
        self.positions = {check: position for position, check in enumerate(checks)}
        self._indexes: dict[tuple[str, ...], int] = {}
        self.encoded: list[str] = []

    def index(self, checks: tuple[str, ...]) -> int:
        if checks not in self._indexes:
            bits = bytearray(-(-len(self.positions) // 8))
            for position in (self.positions[check] for check in checks if check in self.positions):
                bits[position // 8] |= 1 << position % 8
            self._indexes[checks] = len(self.encoded)
            self.encoded.append(base64.b64encode(bits).decode())
        return self._indexes[checks]


def _witness(witness: Witness) -> dict[str, Any]:
    panels = [
        [{"title": each.title, "rows": each.rows, "marked": sorted(each.marked)} for each in side_by_side]
        for side_by_side in witness.panels
    ]
    evidence = [[*map(printable, pair)] for pair in witness.evidence]
    return {"example": witness.example, "panels": panels, "notes": witness.notes, "evidence": evidence}


def _diff(mutant: Mutant) -> list[str]:
    """Return the lines before the edit, the four parts of the lines that change, and the lines after it."""
    above, old, new, below = map(printable, mutant.passages())
    return [above, *Change.between(old, new), below]


def _mutant(
    audit: Audit, outcome: Outcome, files: Mapping[str, int], sets: _Sets, pins: dict[Pin, int]
) -> dict[str, Any]:
    mutant, record = outcome.mutant, outcome.record
    pin, kills = record.explanation and record.explanation.pin, record.kills
    assertion = record.explanation and record.explanation.assertion
    # An invariant's first evidence is about a lattice that the page does not draw. The witness has its own.
    told_of = list(kills)[:_MOST_EVIDENCE] if audit.scope.steps_are_checks else []
    first_kills = [(sets.positions[check], kills[check]) for check in told_of]
    told = {
        "id": mutant.id,
        "file": files[mutant.source.path],
        "line": mutant.line,
        "function": function_of(mutant),
        "verdict": outcome.verdict,
        "description": mutant.description,
        "edit": [*map(printable, mutant.brief_change(_ROOM_FOR_A_LISTED_EDIT))],
        "diff": _diff(mutant),
        "isDeliberate": mutant.origin is Origin.REGISTRY or None,
        "intended": mutant.intended or None,
        "answer": record.explanation and wording.ANSWERS[record.explanation.answer],
        "sole": sets.positions.get(audit.matrix.sole_killer(record) or ""),
        "account": printable(wording.account(audit, outcome)),
        "brief": printable(wording.account(audit, outcome, is_brief=True)) if record.differs else None,
        "killers": sets.index(tuple(kills)),
        "ran": sets.index(() if record.reached is False else audit.scope.checks if record.ran is None else record.ran),
        "evidence": [[check, printable(kill.evidence), kill.examples] for check, kill in first_kills],
        "command": (command := wording.repeating_command(audit, outcome)) and printable(command),
        "pin": pins.setdefault(pin, len(pins)) if pin else None,
        "assertion": assertion and [printable(wording.place_of(assertion)), printable(assertion.text.strip())],
        "noPin": wording.no_test_because(outcome),
        "witness": record.witness and _witness(record.witness),
        "reason": outcome.reason,
        "age": audit.age_of(outcome),
        "late": audit.matrix.is_late(record) or None,
        "step": [*map(printable, wording.step_for(audit, [outcome]))] if outcome.verdict in UNDETECTED else None,
    }
    return {name: value for name, value in told.items() if value is not None}


def _checks(audit: Audit) -> list[dict[str, Any]]:
    matrix = audit.matrix
    needed, idle = set(matrix.minimal_set.checks), set(matrix.idle)
    return [
        {
            "name": printable(check),
            "kills": len(matrix.kills[check]),
            "alone": len(matrix.sole_kills[check]),
            "worth": "needed" if check in needed else "idle" if check in idle else "",
            "median": median(matrix.examples_to_kill[check]) if check in matrix.examples_to_kill else None,
        }
        for check in matrix.checks
    ]


def _data(audit: Audit) -> dict[str, Any]:
    sources = {outcome.mutant.source.path: outcome.mutant.source for outcome in audit.outcomes}
    files, sets = {path: index for index, path in enumerate(sources)}, _Sets(audit.matrix.checks)
    pins: dict[Pin, int] = {}
    mutants = [_mutant(audit, outcome, files, sets, pins) for outcome in audit.outcomes]
    indexes = {outcome.mutant.id: index for index, outcome in enumerate(audit.outcomes)}
    return {
        "noun": audit.scope.check_noun,
        "isFull": not audit.first_kill,
        "files": [{"path": printable(path), "lines": _lines(source.text)} for path, source in sources.items()],
        "mutants": mutants,
        "checks": _checks(audit),
        "sets": sets.encoded,
        "pins": [{"text": pin.text, "lines": _lines(pin.text), "folder": pin.folder} for pin in pins],
        "verdicts": list(Verdict),
        "pinWarning": wording.PIN_WARNING,
        "groups": [
            {
                "concern": wording.CONCERNS[group.concern],
                "name": printable(wording.group_name(group)),
                "findings": [[indexes[each.mutant.id] for each in finding] for finding in group.findings],
            }
            for group in audit.groups
        ],
    }


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _allowing(code: str) -> str:
    """The policy's word for just this script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


def render(audit: Audit) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, keep_trailing_newline=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script, style = "\n".join(map(_text, _SCRIPTS)), _text("page.css")
    return environment.from_string(_text("page.html")).render(
        subject=printable(audit.scope.subject),
        gate=audit.gate,
        counts={verdict: audit.gate.counts[verdict] for verdict in Verdict if audit.gate.counts[verdict]},
        notes=[*map(printable, wording.notes(audit))],
        command=printable(audit.command),
        noun=audit.scope.check_noun,
        result=_RESULTS[audit.gate.state],
        has_baseline=bool(audit.comparison),
        minimal_set_warning=wording.MINIMAL_SET_WARNING.format(audit.scope.check_noun),
        minimal_set=wording.minimal_set_title(audit) if audit.matrix.minimal_set.checks else "",
        first_kill=audit.first_kill,
        data=_data(audit),
        script=script,
        style=style,
        policy=f"default-src 'none'; img-src data:; script-src {_allowing(script)}; style-src {_allowing(style)}",
    )
