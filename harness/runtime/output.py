"""Files written whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from harness.errors import UsageError
from harness.runtime.signals import uninterrupted


def check_destinations(paths: Iterable[Path | None], inputs: Iterable[Path] = ()) -> None:
    """Refuse now, before long work, what could not be written afterwards or would destroy an input."""
    taken = {path.resolve(): "is an input" for path in inputs}
    for path in filter(None, paths):
        target = path.resolve()
        if target in taken:
            raise UsageError(f"cannot write {path}: it {taken[target]}; choose another name")
        taken[target] = "is named for two outputs"
        if path.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder; name a file")
        # A report would replace a test, if its option was taken for a flag before the tests to run.
        if target.suffix == ".py" and target.exists():
            raise UsageError(f"cannot write {path}: it is Python code; choose another name")
        if _is_stream(path):
            continue
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UsageError(f"cannot write {path}: {folder} is not a folder that you can write to")


def _is_stream(path: Path) -> bool:
    """Names such as /dev/stdout must be written to, not replaced."""
    return (path.exists() and not path.is_file()) or str(path).startswith(("/dev/std", "/dev/fd/"))


@contextmanager
def whole_files(*paths: Path) -> Iterator[list[BinaryIO]]:
    """Open files that take their names together, and only if the block ends well."""
    drafts: dict[Path, Path] = {}
    try:
        with ExitStack() as stack:
            files: list[BinaryIO] = []
            for path in paths:
                if _is_stream(path):
                    files.append(stack.enter_context(path.open("ab")))
                    continue
                target = path.resolve()
                target.parent.mkdir(parents=True, exist_ok=True)
                drafts[target] = target.with_name(f".harness-{secrets.token_hex(6)}.tmp")
                files.append(stack.enter_context(drafts[target].open("xb")))
                if target.exists():
                    drafts[target].chmod(target.stat().st_mode)
            yield files
        with uninterrupted():
            for target, draft in drafts.items():
                draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"cannot write {', '.join(map(str, paths))}: {error.strerror}") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def write_texts(texts: Mapping[Path, str]) -> None:
    with whole_files(*texts) as files:
        for file, text in zip(files, texts.values(), strict=True):
            file.write(text.encode("utf-8", "backslashreplace"))
