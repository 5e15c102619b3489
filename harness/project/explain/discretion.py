"""An explanation shows real values, and must not show the machine's own."""

import os
import re
from dataclasses import replace

from harness.project.plugin.messages import SECRET_NAME
from harness.project.workspace.sandbox import Sandbox
from harness.results.explanation import Difference, Explanation

_SHORTEST_SECRET, _TELLING_PART = 8, 12


def _without_secrets(text: str) -> str:
    """A value may have been cut anywhere, so each word with a telling part of one goes."""
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET:
            parts = {value[start : start + _TELLING_PART] for start in range(max(len(value) - _TELLING_PART, 0) + 1)}
            for part in sorted(part for part in parts if part in text):
                text = f"${name}".join(re.split(rf"[^\s'\"]*{re.escape(part)}[^\s'\"]*", text))
    return text


def discreet(explanation: Explanation, sandbox: Sandbox) -> Explanation:
    """Without the workspace's path, or the value of a variable that may hold a secret."""

    def hidden(text: str) -> str:
        roots = ((root, "") for root in sandbox.workspace.roots)
        for path, stand_in in ((f"{sandbox.copy}/", ""), (sandbox.copy, "."), *roots):
            text = text.replace(str(path), stand_in)
        return _without_secrets(text)

    def of(each: Difference | None) -> Difference | None:
        return each and replace(
            each, call=hidden(each.call), original=hidden(each.original), mutant=hidden(each.mutant)
        )

    pin, obstacle = explanation.pin, explanation.obstacle
    if pin and hidden(pin.text) != pin.text:
        pin, obstacle = None, "the test would hold a path or a variable of this machine"
    assertion = explanation.assertion
    return replace(
        explanation,
        assertion=assertion if assertion and hidden(assertion.text) == assertion.text else None,
        seen=of(explanation.seen),
        found=of(explanation.found),
        pin=pin,
        obstacle=obstacle and hidden(obstacle),
    )
