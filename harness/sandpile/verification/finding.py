"""Which receipt belongs to which picture. The recipe id tells, whatever a browser has made of their names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.errors import UsageError
from harness.sandpile.verification.parsing import read_bounded

_PICTURE, _RECEIPT = "edition.svg", "receipt.json"
_ID_IN = {
    ".svg": re.compile(rb">\s*recipe\s+([0-9a-f]{16})\s*<"),
    ".json": re.compile(rb'"recipe_id"\s*:\s*"([0-9a-f]{16})"'),
}
_OUR_NAME = re.compile(r"(?:edition|receipt)(?:-([0-9a-f]{16}))?(?: ?\(\d+\))?")


class Edition(NamedTuple):
    """Either file may be missing."""

    receipt: Path | None
    picture: Path | None


def _id_of(path: Path) -> str | None:
    """That in the file or, if it is damaged, in its name."""
    with suppress(UsageError):
        if found := _ID_IN[path.suffix.lower()].search(read_bounded(path)):
            return found[1].decode()
    return named[1] if (named := _OUR_NAME.fullmatch(path.stem)) else None


def _ours_in(folder: Path, suffix: str) -> dict[Path, str | None]:
    """With their ids. A folder of downloads holds other files too."""
    try:
        ids = {path: _id_of(path) for path in sorted(folder.iterdir()) if path.suffix.lower() == suffix}
    except OSError as error:
        raise UsageError(f"cannot read {folder}: {error.strerror}") from None
    return {path: id for path, id in ids.items() if id or _OUR_NAME.fullmatch(path.stem)}


def _receipts_for(picture: Path, receipts: dict[Path, str | None]) -> list[Path | None]:
    """Where the ids do not agree, one that is its twin by name must answer for it."""
    id, twin = _id_of(picture), picture.with_name(picture.stem.replace("edition", "receipt") + ".json")
    by_id: list[Path | None] = [path for path, own in receipts.items() if id and own == id]
    is_numbered = "(" in picture.stem
    return by_id or [twin if twin in receipts and not is_numbered else None]


def _in_folder(folder: Path) -> list[Edition]:
    receipts = _ours_in(folder, ".json")
    found = [
        Edition(receipt, picture)
        for picture in _ours_in(folder, ".svg")
        for receipt in _receipts_for(picture, receipts)
    ]
    alone = [path for path in receipts if path not in {each.receipt for each in found}]
    # `edition` writes both or neither, so there a picture has gone missing.
    found += [Edition(path, folder / _PICTURE if path.name == _RECEIPT and not found else None) for path in alone]
    if not found:
        raise UsageError(f"{folder} holds no edition: {folder / _RECEIPT} is missing, and so is any other receipt")
    return found


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() == ".svg"


def editions_at(paths: Sequence[Path]) -> list[Edition]:
    match sorted(paths, key=_is_picture):
        case [receipt, picture] if _is_picture(picture) and not _is_picture(receipt):
            return [Edition(receipt, picture)]
        case [folder] if folder.is_dir():
            return _in_folder(folder)
        case [picture] if _is_picture(picture):
            return [Edition(_receipts_for(picture, _ours_in(picture.parent, ".json"))[0], picture)]
        case [receipt]:
            return [Edition(receipt, None)]
    raise UsageError("give a folder, a picture, a receipt, or one picture and its receipt")
