"""Files from strangers, parsed within limits. What cannot be an edition is refused, not judged."""

import json
from pathlib import Path
from typing import Any, NoReturn
from xml.etree import ElementTree

from harness.errors import UsageError

# The largest edition's files are under half a megabyte, even when indented.
MOST_BYTES = 2_000_000
_MOST_DEPTH = 12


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
