"""The work of the `edition` command."""

from pathlib import Path

from harness.progress import Progress
from harness.runtime.pool import in_background
from harness.runtime.supervision import leave_if_orphaned
from harness.sandpile.edition import export
from harness.sandpile.edition.recipe import Recipe
from harness.sandpile.edition.study import Live, Study, conduct


def make(recipe: Recipe, folder: Path, progress: Progress, *, force: bool) -> Study:
    """Run the study, and write the edition if it passes."""
    export.check_folder(folder, recipe, force=force)

    def watch(live: Live) -> None:
        # The other runs are in worker processes, at about the same pace.
        leave_if_orphaned()
        if live.run == "queue":
            progress("toppling", live.topplings, live.goal)

    study = conduct(recipe.physics, watch, in_background)
    if study.state == "pass":
        export.write(folder, export.files(study, recipe.look, progress), force=force)
    return study
