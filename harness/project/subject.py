"""The audit of a user's source by the user's tests, each test a check of its own."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.audit.lanes import in_parallel
from harness.audit.outcome import Scope
from harness.audit.settings import Settings
from harness.audit.subject import Way
from harness.errors import UsageError
from harness.mutants.mutant import Mutant, Origin, Source
from harness.progress import Progress
from harness.project.baseline import MANNERS, PLAIN, Baseline, repeated
from harness.project.changes import changed_lines
from harness.project.copying import copy_project
from harness.project.import_path import module_name, move_into
from harness.project.layout import Layout
from harness.project.reach import Reach
from harness.project.session import Plan
from harness.project.survey import Manner, Survey, survey
from harness.project.ways import Imported, InOrder, Swapped
from harness.project.workspace import Workspace
from harness.properties.drawing import scratch_storage
from harness.reports.wording import counted

_SHADOW_MEND = "Have them import the source itself: `pip install -e .`, or `pythonpath` in your pytest settings."


class ProjectSubject:
    def __init__(self, settings: Settings, scratch: Path, *, explain: bool) -> None:
        self._settings, self._scratch, self._explain = settings, scratch, explain
        self._layout = layout = Layout.of(settings)
        self._master = scratch / "master" / (layout.root.name or "project")
        self._plan = Plan(layout, settings.seed, settings.examples)
        self.deliberate: Sequence[Mutant] = [
            edit.apply(layout.edited_source(file, edit.id)) for file, edit in settings.mutants
        ]
        self._watched = list(dict.fromkeys([*layout.sources, *(mutant.source for mutant in self.deliberate)]))
        self._changed = changed_lines(layout.root, settings.since, self._watched) if settings.since else None
        self.sources: Sequence[Source] = [
            source for source in layout.sources if self._changed is None or self._changed.get(source.path)
        ]
        self.accepted: Mapping[str, str] = {}

    def covers(self, mutant: Mutant) -> bool:
        if self._changed is None:
            return True
        last = mutant.span[1].line if mutant.origin is Origin.REGISTRY else mutant.line
        return not self._changed.get(mutant.source.path, set()).isdisjoint(range(mutant.line, last + 1))

    def _new_workspace(self) -> Workspace:
        return Workspace(self._master, self._scratch)

    def _host_surveys(self, serve: Callable[[], None]) -> None:
        self._workspace = self._new_workspace()
        move_into(self._workspace, self._layout)
        serve()

    def _survey(self, manner: Manner) -> Survey:
        self._workspace.reset()
        return survey(self._plan, self._workspace.root, [source.path for source in self._watched], manner)

    def prepare(self, progress: Progress) -> Scope:
        settings, finished = self._settings, 0

        def tick(surveys: list[Survey]) -> None:
            nonlocal finished
            progress("unmutated tests, run", finished := finished + 1, len(MANNERS))

        progress("unmutated tests, run", 0, len(MANNERS))
        copy_project(self._layout.root, self._master, settings.leave_out, self._scratch)
        for source in self._watched:
            if (
                not (self._master / source.path).resolve().is_relative_to(self._master)
                or not (self._master / source.path).exists()
            ):
                raise UsageError(f"{source.path} is source, but lies in an environment or under --leave-out")
        runs = in_parallel(partial(repeated, self._survey), MANNERS[::-1], settings.jobs, tick, self._host_surveys)
        self._baseline = Baseline.of(dict(zip(MANNERS[::-1], runs, strict=True)))
        self._reach = Reach(self._baseline)
        self._require_imported()
        subject = f"{', '.join(settings.source)} against {', '.join(settings.tests)}"
        return Scope(subject, self._baseline.tests, "test", "test", tuple(self._notes()), self._digest_of_tests())

    def _require_imported(self) -> None:
        modules, root = self._baseline.surveys[PLAIN].modules, self._layout.root
        originals = {file: name for name, file in modules.items() if file.startswith(f"{root}{os.sep}")}
        for source in self._watched:
            name = originals.get(str(root / source.path)) or module_name(self._layout, source.path)
            file = modules.get(name, "")
            # A lone module may share its name with an unrelated one. A package's modules hardly do.
            is_packaged = (root / source.path).with_name("__init__.py").exists()
            is_copy = is_packaged and file not in ("", source.path) and source.path not in self._reach.files
            if is_copy or file == str(root / source.path):
                raise UsageError(
                    f"the tests import {name} from {file}, not from the {source.path} that is mutated. {_SHADOW_MEND}"
                )
        if not self._reach.files:
            names = (module_name(self._layout, source.path) for source in self._watched)
            elsewhere = next((f" They import {name} from {modules[name]}." for name in names if name in modules), "")
            if elsewhere or self._reach.sees_everything or not self._is_run_by_a_subprocess():
                raise UsageError(
                    f"the tests never import {', '.join(self._settings.source)}.{elsewhere} {_SHADOW_MEND}"
                )

    def _is_run_by_a_subprocess(self) -> bool:
        """No line of the source was seen to run. If a program that the tests start runs it, breaking it will show."""

        def fails_when_broken(manner: Manner) -> bool:
            for source in self._watched:
                self._workspace.write(Mutant("", Origin.REGISTRY, "", source, 0, len(source.text), "raise OSError"))
            return bool(survey(self._plan, self._workspace.root, [], manner).failures)

        return in_parallel(fails_when_broken, [PLAIN], 1, host=self._host_surveys)[0]

    def _notes(self) -> Iterator[str]:
        baseline, settings = self._baseline, self._settings
        skipped = len(baseline.surveys[PLAIN].names) - len(baseline.tests)
        yield (
            f"{counted(len(self._layout.sources), 'source file')}; {counted(len(baseline.tests), 'test')} passed "
            f"on the unmutated code" + (f", and {skipped:,} were skipped" if skipped else "")
        )
        if baseline.dependent:
            yield f"{counted(len(baseline.dependent), 'test')} passed only in order, so those before are run too"
        if self._changed is not None:
            lines = sum(map(len, self._changed.values()))
            yield f"Only the {counted(lines, 'source line')} changed since {settings.since}"

    def _digest_of_tests(self) -> str:
        plain = self._baseline.surveys[PLAIN]
        files = {*plain.test_files, *(file for file in plain.modules.values() if not os.path.isabs(file))}
        kept = sorted(
            file for file in files - {source.path for source in self._watched} if (self._master / file).is_file()
        )
        return hashlib.sha256(b"\0".join((self._master / file).read_bytes() for file in kept)).hexdigest()

    def ways(self) -> Sequence[Way]:
        shared = self._plan, self._baseline, self._reach, self._new_workspace, self._settings.first_kill, self._explain
        return [Swapped(*shared), Imported(*shared), InOrder(*shared)]


@contextmanager
def project_subject(settings: Settings, *, explain: bool = False) -> Iterator[ProjectSubject]:
    # Hypothesis's storage lies outside every workspace, so its tables of Unicode are not built for each mutant.
    with scratch_storage(), TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as folder:
        yield ProjectSubject(settings, Path(folder).resolve(), explain=explain)
