"""The work of `certify`: a start, and a claimed result as numbers or as a picture."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.model.lattice import Lattice, digest
from harness.properties.certificate import Fault
from harness.sandpile.large.digits import Hints
from harness.sandpile.large.facts import Balance, LatticeFacts
from harness.sandpile.large.picture_reading import read_picture
from harness.sandpile.large.proven import certify
from harness.sandpile.large.reading import AmbiguousFile, is_picture, read_lattice
from harness.sandpile.large.starting import Start, from_file


def _facts(start: Start, final: Lattice) -> LatticeFacts:
    certificate, shape = certify(start.lattice, final), start.lattice.shape
    if certificate.odometer is None or certificate.sink_loss is None:
        return LatticeFacts(passed=False, reason=certificate.reason, shape=shape, broken=certificate.fault)
    return LatticeFacts(
        passed=True,
        reason=certificate.reason,
        shape=shape,
        topplings=certificate.topplings,
        balance=Balance(start.initial, start.added, int(final.sum()), certificate.sink_loss),
        hashes={"heights": digest(final), "odometer": digest(certificate.odometer)},
    )


def _of_picture(start: Start, path: Path) -> LatticeFacts:
    """A start has only one result, so at most one assignment of its colours can pass."""
    refuted = []
    for colours, heights in read_picture(path, start.lattice.shape).assignments(start.lattice):
        facts = replace(_facts(start, heights), colours=colours)
        if facts.passed:
            return facts
        refuted.append(facts)
    reason = f"none of the {len(refuted)} ways to give its colours heights is the result"
    # Heights that whole topplings give are hardly chance, so that reading was most likely meant.
    if nearest := next((each for each in refuted if each.broken == Fault.OVER_TOPPLED), None):
        return replace(nearest, reason=f"{reason}; with these, {nearest.reason}")
    return replace(refuted[0], reason=reason, colours=None)


def start_from_file(path: Path, final_path: Path, hints: Hints) -> Start:
    """A result's cells have one digit each, so its shape tells how the start's digits are meant."""
    start = None
    with suppress(AmbiguousFile):
        start = from_file(path, hints)
    if not is_picture(final_path) and (not start or start.lattice.shape == (1, 1)):
        shape = read_lattice(final_path, hints._replace(is_stable=True)).shape
        if not start or shape == (1, len(str(start.initial))):
            hints = hints._replace(shape=shape)
            start = None
    return start or from_file(path, hints)


def certify_file(start: Start, path: Path, hints: Hints) -> LatticeFacts:
    if is_picture(path):
        return _of_picture(start, path)
    return _facts(start, read_lattice(path, hints._replace(shape=start.lattice.shape, is_stable=True)))
