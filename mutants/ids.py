"""Ids made from content, so that they outlast edits elsewhere in the file. Users' acceptances depend on them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from harness.mutants.mutant import Source
from harness.mutants.syntax import Change


def _content(source: Source, change: Change) -> tuple[str, ...]:
    """The edit in its lines, without regard to spacing or to where they stand."""
    text, (start, end, replacement) = source.text, change
    first, last = source.position(start).line, source.position(max(end - 1, start)).line
    line_start, line_end = source.line_offsets[first - 1], source.line_offsets[last] - 1
    parts = (text[line_start:start], text[start:end], text[end:line_end], replacement)
    return tuple(" ".join(part.split()) for part in parts)


def looks_like_id(text: str) -> bool:
    return bool(re.fullmatch(r"\S*-[0-9a-f]{10}", text))


def name_in_id(function: str, source: Source) -> str:
    """`function` is a dotted name, or empty outside any."""
    return function.rpartition(".")[2].strip("_") or PurePosixPath(source.path).stem.strip("_")


def name_of(generated_id: str) -> str:
    """Return the part that `name_in_id` gave."""
    return generated_id.rpartition("-")[0]


def ids_of(
    changes: Sequence[Change], source: Source, owners: Mapping[int, str], salt: tuple[str, ...]
) -> Iterator[str]:
    """`owners` names the function that each line is in. Each `salt` has ids, and twins, of its own."""
    keys = [
        (owners.get(source.position(change.start).line, ""), *_content(source, change), *salt) for change in changes
    ]
    twins, met = Counter(keys), Counter[tuple[str, ...]]()
    for key in keys:
        met[key] += 1
        # Twins can be told apart only by order. Their number is hashed too, so that adding one
        # renames them all, and a reason for accepting one never slides on to another.
        digest = hashlib.sha256(repr((source.path, key, met[key], twins[key])).encode()).hexdigest()
        yield f"{name_in_id(key[0], source)}-{digest[:10]}"
