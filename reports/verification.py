"""What `verify` found, in one line and as JSON."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from harness.results.json_text import json_text
from harness.sandpile.verification.verify import Verified, worst_of
from harness.wording import counted


def summary(results: Sequence[Verified]) -> str:
    if len(results) == 1:
        return results[0].reason
    states = ", ".join(f"{count} {state}" for state, count in Counter(each.state for each in results).items())
    bare = sum(each.files.picture is None for each in results)
    return f"{counted(len(results), 'edition')}: {states}" + (f"; {bare} had no picture to check" if bare else "")


def _facts(result: Verified) -> dict[str, Any]:
    return {
        "passed": result.state == "pass",
        "reason": result.reason,
        "checks": [each._asdict() for each in result.verification.checks] if result.verification else [],
        **{name: path and str(path) for name, path in result.files._asdict().items()},
    }


def render(results: Sequence[Verified]) -> str:
    return json_text(_facts(worst_of(results)) | {"reason": summary(results), "editions": list(map(_facts, results))})
