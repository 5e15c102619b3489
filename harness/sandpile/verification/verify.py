"""Is this receipt true, and is this its picture?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.errors import UsageError
from harness.progress import Progress, unwatched
from harness.sandpile.verification.files import Edition, parse_picture, parse_receipt, read_bounded
from harness.sandpile.verification.picture_checks import check_picture
from harness.sandpile.verification.receipt_checks import Mismatch, check_receipt

CHECKS = ("form", "conservation", "hashes", "certificate", "claims", "queue", "picture")


class Check(NamedTuple):
    name: str
    state: str
    detail: str


@dataclass(frozen=True)
class Verification:
    passed: bool
    reason: str
    checks: tuple[Check, ...]


def verify_contents(receipt_bytes: bytes, picture_bytes: bytes | None, progress: Progress = unwatched) -> Verification:
    receipt = parse_receipt(receipt_bytes)
    picture = None if picture_bytes is None else parse_picture(picture_bytes)
    found: list[tuple[str, str]] = []
    passed, reason = True, "the receipt is true; no picture was checked"
    try:
        found.extend(("pass", detail) for detail in check_receipt(receipt, progress))
        if picture is not None:
            found.append(("pass", check_picture(picture, receipt)))
            reason = "the receipt is true, and the picture matches it"
    except Mismatch as mismatch:
        found.append(("mismatch", ""))
        passed, reason = False, str(mismatch)
    found += [("unresolved", "not checked")] * (len(CHECKS) - len(found))
    return Verification(passed, reason, tuple(Check(name, *each) for name, each in zip(CHECKS, found, strict=True)))


class Verified(NamedTuple):
    """With no `verification`, the `error` says why its files could not be read as an edition."""

    files: Edition
    verification: Verification | None
    error: str = ""

    @property
    def state(self) -> str:
        if not self.verification:
            return "error"
        return "pass" if self.verification.passed else "mismatch"

    @property
    def reason(self) -> str:
        return self.verification.reason if self.verification else self.error


def _verified(files: Edition, progress: Progress) -> Verified:
    try:
        picture = read_bounded(files.picture) if files.picture else None
        if not files.receipt:
            raise UsageError(f"no receipt with the recipe id of {files.picture} lies beside it; name the receipt too")
        return Verified(files, verify_contents(read_bounded(files.receipt), picture, progress))
    except UsageError as error:
        return Verified(files, None, str(error))


def verify_editions(editions: Sequence[Edition], progress: Progress = unwatched) -> list[Verified]:
    """One that cannot be read stops no other, but alone it is a UsageError."""
    results = [_verified(files, progress) for files in editions]
    if len(results) == 1 and results[0].error:
        raise UsageError(results[0].error)
    return results


def worst_of(results: Sequence[Verified]) -> Verified:
    return min(results, key=lambda each: ("mismatch", "error", "pass").index(each.state))
