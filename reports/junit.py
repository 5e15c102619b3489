"""An audit as JUnit XML: a test case for each mutant, and one for the gate."""

from xml.etree import ElementTree

from harness.reports.wording import printable, with_others
from harness.results.audit import Audit
from harness.results.record import UNDETECTED, Verdict


def _element(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})
    element.text = printable(text) or None
    return element


def render(audit: Audit) -> str:
    gate = audit.gate
    totals = {
        "tests": str(len(audit.outcomes) + 1),
        "failures": str(gate.judged - gate.detected - (gate.old or 0) + (0 if gate.passed else 1)),
        "errors": "0",
        "skipped": str(gate.counts[Verdict.ACCEPTED] + (gate.old or 0)),
        "time": f"{sum(outcome.record.seconds for outcome in audit.outcomes):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = _element(root, "testsuite", "", name=f"Audit of {audit.scope.subject}", **totals)
    for outcome in audit.outcomes:
        mutant, told = outcome.mutant, f"{outcome.verdict}: {with_others(audit, outcome)}"
        place = {"file": mutant.source.path, "line": str(mutant.line)}
        seconds = f"{outcome.record.seconds:.3f}"
        case = _element(suite, "testcase", "", classname=mutant.source.path, name=mutant.id, **place, time=seconds)
        if audit.is_new(outcome) is False:
            _element(case, "skipped", message=f"{outcome.verdict} in the baseline too")
        elif outcome.verdict in UNDETECTED:
            _element(case, "failure", f"{mutant.place}\n{mutant.diff()}", message=told, type=outcome.verdict)
        elif outcome.verdict is Verdict.ACCEPTED:
            _element(case, "skipped", message=f"accepted: {outcome.reason}")
        else:
            _element(case, "system-out", "\n".join([told, *audit.matrix.killed_by(outcome.record)[:1]]))
    # Without this, an audit of no mutants would look green.
    case = _element(suite, "testcase", classname="audit", name="gate")
    _element(case, "system-out" if gate.passed else "failure", f"{gate.state}: {gate.summary}")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
