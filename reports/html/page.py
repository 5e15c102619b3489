"""The page's frame. Its script draws the rest from the data, and only as much as is on show."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from harness.reports.html.data import data_of
from harness.reports.wording import MINIMAL_SET_WARNING, minimal_set_title, notes, printable
from harness.results.audit import Audit
from harness.results.record import Verdict

_SCRIPTS = (
    *("common.js", "address.js", "edits.js", "mutant.js"),
    *("overview.js", "survivors.js", "source.js", "column_names.js", "minimap.js", "matrix.js", "worth.js", "views.js"),
)
_RESULTS = {"pass": "Passed", "mismatch": "Failed", "incomplete": "Incomplete"}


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
        notes=[*map(printable, notes(audit))],
        command=printable(audit.command),
        noun=audit.scope.check_noun,
        result=_RESULTS[audit.gate.state],
        has_baseline=bool(audit.comparison),
        minimal_set_warning=MINIMAL_SET_WARNING.format(audit.scope.check_noun),
        minimal_set=minimal_set_title(audit) if audit.matrix.minimal_set.checks else "",
        first_kill=audit.first_kill,
        data=data_of(audit),
        script=script,
        style=style,
        policy=f"default-src 'none'; img-src data:; script-src {_allowing(script)}; style-src {_allowing(style)}",
    )
