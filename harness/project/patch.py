"""A mutant as a patch for `git apply`. It is made from the file's own bytes, whatever their encoding."""

import difflib
import io
import os
from pathlib import Path

from harness.mutants.mutant import Mutant
from harness.project.git import repository_of
from harness.project.workspace.editing import edited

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


def patch_in_project(mutant: Mutant, root: Path) -> bytes:
    """git takes its path from the top of the repository, or from the current folder if there is none."""
    file, here = (root / mutant.source.path).resolve(), Path.cwd().resolve()
    tops = (repository_of(here), repository_of(file), here, root, file.parent)
    top = next(each for each in tops if each and file.is_relative_to(each))
    return patch_of(mutant, file.read_bytes(), file.relative_to(top).as_posix())
