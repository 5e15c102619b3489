"""What the unmutated tests did outside their workspace, which is what a mutant may do too."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from harness.project.workspace.suite_run import COLLECTION, SESSION_END, SuiteRun
from harness.runtime.confinement.journal import Access, Event

_EXCLUSIVE = (Access.ADDRESS, Access.SERVER, Access.SHARED_MEMORY)
_SERVERS = (Access.SERVER, Access.PRIVATE_DATABASE)
NEVER_TOLERATED = (Access.REFUSED_CONNECTION, Access.REFUSED_DRIVER, Access.REFUSED_UNREADABLE)
"""Refusals that stop an audit even if the unmutated tests pass despite them."""


def _in_folder(event: Event) -> Event:
    return Event(event.access, os.path.dirname(event.target))


def _runs_with(runs: Sequence[SuiteRun]) -> Counter[Event]:
    return Counter(event for run in runs for event in {event for _, event in run.events()})


def steady_target(event: Event, runs: Sequence[SuiteRun]) -> str:
    """A file that only one of several runs named had a name by chance, so its folder stands for it."""
    is_by_chance = event.access is Access.REFUSED_WRITE and len(runs) > 1 and _runs_with(runs)[event] == 1
    return _in_folder(event).target if is_by_chance else event.target


@dataclass(frozen=True)
class Footprint:
    """`refused` did not make a test fail. `sharing` steps use something of which the machine has only one.

    What a mutant does to the `servers` and the `allowed_paths` outlasts its session. That is not so for Django's
    `private_databases`. A suite that `asks_for_worker_id` can keep its workers apart on a server.
    """

    uses_addresses: bool
    refused: frozenset[Event]
    refused_folders: frozenset[Event]
    sharing: frozenset[str]
    servers: tuple[str, ...] = ()
    allowed_paths: tuple[str, ...] = ()
    private_databases: bool = False
    asks_for_worker_id: bool = False

    @classmethod
    def of(cls, runs: Sequence[SuiteRun], *, has_worker_ids: bool = False) -> "Footprint":
        counts = _runs_with(runs)
        by_chance = {event for event, count in counts.items() if count == 1}
        refused = {event for event in counts if event.is_refusal}
        randomly_named = {event for event in refused & by_chance if event.access is Access.REFUSED_WRITE}
        fixed = {event for event in counts.keys() - by_chance if event.access in _EXCLUSIVE}
        servers, accesses = {each for each in fixed if each.access is Access.SERVER}, {each.access for each in counts}
        allowed = (each for each in counts if each.access is Access.ALLOWED_WRITE)
        paths = {(_in_folder(each) if each in by_chance and len(runs) > 1 else each).target for each in allowed}
        return cls(
            not accesses.isdisjoint((Access.ADDRESS, *_SERVERS)),
            frozenset(refused - randomly_named),
            frozenset(map(_in_folder, randomly_named)),
            _sharing(runs, fixed - servers if has_worker_ids else fixed),
            tuple(sorted(event.target for event in servers)),
            tuple(sorted(paths)),
            Access.PRIVATE_DATABASE in accesses,
            Access.WORKER_ID in accesses,
        )

    @property
    def keeps_to_itself(self) -> bool:
        """Whether all that a fixture may tear down is put back for the next fork."""
        return not self.sharing and not self.uses_addresses

    def is_new_refusal(self, event: Event) -> bool:
        return event.is_refusal and event not in self.refused and _in_folder(event) not in self.refused_folders

    def is_shared_by(self, tests: Sequence[str] | None) -> bool:
        if tests is None or not self.sharing:
            return bool(self.sharing)
        return not self.sharing.isdisjoint([COLLECTION, *tests, SESSION_END])


def _sharing(runs: Sequence[SuiteRun], fixed: set[Event]) -> frozenset[str]:
    order = {step.name: index for index, step in enumerate(runs[0].steps)}
    users: dict[Event, list[int]] = {event: [] for event in fixed}
    for run in runs:
        for step, event in run.events():
            # We see who writes to an allowed path, but not who reads it.
            if event.access is Access.ALLOWED_WRITE:
                return frozenset(order)
            if event in users and step in order:
                users[event].append(order[step])
    # A shared fixture shows only in its first test, which in a run backwards is its last.
    steps = list(order)
    return frozenset(step for each in users.values() if each for step in steps[min(each) : max(each) + 1])
