"""What was compared, and what kept other calls from it. "No difference" rests on this."""

from collections import Counter, defaultdict

from harness.project.explain.holes import Hole, holes_of
from harness.project.plugin.calls.messages import CUT, Facts
from harness.results.explanation import Explanation
from harness.wording import counted

NOISY = "gives a result that changes from run to run"
_FEWEST_CALLS = 10


def _kind_of(hole: Hole) -> str:
    if hole.kind:
        return "lengths of collections"
    return {bool: "booleans", str: "strings", bytes: "bytes"}.get(type(hole.value), "numbers")


class Tally:
    """Of calls that showed no difference. `obstacles` complete "it ...", and `unreached` calls missed the edit."""

    def __init__(self) -> None:
        self._own = self._generated = self.unreached = 0
        self.obstacles: Counter[str] = Counter()
        self._values: defaultdict[str, set[tuple[object, ...]]] = defaultdict(set)

    def note_own(self, original: Facts, mutated: Facts) -> None:
        """For a call that a test makes."""
        if CUT in original:
            self.obstacles[original[CUT]] += 1
        self._own += original == mutated and CUT not in original

    def note_generated(self, code: str) -> None:
        """For one that reached the edit, and was compared in full."""
        self._generated += 1
        values = defaultdict(list)
        for hole in holes_of(code):
            values[_kind_of(hole)].append(len(hole.elements) if hole.kind else hole.value)
        for kind, own in values.items():
            self._values[kind].add(tuple(own))

    @property
    def obstacle(self) -> str | None:
        """The commonest."""
        return next((f"it {why}" for why, _ in self.obstacles.most_common(1)), None)

    def _why_so_few(self) -> str:
        if self._generated >= _FEWEST_CALLS:
            return "its inputs could not be varied"
        if self._generated:
            return f"only {counted(self._generated, 'call')} with other inputs could be made"
        if self.unreached:
            return "no call with other inputs ran the edited line"
        return "its inputs could not be varied" if self._own else "no call to it could be rebuilt or generated"

    def explanation(self, *, has_lines: bool) -> Explanation:
        """Return what can be said if no call has differed. Unless it `has_lines`, the edit lies in no function."""
        varied = [kind for kind, values in sorted(self._values.items()) if len(values) > 1]
        if self._generated < _FEWEST_CALLS or not varied:
            own = f"; the tests' own {counted(self._own, 'call')} came out the same" if self._own else ""
            return Explanation(obstacle=(self.obstacle or self._why_so_few()) + own)
        kinds = " and ".join(filter(None, [", ".join(varied[:-1]), varied[-1]]))
        which = "that ran the edited line" if has_lines else "of the code that uses it"
        return Explanation(
            calls=self._generated,
            tried=f"{which}, in which only {kinds} were varied",
            obstacle=self.obstacle,
        )
