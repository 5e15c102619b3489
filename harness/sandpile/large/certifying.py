"""The work of `certify`: a start, and a claimed result as numbers or as a picture."""

from collections.abc import Callable, Iterator, Sequence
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
from harness.sandpile.large.facts import Balance, LatticeFacts
from harness.sandpile.large.picture import HEIGHTS, Coloured, is_picture, read_picture
from harness.sandpile.large.proven import certify, other_shape, stabilize
from harness.sandpile.large.refutation import Screen, cause_of, refutation
from harness.sandpile.large.starting import AmbiguousFile, Start, from_file, read_lattice
from harness.sandpile.large.text_grid import Hints
from harness.wording import counted

# The engine takes a few seconds for this many, and minutes for ten times as many.
_MOST_CELLS_STABILIZED = 1_000_000
_TRANSPOSED = "its rows and columns are the other way round, so its cells cannot be compared or drawn"


class Claim(NamedTuple):
    """`colours` gives the height of each colour, where a picture was read."""

    heights: Lattice
    colours: dict[str, int] | None = None


class UnknownColours(UsageError):
    """A picture is right if heights 0 to 3 have these `colours`. That it was drawn so is only a guess."""

    def __init__(self, path: Path, heights: dict[str, int]) -> None:
        told = ", ".join(f"{colour} is {height}" for colour, height in heights.items())
        super().__init__(f"the colours of {path} are not known, so nothing was proved. It is right if {told}.")
        # A height that no cell has can have any colour that none has.
        unused = (colour for number in range(2 * len(HEIGHTS)) if (colour := f"#{number:06x}") not in heights)
        known = {height: colour for colour, height in heights.items()}
        self.colours = [known.get(height) or next(unused) for height in HEIGHTS]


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


def _claim(picture: Coloured, way: Sequence[int]) -> Claim:
    return Claim(picture.heights(way), dict(sorted(zip(picture.colours, way, strict=True), key=lambda pair: pair[1])))


def _cells_outside(picture: Coloured, colours: Sequence[str]) -> str:
    places = picture.cells_outside(colours)
    named = [
        f"({row},{column}) in {picture.colours[picture.cells[row, column]]}" for row, column in places[:6].tolist()
    ]
    more = f" and {len(places) - len(named):,} more" * (len(places) > len(named))
    return f"{counted(len(places), 'cell')}, by row and column from 0: {', '.join(named)}{more}"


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
                raise other_shape(lattice, claim.heights)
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

    def _of_claim(self, claim: Claim) -> Judged:
        lattice, final, certificate = self._start.lattice, claim.heights, None
        if final.shape == lattice.shape and (certificate := certify(lattice, final)):
            return _proved(self._start, claim, certificate)
        if final.shape not in (lattice.shape, lattice.shape[::-1]):
            raise other_shape(lattice, final)
        return self._refuted(lambda: iter([claim]), self._screen(), certificate)

    def _of_unknown_colours(self, picture: Coloured, path: Path) -> Judged:
        """It can be refuted, but not proved: a wrong result may be the right one in other colours."""
        lattice, screen = self._start.lattice, self._screen()
        ways = picture.ways(lattice)
        for claim in map(partial(_claim, picture), ways):
            if screen.passes(lattice, claim.heights) and certify(lattice, claim.heights):
                raise UnknownColours(path, claim.colours or {})
        judged = self._refuted(lambda: map(partial(_claim, picture), ways), screen)
        reason = f"none of the {len(ways)} ways to give its colours heights is the result"
        return judged._replace(facts=replace(judged.facts, reason=reason, are_colours_guessed=True))

    def _of_picture(self, path: Path, given: Sequence[str] | None) -> Judged:
        picture = read_picture(path, *self._start.lattice.shape)
        colours = given or picture.palette
        if colours and picture.margin in colours[1:]:
            raise UsageError(
                f"the margin of {path} is whole cells thick and has the colour of height "
                f"{colours.index(picture.margin)}, so the picture may have more cells than the start. Crop it"
            )
        if len(picture.colours) > len(HEIGHTS):
            cells = _cells_outside(picture, colours or picture.colours[: len(HEIGHTS)])
            reason = f"a stable pile has four heights, but a fifth colour shows in {cells}"
            reason += "" if colours else ". The colours are not known, so the rarest is taken for the fifth"
            facts = LatticeFacts(passed=False, reason=reason, shape=picture.cells.shape, broken=Fault.UNSTABLE)
            return Judged(facts, picture.cells.astype(np.int64), None)
        if not colours:
            return self._of_unknown_colours(picture, path)
        if not set(picture.colours).issubset(colours):
            raise UsageError(f"{path} has a colour that --colours does not name, in {_cells_outside(picture, colours)}")
        return self._of_claim(_claim(picture, list(map(colours.index, picture.colours))))

    def judge(self, path: Path, hints: Hints, colours: Sequence[str] | None = None) -> Judged:
        """`colours` are those of heights 0 to 3, in a picture."""
        if is_picture(path):
            return self._of_picture(path, colours)
        if colours:
            raise UsageError(f"--colours is for a picture, and {path} is none")
        hints = hints._replace(shape=self._start.lattice.shape, is_stable=True)
        return self._of_claim(Claim(read_lattice(path, hints)))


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
