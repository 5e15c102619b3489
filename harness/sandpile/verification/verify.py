"""Is this receipt true, and is this its picture?"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.progress import Progress, unwatched
from harness.sandpile.verification.parsing import parse_picture, parse_receipt, read_bounded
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
            reason = "the receipt is true, and the picture is its picture"
    except Mismatch as mismatch:
        found.append(("mismatch", ""))
        passed, reason = False, str(mismatch)
    found += [("unresolved", "not checked")] * (len(CHECKS) - len(found))
    return Verification(passed, reason, tuple(Check(name, *each) for name, each in zip(CHECKS, found, strict=True)))


def locate(path: Path) -> tuple[Path, Path | None]:
    """The receipt and picture that `path` names. A picture is checked against the receipt beside it."""
    if path.is_dir():
        return path / "receipt.json", path / "edition.svg"
    return (path.with_name("receipt.json"), path) if path.suffix.lower() == ".svg" else (path, None)


def verify_files(receipt: Path, picture: Path | None, progress: Progress = unwatched) -> Verification:
    return verify_contents(read_bounded(receipt), read_bounded(picture) if picture else None, progress)
