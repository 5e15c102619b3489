"""Trying family after family until a lattice fails, and keeping account of what was covered."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from harness.errors import UsageError
from harness.progress import Progress, unwatched
from harness.runtime.budget import Budget
from harness.sandpile.check.answer import Crash, Ending, Reply, Unreadable
from harness.sandpile.check.cases import Family
from harness.sandpile.check.outcome import Covered
from harness.sandpile.check.pace import FIRST_CALL, LONGEST_CALL, LONGEST_FAMILY, Pace, work
from harness.sandpile.check.trial import Examiner, Trial
from harness.sandpile.check.truth import truth_of


@dataclass
class Search:
    """`judged` counts the lattices on which each field was found right."""

    examiner: Examiner
    pace: Pace = field(default_factory=Pace)
    covered: list[Covered] = field(default_factory=list)
    judged: Counter[str] = field(default_factory=Counter)
    saw_bare_number: bool = False
    essentials_missed: bool = False

    def first_failure(self, families: Sequence[Family], progress: Progress = unwatched) -> Trial | None:
        for index, family in enumerate(families):
            self.pace.begin_family()
            self.covered.append(Covered(family.name))
            if failure := self._try_family(family, partial(progress, family.name, index, len(families))):
                return failure
            if self.essentials_missed:
                break
        return None

    def _budget(self) -> Budget:
        return self.pace.budget if self.judged else FIRST_CALL

    def _try_family(self, family: Family, tick: Callable[[], None]) -> Trial | None:
        covered, began = self.covered[-1], time.monotonic()
        for start in family.starts:
            tick()
            truth = truth_of(start)
            steps = work(start, truth)
            if not family.essential:
                if time.monotonic() - began > LONGEST_FAMILY:
                    covered.stopped = "the rest would take too long"
                    break
                if self.pace.estimate(steps) > LONGEST_CALL:
                    covered.stopped = "larger ones would take too long"
                    continue
            trial = self.examiner.try_on(start, self._budget(), truth)
            if isinstance(trial.answer, Unreadable) and not self.examiner.has_seen_a_toppling:
                name = self.examiner.caller.stabilizer.name
                raise UsageError(f"{name} {trial.answer.detail}.\n{trial.answer.mend}")
            if isinstance(trial.answer, Crash) and trial.hit_limit and not self.pace.is_tiny(start, truth):
                lacked = "time" if trial.answer.ending is Ending.OUT_OF_TIME else "memory"
                covered.stopped = f"it ran out of {lacked} on {len(start)}x{len(start[0])}"
                self.essentials_missed = family.essential
                break
            if not trial.passed or not isinstance(trial.answer, Reply):
                return trial
            self.pace.record(steps, trial.seconds)
            covered.add(self.examiner.contract.outward(start), truth.topplings)
            self.judged.update(trial.answer.values.keys())
            self.saw_bare_number |= trial.answer.unjudged_number
        return None
