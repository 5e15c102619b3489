"""An explanation shows real values, and must not show the machine's own."""

import os
import re
from dataclasses import replace

from harness.project.sandbox import Sandbox
from harness.results.explanation import Difference, Explanation

_SECRET_NAME = re.compile("TOKEN|SECRET|PASSW|CREDENTIAL|KEY|AUTH|DSN|_URL", re.IGNORECASE)
_SHORTEST_SECRET = 8


def _stand_ins(sandbox: Sandbox) -> dict[str, str]:
    secrets = {name: value for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    hidden = {value: f"${name}" for name, value in secrets.items() if len(value) >= _SHORTEST_SECRET}
    return {f"{sandbox.copy}/": "", str(sandbox.copy): ".", str(sandbox.workspace.folder): "", **hidden}


def discreet(explanation: Explanation, sandbox: Sandbox) -> Explanation:
    """Without the workspace's path, or the value of a variable that may hold a secret."""
    stand_ins = _stand_ins(sandbox)

    def hidden(text: str) -> str:
        for value, stand_in in stand_ins.items():
            # A long value may have been cut short.
            pattern = rf"{re.escape(value)}|{re.escape(value[:_SHORTEST_SECRET])}\S*\.\.\."
            text = stand_in.join(re.split(pattern, text))
        return text

    def of(each: Difference | None) -> Difference | None:
        return each and replace(
            each, call=hidden(each.call), original=hidden(each.original), mutant=hidden(each.mutant)
        )

    pin, obstacle = explanation.pin, explanation.obstacle
    if pin and hidden(pin.text) != pin.text:
        pin, obstacle = None, "the test would hold a path or a variable of this machine"
    return replace(
        explanation,
        seen=of(explanation.seen),
        found=of(explanation.found),
        pin=pin,
        obstacle=obstacle and hidden(obstacle),
    )
