"""How many calls were compared, and what kept others from it. "No difference" rests on this."""

from collections import Counter

from harness.project.explain.comparison import is_seen_in_full
from harness.project.plugin.calls.messages import Facts, Reach

NOISY = "gives results that change from run to run"
_UNSEEN = "gives or changes something that could not be compared in full"


class Tally:
    """`unchanged` calls reached the edit, and got the original's value there every time.

    `compared` ones may have got another, and came out the same in every respect. `obstacles` complete "it ...".
    The `shared_obstacle` has kept the most scenarios from running on the original at all.
    """

    def __init__(self, shared_obstacle: str = "") -> None:
        self._shared_obstacle = shared_obstacle
        self.unchanged = self.compared = self.unreached = 0
        self.may_differ = False
        self.obstacles: Counter[str] = Counter()

    def note_reach(self, reach: Reach) -> None:
        self.unreached += not reach.is_reached
        self.unchanged += reach.is_reached and not reach.may_differ
        self.may_differ |= reach.may_differ

    def note_comparison(self, original: Facts, *, is_steady: bool) -> None:
        """For a call on which no difference was found. If the original `is_steady`, no part of it was noise."""
        if not is_seen_in_full(original):
            self.obstacles[_UNSEEN] += 1
        elif is_steady:
            self.compared += 1
        else:
            self.obstacles[NOISY] += 1

    @property
    def calls(self) -> int:
        """Once the edit has given another value, the calls in which it did not are no evidence by themselves."""
        return 0 if self.may_differ and not self.compared else self.unchanged + self.compared

    @property
    def obstacle(self) -> str | None:
        """Why there are no `calls`, or what has most often kept one from counting."""
        for why, _ in self.obstacles.most_common(1):
            return f"it {why}"
        if self.calls:
            return None
        if self._shared_obstacle:
            return f"it {self._shared_obstacle}"
        if self.unreached or self.may_differ:
            return "no call that could be made " + ("was sensible" if self.may_differ else "reached the edit")
        return "no call to it could be rebuilt from the tests, copied, or generated from type hints"
