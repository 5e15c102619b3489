"""The work of `certify`: a start, and a claimed result as numbers or as a picture."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.errors import UsageError
from harness.model.lattice import Lattice, digest
from harness.progress import Progress, unwatched
from harness.properties.certificate import Certificate, Fault
from harness.sandpile.large.digits import Hints
from harness.sandpile.large.facts import Balance, LatticeFacts
from harness.sandpile.large.picture_file import is_picture
from harness.sandpile.large.picture_reading import Coloured, readings_of
from harness.sandpile.large.proven import certify, stabilize
from harness.sandpile.large.reading import AmbiguousFile, read_lattice
from harness.sandpile.large.refutation import cause_of, refutation
from harness.sandpile.large.screening import Screen
from harness.sandpile.large.starting import Start, from_file

# The engine takes a few seconds for this many, and minutes for ten times as many.
_MOST_CELLS_STABILIZED = 1_000_000
_TRANSPOSED = "its rows and columns are the other way round, so its cells cannot be compared or drawn"


class Claim(NamedTuple):
    """`colours` gives the height of each colour, where a picture was read."""

    heights: Lattice
    colours: dict[str, int] | None = None


class Judged(NamedTuple):
    """`right` is the true result, if that is known."""

    facts: LatticeFacts
    claimed: Lattice
    right: Lattice | None


def _proved(start: Start, claim: Claim, certificate: Certificate) -> Judged:
    assert certificate.odometer is not None
    assert certificate.sink_loss is not None
    facts = LatticeFacts(
        passed=True,
        reason=certificate.reason,
        shape=start.lattice.shape,
        topplings=certificate.topplings,
        balance=Balance(start.initial, start.added, int(claim.heights.sum()), certificate.sink_loss),
        hashes={"heights": digest(claim.heights), "odometer": digest(certificate.odometer)},
        colours=claim.colours,
    )
    return Judged(facts, claim.heights, claim.heights)


class Certifier:
    """Proves without stabilizing. To explain a refutation it stabilizes if that is quick, or if it `needs_truth`."""

    def __init__(self, start: Start, progress: Progress = unwatched, *, needs_truth: bool = False) -> None:
        self._start, self._progress = start, progress
        self._stabilizes = needs_truth or start.lattice.size <= _MOST_CELLS_STABILIZED

    def _screen(self) -> Screen:
        return Screen(self._start.lattice.shape, int(self._start.lattice.sum()))

    def _refuted(
        self, claims: Callable[[], Iterator[Claim]], screen: Screen, certificate: Certificate | None = None
    ) -> Judged:
        """Explain the claim that is right on other terms or, failing that, the one with the fewest wrong cells.

        They are made anew each time, since all 24 of a large picture would not fit in memory.
        """
        start, lattice, truth = self._start, self._start.lattice, None
        causes = ((each, cause) for each in claims() if (cause := cause_of(start, each.heights, screen)))
        claim, cause = next(causes, (next(claims()), None))
        if claim.heights.shape != lattice.shape:
            if not cause:
                raise _other_shape(lattice, claim.heights)
            certificate = Certificate(_TRANSPOSED, Fault.UNREACHABLE)
        elif self._stabilizes:
            truth = stabilize(lattice, progress=self._progress)
            right = truth.heights
            claim = claim if cause else min(claims(), key=lambda each: int(np.count_nonzero(each.heights != right)))
        certificate = certify(lattice, claim.heights) if certificate is None else certificate
        facts = LatticeFacts(
            passed=False,
            reason=certificate.reason,
            shape=lattice.shape,
            broken=certificate.fault,
            colours=claim.colours,
            refutation=refutation(start, claim.heights, truth, cause),
        )
        return Judged(facts, claim.heights, truth.heights if truth else None)

    def _of_numbers(self, final: Lattice) -> Judged:
        lattice, certificate = self._start.lattice, None
        if final.shape == lattice.shape and (certificate := certify(lattice, final)):
            return _proved(self._start, Claim(final), certificate)
        if final.shape not in (lattice.shape, lattice.shape[::-1]):
            raise _other_shape(lattice, final)
        return self._refuted(lambda: iter([Claim(final)]), self._screen(), certificate)

    def _claims(self, reading: Coloured) -> Iterator[Claim]:
        return (Claim(heights, colours) for colours, heights in reading.assignments(self._start.lattice))

    def _of_picture(self, path: Path) -> Judged:
        """A start has only one result, so a wrong guess at the grid or the colours cannot pass."""
        lattice, screen = self._start.lattice, self._screen()
        for reading in readings_of(path, lattice):
            for index, claim in enumerate(self._claims(reading)):
                # The first is usually right, and setting the screen up costs more than one certificate.
                is_likely = (reading.is_certain and not index) or screen.passes(lattice, claim.heights)
                if is_likely and (certificate := certify(lattice, claim.heights)):
                    reason = "; ".join([certificate.reason, *reading.remarks])
                    return _proved(self._start, claim, replace(certificate, reason=reason))
            if reading.is_certain:
                judged = self._refuted(partial(self._claims, reading), screen)
                reason = (
                    f"none of the {math.perm(4, len(reading.colours))} ways to give its colours heights is the result"
                )
                return judged._replace(facts=replace(judged.facts, reason=reason))
        raise UsageError(
            f"no grid of {len(lattice)} rows and {len(lattice[0])} columns in up to four colours was found in {path}, "
            "so nothing was proved or refuted. Check the size, crop the picture to the lattice, or save it larger, "
            "without smoothing and as a PNG"
        )

    def judge(self, path: Path, hints: Hints) -> Judged:
        if is_picture(path):
            return self._of_picture(path)
        return self._of_numbers(read_lattice(path, hints._replace(shape=self._start.lattice.shape, is_stable=True)))


def _other_shape(start: Lattice, final: Lattice) -> UsageError:
    return UsageError("the start is {}x{} but the final lattice is {}x{}".format(*start.shape, *final.shape))


def start_from_file(path: Path, final_path: Path, hints: Hints) -> Start:
    """Where the start's file could be read in two ways, the result's shape tells which is meant."""
    start = None
    with suppress(AmbiguousFile):
        start = from_file(path, hints)
    if not (hints.shape or is_picture(final_path)) and (not start or start.lattice.shape == (1, 1)):
        shape = read_lattice(final_path, hints._replace(is_stable=True)).shape
        if not start or shape == (1, len(str(start.initial))):
            hints = hints._replace(shape=shape)
            start = None
    return start or from_file(path, hints)
