"""An edition's two files. They exist only for a study that passed, and only once the verifier accepts them."""

import json
from contextlib import suppress
from pathlib import Path

from harness.errors import MismatchError, UsageError
from harness.progress import Progress, unwatched
from harness.runtime.output import check_destinations, whole_files
from harness.runtime.pool import in_background
from harness.runtime.supervision import leave_if_orphaned
from harness.sandpile.edition import picture, receipt
from harness.sandpile.edition.recipe import Look, Recipe
from harness.sandpile.edition.study import Live, Study, conduct
from harness.sandpile.verification.verify import verify_contents

PICTURE = "edition.svg"
RECEIPT = "receipt.json"


def files(study: Study, look: Look, progress: Progress = unwatched) -> dict[str, bytes]:
    if study.state != "pass":
        raise MismatchError(f"the study is {study.state}, so nothing is exported")
    contents = {PICTURE: picture.render(study, look), RECEIPT: receipt.render(study, look)}
    verification = verify_contents(contents[RECEIPT], contents[PICTURE], progress)
    if not verification.passed:
        raise MismatchError(f"the edition fails its own verification, so nothing is exported: {verification.reason}")
    return contents


def _occupied(folder: Path) -> UsageError:
    return UsageError(f"{folder} holds another edition; choose another folder, or pass --force to replace it")


def _check_folder(folder: Path, recipe: Recipe, *, force: bool) -> None:
    """Refuse before the run what `_write` would refuse after it."""
    check_destinations((folder / PICTURE, folder / RECEIPT))
    if force or not any((folder / name).exists() for name in (PICTURE, RECEIPT)):
        return
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if recipe.fields().items() <= json.loads((folder / RECEIPT).read_bytes())["recipe"].items():
            return
    raise _occupied(folder)


def _write(folder: Path, contents: dict[str, bytes], *, force: bool) -> None:
    paths = {folder / name: content for name, content in contents.items()}
    if not force and any(path.exists() and path.read_bytes() != content for path, content in paths.items()):
        raise _occupied(folder)
    with whole_files(*paths) as opened:
        for file, content in zip(opened, paths.values(), strict=True):
            file.write(content)


def make(recipe: Recipe, folder: Path, progress: Progress, *, force: bool) -> Study:
    """Run the study, and write the edition if it passes."""
    _check_folder(folder, recipe, force=force)

    def watch(live: Live) -> None:
        # The other runs are in worker processes, at about the same pace.
        leave_if_orphaned()
        if live.run == "queue":
            progress("toppling", live.topplings, live.goal)

    study = conduct(recipe.physics, watch, in_background)
    if study.state == "pass":
        _write(folder, files(study, recipe.look, progress), force=force)
    return study
