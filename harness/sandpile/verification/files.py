"""An edition's files: which receipt belongs to which picture, and each parsed within limits.

They may come from strangers. What cannot be an edition is refused, not judged.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from xml.etree import ElementTree

from harness.errors import UsageError

# The largest edition's files are under half a megabyte, even when indented.
MOST_BYTES = 2_000_000
_MOST_DEPTH = 12
_PICTURE, _RECEIPT = "edition.svg", "receipt.json"
_ID_IN = {
    ".svg": re.compile(rb">\s*recipe\s+([0-9a-f]{16})\s*<"),
    ".json": re.compile(rb'"recipe_id"\s*:\s*"([0-9a-f]{16})"'),
}
_OUR_NAME = re.compile(r"(?:edition|receipt)(?:-([0-9a-f]{16}))?(?: ?\(\d+\))?")


def read_bounded(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UsageError(f"{path} is missing, or is not a file")
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise UsageError(f"{path} is past the limit of {MOST_BYTES:,} bytes, so it is no part of an edition")
    return content


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Readers disagree on which of two values counts, so one could be shown and the other checked.
    if len(merged := dict(pairs)) != len(pairs):
        raise ValueError("a key occurs twice")
    return merged


def _check_depth(layer: list[Any]) -> None:
    for _ in range(_MOST_DEPTH):
        parents = (each.values() if isinstance(each, dict) else each for each in layer)
        layer = [
            child for parent in parents for child in parent if isinstance(child, list | dict | ElementTree.Element)
        ]
    if layer:
        raise ValueError("it is nested too deeply")


def parse_receipt(content: bytes) -> dict[str, Any]:
    try:
        receipt = json.loads(content, object_pairs_hook=_once_each)
        _check_depth([[receipt]])
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the receipt is cut short or is not JSON that a receipt could be: {error}") from None
    if not isinstance(receipt, dict) or type(receipt.get("format")) is not int or "recipe" not in receipt:
        raise UsageError("this is not a receipt: it has no format number or no recipe")
    if receipt["format"] != 1:
        raise UsageError(f"the receipt has format {receipt['format']!r:.20}; this release reads format 1, so upgrade")
    return receipt


class _PlainTree(ElementTree.TreeBuilder):
    def doctype(self, *declaration: object) -> NoReturn:
        raise ValueError("it has a document type, which can define entities")

    def pi(self, target: str, text: str | None = None) -> NoReturn:
        raise ValueError("it has a processing instruction, which can load a style sheet")


def parse_picture(content: bytes) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=_PlainTree()))
        _check_depth([root])
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UsageError(f"the picture is cut short or is not SVG that an edition could be: {error}") from None
    return root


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
    """Pair them by the recipe id, which holds whatever a browser has made of their names."""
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
