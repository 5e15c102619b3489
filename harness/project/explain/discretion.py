"""An explanation shows real values, and must not show the paths of our workspace."""

from dataclasses import replace

from harness.project.workspace.sandbox import Sandbox
from harness.results.explanation import Difference, Explanation


def discreet(explanation: Explanation, sandbox: Sandbox) -> Explanation:
    def hidden(text: str) -> str:
        roots = ((root, "") for root in sandbox.workspace.roots)
        for path, stand_in in ((f"{sandbox.copy}/", ""), (sandbox.copy, "."), *roots):
            text = text.replace(str(path), stand_in)
        return text

    def of(each: Difference | None) -> Difference | None:
        return each and replace(
            each, call=hidden(each.call), original=hidden(each.original), mutant=hidden(each.mutant)
        )

    pin, obstacle = explanation.pin, explanation.obstacle
    if pin and hidden(pin.text) != pin.text:
        pin, obstacle = None, "the test would hold a path of this machine"
    assertion = explanation.assertion
    return replace(
        explanation,
        assertion=assertion if assertion and hidden(assertion.text) == assertion.text else None,
        seen=of(explanation.seen),
        found=of(explanation.found),
        pin=pin,
        obstacle=obstacle and hidden(obstacle),
    )
