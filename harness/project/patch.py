"""A mutant as a patch for `git apply`. It is made from the file's own bytes, whatever their encoding."""

import difflib
import io
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from harness.mutants.mutant import Mutant
from harness.project.git import repository_of
from harness.project.workspace.editing import edited
from harness.results.cache import Cache
from harness.results.digests import digest

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    """Return it as git spells a name that has a space, a quote or a control character."""
    if all(byte > 0x20 and byte not in b'"\\' for byte in name):
        return name
    return b'"%s"' % b"".join(b"\\%03o" % byte if byte < 0x20 or byte in b'"\\' else bytes([byte]) for byte in name)


def patch_of(mutant: Mutant, original: bytes, path: str) -> bytes:
    old, new = (_quoted(side + os.fsencode(path)) for side in (b"a/", b"b/"))
    # To git, only a line feed ends a line.
    before, after = (io.BytesIO(content).readlines() for content in (original, edited(original, [mutant])))
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, old, new)
    body = b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)
    return b"diff --git %s %s\n%s" % (old, new, body)


def _name(mutant_id: str) -> str:
    return digest(["patch", mutant_id, str(Path.cwd())])


def applied_patch(mutant_id: str, cache: Cache) -> bytes | None:
    """Return the one that was last printed, if it has been applied. The edit has then changed its line's ids."""
    for _, (file, content, patch) in cache.get_version([_name(mutant_id)], "", tuple[str, bytes, bytes]):
        with suppress(OSError):
            if sha256(Path(file).read_bytes()).digest() == content:
                return patch
    return None


def patch_in_project(mutant: Mutant, root: Path, cache: Cache) -> bytes:
    """git takes its path from the top of the repository, or from the current folder if there is none."""
    file, here = (root / mutant.source.path).resolve(), Path.cwd().resolve()
    tops = (repository_of(here), repository_of(file), here, root, file.parent)
    top = next(each for each in tops if each and file.is_relative_to(each))
    patch = patch_of(mutant, original := file.read_bytes(), file.relative_to(top).as_posix())
    cache.put(_name(mutant.id), "", (str(file), sha256(edited(original, [mutant])).digest(), patch))
    return patch
