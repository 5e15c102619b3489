"""Whether the unmutated tests import the very files that are to be mutated."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.errors import UsageError
from harness.mutants.mutant import Source
from harness.project.clean_run.coverage import TestCoverage
from harness.project.clean_run.runs import (
    CleanRun,
    CleanRuns,
    Variant,
    run_unmutated,
)
from harness.project.workspace.sandbox import Sandbox
from harness.runtime.imports import import_root, module_name
from harness.runtime.pool import Pool

_SHADOW_ADVICE = "Have them import the source itself: `pip install -e .`, or `pythonpath` in your pytest settings."


def require_imported(
    watched: Sequence[Source],
    root: Path,
    named: Sequence[str],
    clean: CleanRuns,
    coverage: TestCoverage,
    pool: Pool[Sandbox],
) -> None:
    """The user has `named` the paths that the `watched` files are in."""
    modules = clean.first.modules
    names = {source.path: module_name(root / source.path, import_root(root / source.path, root)) for source in watched}
    by_file = {file: name for name, file in modules.items()}
    for path, usual_name in names.items():
        original = os.path.realpath(root / path)
        name = by_file.get(original, usual_name)
        file = modules.get(name, "")
        # A lone module may share its name with an unrelated one. A package's modules hardly do.
        is_packaged = (root / path).with_name("__init__.py").exists()
        is_copy = is_packaged and file not in ("", path) and path not in coverage.files
        if is_copy or file == original:
            raise UsageError(
                f"the tests import {name} from {file}, not from the {path} that is mutated. {_SHADOW_ADVICE}"
            )
    if coverage.files:
        return
    elsewhere = next((f" They import {name} from {modules[name]}." for name in names.values() if name in modules), "")
    # If a program that the tests start runs the source, breaking it will show.
    broken = CleanRun(Variant.BROKEN, watched, clean.first)
    if elsewhere or coverage.sees_everything or not pool.map(run_unmutated, [broken])[0].problems:
        raise UsageError(f"the tests never import {', '.join(named)}.{elsewhere} {_SHADOW_ADVICE}")
