"""Whether the unmutated tests import the very files that are to be mutated."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.errors import UsageError
from harness.mutants.mutant import Source
from harness.project.clean_run.plan import Plan
from harness.project.clean_run.runs import FIRST_BUDGET, CleanRun, CleanRuns, Variant, run_unmutated
from harness.project.plugin.messages import RunTests
from harness.project.workspace.sandbox import Sandbox, SandboxConfig
from harness.project.workspace.sessions import recorded, serially
from harness.runtime.confinement.journal import Access
from harness.runtime.imports import import_root, module_name, module_path
from harness.runtime.pool import Pool

_SHADOW_ADVICE = "Have them import the source itself: `pip install -e .`, or `pythonpath` in your pytest settings."


def require_imported(
    watched: Sequence[Source], root: Path, named: Sequence[str], clean: CleanRuns, pool: Pool[Sandbox]
) -> None:
    """The user has `named` the paths that the `watched` files are in."""
    modules = clean.first.modules
    names = {source.path: module_name(root / source.path, import_root(root / source.path, root)) for source in watched}
    by_file = {file: name for name, file in modules.items()}
    for path in (source.path for source in clean.sources):
        original = os.path.realpath(root / path)
        name = by_file.get(original, names[path])
        file = modules.get(name, "")
        # A lone module may share its name with an unrelated one. A package's modules hardly do.
        is_packaged = (root / path).with_name("__init__.py").exists()
        is_copy = is_packaged and file not in ("", path) and path not in clean.coverage.files
        if is_copy or file == original:
            raise UsageError(
                f"the tests import {name} from {file}, not from the {path} that is mutated. {_SHADOW_ADVICE}"
            )
    if clean.coverage.files or not by_file.keys().isdisjoint(names):
        return
    elsewhere = next((f" They import {name} from {modules[name]}." for name in names.values() if name in modules), "")
    # If a program that the tests start runs the source, breaking it will show.
    broken = CleanRun(Variant.BROKEN, watched, clean.first)
    if not elsewhere and pool.map(run_unmutated, [broken])[0].problems:
        return
    if clean.first.is_command:
        raise UsageError(
            f"the test command passes even when {', '.join(named)} cannot be imported, so it would pass for every "
            f"mutant. It must use the source in its current folder, and must not exit 0 when a test fails."
        )
    raise UsageError(f"the tests never import {', '.join(named)}.{elsewhere} {_SHADOW_ADVICE}")


def _names_of_originals(config: SandboxConfig) -> dict[str, str]:
    """Return each source's path by where else a Python may find it: in the user's tree, or installed."""
    root, found = config.layout.root, {}
    for path in config.sources:
        installed = (root / path).relative_to(import_root(root / path, root))
        folders = (entry for entry in config.python.path if entry.endswith("-packages"))
        found.update(
            {module_path(str(each)): path for each in (root / path, *(Path(each, installed) for each in folders))}
        )
    return found


def originals_imported(sandbox: Sandbox, plan: Plan) -> dict[str, str]:
    """Return the sources that a program of the tests' imports from outside the copy, each with a sentence on that.

    Such a program has lost our `PYTHONPATH`, and no mutant can reach it. Only the monitor sees what programs read.
    """
    if not sandbox.protection.monitor:
        return {}
    sandbox.workspace.restore(sandbox.workspace.pristine)
    tests = tuple(test for test in plan.suite if test in plan.unseen)
    with (
        serially(sandbox, is_needed=plan.footprint.is_shared_by(tests)),
        recorded(sandbox, sandbox.zygote_with_reads_noted(), lambda *_: FIRST_BUDGET) as recorder,
    ):
        if recorder.collect(plan.order(sandbox, is_checkpoint=True)):
            recorder.run_tests(RunTests(tests))
    originals = _names_of_originals(sandbox.config)
    return {
        path: f"cannot be judged: a program that {step} starts imports {path} from outside the tests' copy, "
        f"since it does not inherit PYTHONPATH"
        for step, event in recorder.run.events()
        if event.access is Access.READ_CODE and (path := originals.get(module_path(event.target)))
    }
