"""What earlier audits found. A result is reused only under the same `cache_key`; otherwise it is only a hint."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from harness.mutants.mutant import Mutant
from harness.project.cache_key import digests_in
from harness.project.plugin.node_ids import function_of
from harness.project.workspace.layout import Layout, is_test_by_name
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.record import DETECTED, Record, Verdict

T = TypeVar("T")


class Hint(NamedTuple):
    """What to try first on a mutant: the test that last killed it or, if it survived, the `changed_files` of tests.

    If nothing has changed since an audit was stopped, it may have `passed` all but the run of the whole suite.
    """

    killer: str | None = None
    changed_files: frozenset[str] | None = None
    passed: Record | None = None


class _LastResult(NamedTuple):
    """`test_files` is the name under which the cache has the digests of the test files of that audit."""

    killer: str | None
    has_survived: bool
    test_files: str


def _name(kind: str, mutant: Mutant) -> str:
    return digest([kind, mutant.id, mutant.source.path, mutant.replacement])


class ProjectCache:
    """`test_files` has a digest of each, by its path. Without a `key`, only hints are kept."""

    def __init__(self, store: Cache, key: str | None, test_files: Mapping[str, str]) -> None:
        self._store, self._key, self._test_files = store, key, dict(test_files)
        self._test_files_name = digest(["test files", sorted(test_files.items())])
        store.put(self._test_files_name, "", self._test_files)

    def get(self, name: object, kind: type[T]) -> T | None:
        """Return what was kept under this name, if nothing has changed since."""
        found = self._store.get_version([digest(name)], self._key, kind) if self._key else ()
        return next((value for _, value in found), None)

    def put(self, name: object, value: object) -> None:
        if self._key:
            self._store.put(digest(name), self._key, value)

    def save_soon(self) -> None:
        self._store.save_soon()

    def results(self, mutants: Iterable[Mutant], *, full_matrix: bool) -> Iterator[Record]:
        """Yield the records that were kept since anything last changed."""
        if self._key:
            names = (_name(f"result {full_matrix}", mutant) for mutant in mutants)
            found = dict(self._store.get_version(names, self._key, Record))
            self._store.mark_used((name, self._key) for name in found)
            yield from (replace(record, reused=True) for record in found.values())

    def _changed_since(self, test_files_name: str) -> frozenset[str] | None:
        for _, then in self._store.get_version([test_files_name], "", dict[str, str]):
            return frozenset(path for path, now in self._test_files.items() if then.get(path) != now)
        return None

    def hints(self, mutants: Sequence[Mutant]) -> dict[str, Hint]:
        """By id, from any earlier audit."""
        ids, changed_since = {_name("hint", mutant): mutant.id for mutant in mutants}, cache(self._changed_since)
        hints = {
            ids[name]: Hint(last.killer, changed_since(last.test_files) if last.has_survived else None)
            for name, last in self._store.get_version(ids, "", _LastResult)
        }
        names = (_name("passed", mutant) for mutant in mutants)
        passed = self._store.get_version(names, self._key, Record) if self._key else ()
        return hints | {record.mutant_id: Hint(passed=record) for _, record in passed}

    def keep_passed(self, mutant: Mutant, record: Record) -> None:
        if self._key:
            self._store.put(_name("passed", mutant), self._key, record)

    def keep(self, mutant: Mutant, record: Record, *, full_matrix: bool) -> None:
        # A refusal depends on the machine, and a failure that did not come again on chance.
        if record.verdict is Verdict.BLOCKED or record.is_flaky:
            return
        killer = next(iter(record.failures), None)
        last = _LastResult(killer, record.verdict not in DETECTED, self._test_files_name)
        self._store.put(_name("hint", mutant), "", last)
        if self._key and record.tried_in_full:
            # A survivor has no row, so its record is the same with the matrix and without.
            for kind in (True, False) if last.has_survived else (full_matrix,):
                self._store.put(_name(f"result {kind}", mutant), self._key, record)


class Reach:
    """Tests are given as pytest's arguments. `copy` is that of the project, and `options` decide which tests it has."""

    def __init__(self, cache: Cache, layout: Layout, copy: Path, options: object) -> None:
        self._cache, self._layout, self._copy, self._options = cache, layout, copy, options

    @cached_property
    def _files(self) -> dict[str, str]:
        """A digest of each, by its path from where pytest runs."""
        root, start = self._layout.root, self._layout.start
        return {os.path.relpath(root / file, start): each for file, each in (digests_in(self._copy) or {}).items()}

    @cached_property
    def _name_of_files(self) -> str:
        self._cache.put(name := digest(["files", sorted(self._files.items())]), "", self._files)
        return name

    def _name(self, mutant: Mutant) -> str:
        return digest(["reach", mutant.id, mutant.source.path, mutant.replacement, self._options])

    def keep(self, mutant: Mutant, tests: Sequence[str], root: str) -> list[str]:
        """Return them as arguments, without parameters, whose ids may vary. Their ids start from the folder `root`."""
        functions = (function.partition("::") for function in dict.fromkeys(map(function_of, tests)))
        arguments = [os.path.normpath(os.path.join(root, file)) + mark + name for file, mark, name in functions]
        if self._cache.is_on and self._files:
            self._cache.put(self._name(mutant), "", (self._name_of_files, arguments))
        return arguments

    def known(self, mutant: Mutant) -> list[str] | None:
        """Return those that were kept, and the test files that have changed since. None if any other file has."""
        for _, (name, tests) in self._cache.get_version([self._name(mutant)], "", tuple[str, list[str]]):
            for _, then in self._cache.get_version([name], "", dict[str, str]):
                changed = {file for file, _ in then.items() ^ self._files.items()}
                if all(is_test_by_name(Path(file)) and Path(file).name != "conftest.py" for file in changed):
                    unchanged = [test for test in tests if test.partition("::")[0] not in changed]
                    return [*unchanged, *sorted(changed.intersection(self._files))]
        return None
